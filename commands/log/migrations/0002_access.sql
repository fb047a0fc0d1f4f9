-- Views of who is in a team and what they may do. `doc` is the aggregate's state.

CREATE TABLE views.teams (
    team text COLLATE "C" NOT NULL,
    id   text COLLATE "C" NOT NULL,
    doc  json NOT NULL,
    PRIMARY KEY (team, id)
);

CREATE TABLE views.people (
    team   text COLLATE "C" NOT NULL,
    handle text COLLATE "C" NOT NULL,
    role   text,
    doc    json NOT NULL,
    PRIMARY KEY (team, handle)
);

CREATE TABLE views.projects (
    team text COLLATE "C" NOT NULL,
    key  text COLLATE "C" NOT NULL,
    doc  json NOT NULL,
    PRIMARY KEY (team, key)
);

CREATE TABLE views.roles (
    team    text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    handle  text COLLATE "C" NOT NULL,
    role    text,
    PRIMARY KEY (team, project, handle)
);

CREATE TABLE views.agents (
    team   text COLLATE "C" NOT NULL,
    handle text COLLATE "C" NOT NULL,
    owner  text COLLATE "C" NOT NULL,
    doc    json NOT NULL,
    PRIMARY KEY (team, handle)
);

CREATE TABLE views.tokens (
    team     text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    hash     text COLLATE "C" NOT NULL,
    holder   text COLLATE "C" NOT NULL,
    minter   text COLLATE "C" NOT NULL,
    purpose  text NOT NULL,
    ended    boolean NOT NULL,
    position bigint NOT NULL,
    doc      json NOT NULL,
    PRIMARY KEY (team, id)
);
-- The one index that does not lead with the team: a secret is how a call names its team.
CREATE INDEX tokens_by_hash ON views.tokens (hash);
CREATE INDEX tokens_by_holder ON views.tokens (team, holder, position) WHERE purpose <> 'run';
CREATE INDEX tokens_not_ended ON views.tokens (team, holder) WHERE NOT ended;
