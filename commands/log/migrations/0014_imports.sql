-- Where imported tasks came from.

CREATE TABLE views.sources (
    team    text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    source  text COLLATE "C" NOT NULL,
    task    text COLLATE "C" NOT NULL,
    title   json NOT NULL, -- as it was imported
    PRIMARY KEY (team, project, source)
);

CREATE VIEW audit.imports WITH (security_barrier) AS
SELECT e.team, e.position, e.at, e.project, e.subject AS task, e.actor, e.token_id, e.data ->> 'source' AS source,
       coalesce((SELECT x.data ->> 'state' FROM crewlog.events x
                 WHERE x.team = e.team AND x.stream = e.stream AND x.version = 2
                   AND x.type || '' = 'task.imported'),
                'ready') AS arrived
FROM crewlog.audited e WHERE e.type = 'task.created' AND e.data ->> 'source' IS NOT NULL;

COMMENT ON VIEW audit.imports IS 'Tasks that came from a file. Nobody here approved those that arrived done.';
COMMENT ON COLUMN audit.imports.source IS 'The task''s id where it came from.';
COMMENT ON COLUMN audit.imports.arrived IS 'The state that it arrived in: ready, done or cancelled.';

DO $$
DECLARE
    c record;
BEGIN
    FOR c IN SELECT attname, col_description(attrelid, attnum) AS meaning FROM pg_attribute
             WHERE attrelid = 'audit.attempts'::regclass AND attname IN ('project', 'task', 'actor', 'token_id')
                OR attrelid = 'audit.events'::regclass AND attname IN ('team', 'position', 'at') LOOP
        EXECUTE format('COMMENT ON COLUMN audit.imports.%I IS %L', c.attname, c.meaning);
    END LOOP;
END $$;
