-- Agents' sessions.

CREATE TABLE views.sessions (
    team     text COLLATE "C" NOT NULL,
    ref      text COLLATE "C" NOT NULL,
    reporter text COLLATE "C" NOT NULL,
    person   text COLLATE "C" NOT NULL,
    project  text COLLATE "C",
    shelf    text COLLATE "C" NOT NULL, -- busy, resting or dismissed
    position bigint NOT NULL,
    doc      json NOT NULL,
    PRIMARY KEY (team, ref, reporter)
);
CREATE INDEX sessions_of_team ON views.sessions (team, shelf, position);
CREATE INDEX sessions_by_project ON views.sessions (team, project, shelf, position);
CREATE INDEX sessions_by_person ON views.sessions (team, person, shelf, position);

-- Many sessions never say that they ended, so each new one clears away the liveness of those silent for a day.
-- It runs as its owner because the server may not delete here, and skips locked rows so that it cannot deadlock.
CREATE FUNCTION crewlog.forget_silent_sessions() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM crewlog.last_seen WHERE team = NEW.team AND key IN (
        SELECT key FROM crewlog.last_seen
        WHERE team = NEW.team AND key LIKE 'session:%' AND at < NEW.at - interval '24 hours'
        FOR UPDATE SKIP LOCKED);
    RETURN NULL;
END $$;

CREATE TRIGGER forget_silent_sessions AFTER INSERT ON crewlog.last_seen
    FOR EACH ROW WHEN (NEW.key LIKE 'session:%') EXECUTE FUNCTION crewlog.forget_silent_sessions();
