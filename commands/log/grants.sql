-- All that a running server may do. It is applied after every migration.
GRANT USAGE ON SCHEMA crewlog, views TO crewlog_runtime;
GRANT SELECT ON crewlog.migrations TO crewlog_runtime;
GRANT SELECT, INSERT ON crewlog.events, crewlog.texts TO crewlog_runtime;
GRANT SELECT, INSERT, UPDATE ON crewlog.heads, crewlog.last_seen TO crewlog_runtime;
GRANT SELECT, INSERT, UPDATE, DELETE ON crewlog.memos, crewlog.credentials TO crewlog_runtime;
GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA views TO crewlog_runtime;
