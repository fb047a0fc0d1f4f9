-- The log, and the few tables beside it that are not views of it.

-- One row a team. Every commit moves it, on condition that it is where the writer last saw it.
CREATE TABLE crewlog.heads (
    team     text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL DEFAULT 0,
    hash     text NOT NULL DEFAULT repeat('0', 64),
    at       timestamptz NOT NULL DEFAULT 'epoch'
) WITH (fillfactor = 10);

CREATE TABLE crewlog.events (
    team         text COLLATE "C" NOT NULL,
    position     bigint NOT NULL,
    stream       text COLLATE "C" NOT NULL,
    version      integer NOT NULL,
    type         text COLLATE "C" NOT NULL,
    at           timestamptz NOT NULL,
    actor        text COLLATE "C" NOT NULL,
    actor_kind   text NOT NULL,
    token_id     text COLLATE "C",
    on_behalf_of text COLLATE "C",
    via          text NOT NULL,
    project      text COLLATE "C",
    subject      text COLLATE "C",
    data         json NOT NULL, -- not jsonb, which would reorder the bytes that were hashed
    hash         text NOT NULL,
    PRIMARY KEY (team, position),
    UNIQUE (team, stream, version)
);

-- One index for each filter of the audit query, so that no page scans the log.
CREATE INDEX events_by_project ON crewlog.events (team, project, position);
CREATE INDEX events_by_subject ON crewlog.events (team, subject, position);
CREATE INDEX events_by_actor ON crewlog.events (team, actor, position);
CREATE INDEX events_by_token ON crewlog.events (team, token_id, position);
CREATE INDEX events_by_type ON crewlog.events (team, type, position);
CREATE INDEX events_by_rule ON crewlog.events (team, (data ->> 'rule'), position) WHERE type = 'call.refused';
CREATE INDEX events_of_access ON crewlog.events (team, position)
    WHERE project IS NULL AND stream NOT LIKE 'session:%' OR stream LIKE 'person:%' OR stream LIKE 'project:%';

CREATE FUNCTION crewlog.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the log is append-only: % is not allowed', TG_OP USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON crewlog.events
    FOR EACH STATEMENT EXECUTE FUNCTION crewlog.refuse_change();
-- ALWAYS, so that session_replication_role does not turn it off.
ALTER TABLE crewlog.events ENABLE ALWAYS TRIGGER append_only;

-- What callers wrote. An event holds sha256(salt || body); deleting the row erases both.
CREATE TABLE crewlog.texts (
    team     text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    index    integer NOT NULL,
    salt     text NOT NULL,
    body     text NOT NULL,
    PRIMARY KEY (team, position, index)
);

-- Short-lived notes under hashed keys: idempotency receipts, recent titles, floods already recorded.
CREATE TABLE crewlog.memos (
    team       text COLLATE "C" NOT NULL,
    key        text COLLATE "C" NOT NULL,
    value      json NOT NULL,
    expires_at timestamptz NOT NULL,
    texts      bigint[], -- the positions whose text went into its key or fingerprint
    PRIMARY KEY (team, key)
);
CREATE INDEX memos_by_expiry ON crewlog.memos (expires_at);

-- Liveness, which is not worth an event: when a token was last used, or a runner or session last heard from.
CREATE TABLE crewlog.last_seen (
    team text COLLATE "C" NOT NULL,
    key  text COLLATE "C" NOT NULL,
    at   timestamptz NOT NULL,
    PRIMARY KEY (team, key)
) WITH (fillfactor = 50);

-- Everything in this schema can be rebuilt from the log.
CREATE SCHEMA views;

-- Long streams are loaded from here onwards.
CREATE TABLE views.snapshots (
    team     text COLLATE "C" NOT NULL,
    stream   text COLLATE "C" NOT NULL,
    version  integer NOT NULL,
    position bigint NOT NULL,
    doc      json NOT NULL,
    PRIMARY KEY (team, stream, version) -- all are kept, so that any past state is a few events from one
);
