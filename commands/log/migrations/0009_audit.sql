-- The past, redaction, and the `audit` schema.

-- Each stay of a task in one stage with one holder, once it is over. The current one is in views.tasks.
CREATE TABLE views.stays (
    team       text COLLATE "C" NOT NULL,
    until      bigint NOT NULL, -- the position of the event that ended it
    since      bigint NOT NULL,
    fork       bigint NOT NULL, -- its node in an interval tree over positions
    project    text COLLATE "C" NOT NULL,
    key        text COLLATE "C" NOT NULL,
    stage      text COLLATE "C" NOT NULL,
    next_stage text COLLATE "C" NOT NULL,
    rank       bigint NOT NULL,
    holder     text COLLATE "C",
    PRIMARY KEY (team, until)
);
CREATE INDEX stays_by_fork ON views.stays (team, project, stage, fork, rank, since, until);

-- How each count changed over a block of positions.
CREATE TABLE views.count_changes (
    team    text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    block   bigint NOT NULL,
    stage   text COLLATE "C" NOT NULL,
    tasks   integer NOT NULL,
    PRIMARY KEY (team, project, block, stage)
) WITH (fillfactor = 50);

-- The server's role cannot delete text. All it can do is append the event that says who erased it, and why.
CREATE FUNCTION crewlog.erase_text() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target bigint := NEW.data ->> 'position';
BEGIN
    IF TG_RELID <> 'crewlog.events'::regclass OR target >= NEW.position
       OR NOT EXISTS (SELECT FROM crewlog.events WHERE team = NEW.team AND position = NEW.position - 1) THEN
        RAISE EXCEPTION 'a redaction must follow its text in the log' USING ERRCODE = 'insufficient_privilege';
    END IF;
    DELETE FROM crewlog.texts WHERE team = NEW.team AND position = target;
    IF FOUND THEN
        -- A receipt stays, less its fingerprint, or a retry would write the text again.
        WITH derived AS (SELECT key, value -> 'fingerprint' IS NOT NULL AS receipt FROM crewlog.memos
                         WHERE team = NEW.team AND target = ANY(texts)),
             kept AS (UPDATE crewlog.memos SET value = '{"fingerprint":"erased"}'
                      WHERE team = NEW.team AND key IN (SELECT key FROM derived WHERE receipt))
        DELETE FROM crewlog.memos WHERE team = NEW.team AND key IN (SELECT key FROM derived WHERE NOT receipt);
    END IF;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION crewlog.erase_text() FROM PUBLIC;

CREATE TRIGGER erase_text AFTER INSERT ON crewlog.events
    FOR EACH ROW WHEN (NEW.type = 'text.redacted') EXECUTE FUNCTION crewlog.erase_text();
ALTER TABLE crewlog.events ENABLE ALWAYS TRIGGER erase_text;

CREATE TABLE views.auditors (
    team  text COLLATE "C" NOT NULL,
    name  text COLLATE "C" NOT NULL,
    login text COLLATE "C", -- null once revoked
    PRIMARY KEY (team, name)
);

CREATE SCHEMA audit;

-- Every view in `audit` is a security barrier, and keeps to the teams in this one. session_user is the login:
-- SET ROLE does not change it. As an array, the teams become a condition on each table's index.
CREATE VIEW audit.teams WITH (security_barrier) AS
SELECT team, position, at FROM crewlog.heads
WHERE has_table_privilege(session_user, 'crewlog.events'::regclass, 'SELECT')
   OR team IN (SELECT team FROM views.auditors WHERE login = session_user::text);

-- What the views below share. It is no barrier, so that they can use the log's indexes, and no auditor can read it.
CREATE VIEW crewlog.audited AS
SELECT * FROM crewlog.events WHERE team = ANY(ARRAY(SELECT team FROM audit.teams));

CREATE VIEW audit.events WITH (security_barrier) AS
SELECT team, position, type, at, actor, actor_kind, token_id, on_behalf_of, via, project, subject, stream, version,
       (data::jsonb - '{hash,attempt,session_ref}'::text[]) #- '{request,attempt}' #- '{request,session_ref}' AS data, hash
FROM crewlog.audited;

-- Driven by the event's own pointers, because only they say which text is private.
CREATE VIEW audit.texts WITH (security_barrier) AS
SELECT e.team, e.position, p.index, e.type, e.at, e.actor, e.actor_kind, e.project, e.subject,
       p.private IS TRUE AS private,
       NOT EXISTS (SELECT FROM crewlog.texts t
                   WHERE (t.team, t.position, t.index) = (e.team, e.position, p.index) OFFSET 0) AS erased,
       (SELECT body FROM crewlog.texts t
        WHERE (t.team, t.position, t.index) = (e.team, e.position, p.index) AND p.private IS NOT TRUE) AS body
FROM crewlog.audited e,
     jsonb_to_recordset(jsonb_path_query_array(e.data::jsonb, 'strict $.** ? (exists (@.digest) && exists (@.index))'))
         AS p (position bigint, index integer, private boolean)
WHERE p.position - e.position = 0;

CREATE VIEW audit.refusals WITH (security_barrier) AS
SELECT team, position, at, actor, actor_kind, on_behalf_of, token_id, via, project, subject,
       data ->> 'action' AS action, data ->> 'rule' AS rule
FROM crewlog.audited WHERE type = 'call.refused';

CREATE VIEW audit.approvals WITH (security_barrier) AS
SELECT e.team, e.position, e.at, e.project, e.subject AS task, e.actor AS approver, e.token_id, e.via,
       e.data ->> 'revision' AS revision, e.data ->> 'policy' AS policy, e.data ->> 'basis' AS basis,
       s.position AS submitted_position, s.at AS submitted_at, s.actor AS submitted_by,
       s.on_behalf_of AS submitted_for
FROM crewlog.audited e LEFT JOIN LATERAL (
    SELECT * FROM crewlog.events s
    WHERE s.team = e.team AND s.stream = e.stream AND s.version < e.version AND s.type || '' = 'task.submitted'
    ORDER BY s.version DESC LIMIT 1) s ON true
WHERE e.type = 'task.approved';

-- `type || ''` keeps the planner on the task's own stream, and off the index of every event of that type.
CREATE VIEW audit.attempts WITH (security_barrier) AS
SELECT e.team, e.position, e.project, e.subject AS task,
       (SELECT count(*)::integer FROM crewlog.events c
        WHERE c.team = e.team AND c.stream = e.stream AND c.version <= e.version AND c.type || '' = 'task.claimed'
       ) AS number,
       e.actor, e.actor_kind, e.on_behalf_of, e.token_id, e.via, e.at AS started_at,
       x.at AS ended_at, x.position AS ended_position,
       CASE x.type WHEN 'task.claimed' THEN x.data ->> 'replaces'
                   WHEN 'task.released' THEN x.data ->> 'why'
                   WHEN 'task.assigned' THEN 'expired'
                   ELSE split_part(x.type, '.', 2) END AS outcome
FROM crewlog.audited e LEFT JOIN LATERAL (
    SELECT * FROM crewlog.events x
    WHERE x.team = e.team AND x.stream = e.stream AND x.version > e.version
      AND x.type || '' IN ('task.claimed', 'task.released', 'task.assigned', 'task.approved',
                           'task.changes_requested', 'task.cancelled')
    ORDER BY x.version LIMIT 1) x ON true
WHERE e.type = 'task.claimed';

CREATE VIEW audit.access_changes WITH (security_barrier) AS
SELECT team, position, type, at, actor, token_id, via, project, subject,
       coalesce(nullif(data ->> 'holder', ''), subject) AS holder, data ->> 'role' AS role, data::jsonb - 'hash' AS data
FROM crewlog.audited
WHERE type IN ('member.added', 'member.changed', 'member.removed', 'member.project_role_set', 'agent.created',
               'agent.updated', 'token.created', 'token.revoked', 'project.created', 'project.updated',
               'auditor.granted', 'auditor.revoked', 'connector.added', 'connector.checked', 'connector.connected',
               'connector.disconnected', 'connector.removed');

CREATE VIEW audit.board WITH (security_barrier) AS
SELECT team, project, key AS task, stage AS state, since, priority,
       (SELECT body FROM crewlog.texts x
        WHERE x.team = t.team AND x.position = (title ->> 'position')::bigint AND x.index = (title ->> 'index')::integer
          AND title ->> 'private' IS NULL) AS title,
       owner, nullif(assignee, '') AS assignee, holder, lease_until,
       holder IS NOT NULL AND assignee = '' AND lease_until <= now() AS stale,
       holder IS NOT NULL AND assignee <> '' AS parked, waiting, version
FROM views.tasks t WHERE team = ANY(ARRAY(SELECT team FROM audit.teams));

CREATE VIEW audit.flow WITH (security_barrier) AS
SELECT team, project, day, measure, label, count, micros / 1e6::float8 AS seconds
FROM views.flow WHERE team = ANY(ARRAY(SELECT team FROM audit.teams));

COMMENT ON SCHEMA audit IS 'Crewlog''s stable, read-only views. Columns may be added, and are never renamed.';
COMMENT ON VIEW audit.teams IS 'The teams that this login sees, each with its latest event.';
COMMENT ON VIEW audit.events IS 'The log.';
COMMENT ON VIEW audit.texts IS 'What people and agents wrote, a row for each text of each event.';
COMMENT ON VIEW audit.refusals IS 'Calls that were refused.';
COMMENT ON VIEW audit.approvals IS 'Work that was accepted, with the submission that was reviewed.';
COMMENT ON VIEW audit.attempts IS 'Each claim of a task, and how it ended.';
COMMENT ON VIEW audit.access_changes IS 'Changes to people, roles, agents, tokens, projects, connectors and SQL logins.';
COMMENT ON VIEW audit.board IS 'Every task, as it is now.';
COMMENT ON VIEW audit.flow IS 'Daily sums of how work flows.';

-- A column's name means the same in every view.
DO $$
DECLARE
    c record;
BEGIN
    FOR c IN SELECT table_name, column_name, meaning FROM information_schema.columns JOIN (VALUES
        ('team', 'The team''s id.'),
        ('position', 'The event''s place in its team''s log, from 1 with no gaps.'),
        ('type', 'The event''s type, such as task.claimed.'),
        ('at', 'When the event was decided. It never goes backwards within a team.'),
        ('actor', 'The handle of whoever made the call, or (operator).'),
        ('actor_kind', 'person, agent or operator.'),
        ('token_id', 'The token that made the call.'),
        ('on_behalf_of', 'The person whom an agent acted for.'),
        ('via', 'rest, mcp, web or admin.'),
        ('project', 'The project''s key, or null for the whole team.'),
        ('subject', 'What the event is about: a task, a handle, a token or a place.'),
        ('stream', 'The aggregate that the event belongs to.'),
        ('version', 'The number of events in the stream up to here.'),
        ('data', 'The event''s fields, less token hashes, attempt ids and session refs. Text is in audit.texts.'),
        ('hash', 'The event''s link in the hash chain.'),
        ('index', 'Which of the event''s texts this is, from 0.'),
        ('private', 'Whether the text is private, and so not shown.'),
        ('erased', 'Whether the text has been erased.'),
        ('body', 'The words, or null if they are private or erased.'),
        ('action', 'The action that was called, or null if there is no such action.'),
        ('rule', 'The rule that refused it.'),
        ('task', 'The task''s key.'),
        ('approver', 'The person who accepted the work.'),
        ('revision', 'The revision that was accepted.'),
        ('policy', 'The project''s review policy at the time.'),
        ('basis', 'Why the approver counted as independent enough: independent, sole_person or owner_reviews.'),
        ('submitted_position', 'The position of the submission.'),
        ('submitted_at', 'When the work was submitted.'),
        ('submitted_by', 'Who submitted it.'),
        ('submitted_for', 'The person whom the submitting agent acted for.'),
        ('number', 'Which attempt at the task this is, from 1.'),
        ('started_at', 'When the task was claimed.'),
        ('ended_at', 'When the attempt ended, or null while it holds the task.'),
        ('ended_position', 'The position of the event that ended the attempt.'),
        ('outcome', 'How the attempt ended, such as approved, changes_requested, released or expired.'),
        ('holder', 'Who holds the task, or has the access or the new token.'),
        ('role', 'The team or project role that was given.'),
        ('state', 'ready, active, blocked, review, done or cancelled.'),
        ('since', 'When the task entered its state.'),
        ('priority', 'From 0, the highest, to 4.'),
        ('title', 'The task''s title, or null if it is erased.'),
        ('owner', 'The person who answers for the task.'),
        ('assignee', 'Who the task is meant for.'),
        ('lease_until', 'When the holder''s lease ends.'),
        ('stale', 'Whether the lease has ended.'),
        ('parked', 'Whether it is kept, with no lease, for its holder''s next run.'),
        ('waiting', 'Whether a dependency is not done.'),
        ('day', 'The day, in UTC.'),
        ('measure', 'outcome, stage, review, reviewed, accepted or refusal.'),
        ('label', 'The outcome, state, length of wait, worker or rule that is counted.'),
        ('count', 'How many there were that day.'),
        ('seconds', 'Their total time, for the measures stage and review.')
    ) AS known (name, meaning) ON name = column_name WHERE table_schema = 'audit' LOOP
        EXECUTE format('COMMENT ON COLUMN audit.%I.%I IS %L', c.table_name, c.column_name, c.meaning);
    END LOOP;
END $$;
