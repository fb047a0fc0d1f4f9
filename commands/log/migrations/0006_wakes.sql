-- Wakes, and the runs that each agent has had.

CREATE TABLE views.wakes (
    team        text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    agent       text COLLATE "C" NOT NULL,
    project     text COLLATE "C" NOT NULL,
    place       text COLLATE "C" NOT NULL,
    position    bigint NOT NULL,
    stage       text COLLATE "C" NOT NULL,
    deliveries  integer NOT NULL,
    lease_until timestamptz,
    doc         json NOT NULL,
    PRIMARY KEY (team, id)
);
CREATE INDEX wakes_by_agent ON views.wakes (team, agent, position);
CREATE INDEX wakes_by_project ON views.wakes (team, project, position);
CREATE INDEX wakes_to_run ON views.wakes (team, agent, stage, position) WHERE stage IN ('pending', 'leased');
CREATE INDEX wakes_by_place ON views.wakes (team, project, place, position);
CREATE INDEX wakes_live ON views.wakes (team, project, position) WHERE stage <> 'finished';
CREATE INDEX wakes_waiting ON views.wakes (team, project, place) WHERE stage = 'waiting';

CREATE TABLE views.runs (
    team  text COLLATE "C" NOT NULL,
    agent text COLLATE "C" NOT NULL,
    day   date NOT NULL,
    runs  integer NOT NULL,
    PRIMARY KEY (team, agent, day)
);
