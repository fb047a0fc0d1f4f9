-- Views of tasks: the board, the inbox and the packet.

CREATE TABLE views.tasks (
    team        text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    project     text COLLATE "C" NOT NULL,
    stage       text COLLATE "C" NOT NULL,
    rank        bigint NOT NULL, -- the board's order; unique within a team
    waiting     boolean NOT NULL, -- whether views.waits has a row for it
    version     integer NOT NULL,
    priority    smallint NOT NULL,
    title       json NOT NULL,
    owner       text COLLATE "C",
    holder      text COLLATE "C",
    attempt     integer, -- the live attempt's number
    assignee    text COLLATE "C" NOT NULL, -- empty for nobody
    lease_until timestamptz,
    since       timestamptz NOT NULL,
    since_position bigint NOT NULL, -- of the event that began its present stay
    doc         json NOT NULL,
    PRIMARY KEY (team, key)
);
CREATE INDEX tasks_by_column ON views.tasks (team, project, stage, waiting, rank);
CREATE INDEX tasks_in_inbox ON views.tasks (team, project, stage, since, rank) WHERE stage IN ('blocked', 'review');
CREATE INDEX tasks_in_line ON views.tasks (team, project, assignee, rank) WHERE stage = 'ready' AND NOT waiting;
CREATE INDEX tasks_assigned ON views.tasks (team, assignee, waiting, rank) WHERE assignee <> '';

CREATE TABLE views.task_counts (
    team    text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    stage   text COLLATE "C" NOT NULL,
    tasks   integer NOT NULL,
    PRIMARY KEY (team, project, stage)
) WITH (fillfactor = 20);

-- A row for each open task and each of its dependencies that is not done.
CREATE TABLE views.waits (
    team       text COLLATE "C" NOT NULL,
    task       text COLLATE "C" NOT NULL,
    dependency text COLLATE "C" NOT NULL,
    PRIMARY KEY (team, task, dependency)
);
CREATE INDEX waits_by_dependency ON views.waits (team, dependency, task);

-- A trigger, because the parts of a batch's single statement cannot see each other's rows.
CREATE FUNCTION views.end_waits() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    dependent text;
BEGIN
    IF NEW.stage = 'cancelled' THEN
        DELETE FROM views.waits WHERE team = NEW.team AND task = NEW.key;
    END IF;
    FOR dependent IN DELETE FROM views.waits WHERE team = NEW.team AND dependency = NEW.key RETURNING task LOOP
        UPDATE views.tasks SET waiting = false
        WHERE team = NEW.team AND key = dependent AND stage <> 'cancelled'
          AND NOT EXISTS (SELECT FROM views.waits WHERE team = NEW.team AND task = dependent);
    END LOOP;
    IF NEW.waiting THEN
        UPDATE views.tasks SET waiting = false WHERE team = NEW.team AND key = NEW.key;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER end_waits AFTER INSERT OR UPDATE OF stage ON views.tasks
    FOR EACH ROW WHEN (NEW.stage IN ('done', 'cancelled')) EXECUTE FUNCTION views.end_waits();
