-- Subtasks, labels, milestones, edited dependencies and the archive.

ALTER TABLE views.tasks ADD COLUMN parent text COLLATE "C", ADD COLUMN archived boolean NOT NULL DEFAULT false,
    ADD COLUMN paths json; -- that its holder will touch
CREATE INDEX tasks_touching ON views.tasks (team, project, lease_until) WHERE paths IS NOT NULL;
CREATE INDEX tasks_by_parent ON views.tasks (team, parent, rank) WHERE parent IS NOT NULL;
DROP INDEX views.tasks_by_column;
CREATE INDEX tasks_by_column ON views.tasks (team, project, stage, waiting, archived, rank);
ALTER TABLE views.task_counts ADD COLUMN archived integer NOT NULL DEFAULT 0; -- how many of `tasks` are

-- Labels and milestones. `tag` is PROJECT/kind/name.
CREATE TABLE views.tags (
    team        text COLLATE "C" NOT NULL,
    tag         text COLLATE "C" NOT NULL,
    project     text COLLATE "C" NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    present     boolean NOT NULL, -- false once removed
    description json,
    due         date,
    PRIMARY KEY (team, tag)
);
CREATE INDEX tags_by_project ON views.tags (team, project) WHERE present;

-- A row with no stage is of a tag that the task no longer has.
CREATE TABLE views.tagged (
    team  text COLLATE "C" NOT NULL,
    task  text COLLATE "C" NOT NULL,
    tag   text COLLATE "C" NOT NULL,
    stage text COLLATE "C",
    rank  bigint,
    PRIMARY KEY (team, task, tag)
);
CREATE INDEX tagged_by_column ON views.tagged (team, tag, stage, rank);

CREATE TABLE views.tag_counts (
    team  text COLLATE "C" NOT NULL,
    tag   text COLLATE "C" NOT NULL,
    stage text COLLATE "C" NOT NULL,
    tasks integer NOT NULL,
    PRIMARY KEY (team, tag, stage)
) WITH (fillfactor = 50);

-- The last edit of each task's dependencies. A table of its own, so that no other write meets its trigger.
CREATE TABLE views.rewired (
    team     text COLLATE "C" NOT NULL,
    task     text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    PRIMARY KEY (team, task)
);

-- It works from the rows that the whole statement left, so it may run before or after end_waits.
CREATE FUNCTION views.rewire() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    waits boolean;
BEGIN
    DELETE FROM views.waits WHERE team = NEW.team AND task = NEW.task;
    INSERT INTO views.waits (team, task, dependency)
    SELECT t.team, t.key, d.key FROM views.tasks t, json_array_elements_text(t.doc -> 'dependencies') AS d (key)
    WHERE t.team = NEW.team AND t.key = NEW.task AND t.stage NOT IN ('done', 'cancelled')
      AND (SELECT stage FROM views.tasks WHERE team = t.team AND key = d.key) <> 'done';
    waits := FOUND;
    UPDATE views.tasks SET waiting = waits WHERE team = NEW.team AND key = NEW.task AND waiting <> waits;
    RETURN NULL;
END $$;

CREATE TRIGGER rewire AFTER INSERT OR UPDATE ON views.rewired FOR EACH ROW EXECUTE FUNCTION views.rewire();

CREATE TABLE views.archive (
    team     text COLLATE "C" NOT NULL,
    task     text COLLATE "C" NOT NULL,
    archived boolean NOT NULL,
    PRIMARY KEY (team, task)
);

-- A trigger, as the same statement may write that task.
CREATE FUNCTION views.mark_archived() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE views.tasks SET archived = NEW.archived WHERE team = NEW.team AND key = NEW.task;
    RETURN NULL;
END $$;

CREATE TRIGGER mark_archived AFTER INSERT OR UPDATE ON views.archive
    FOR EACH ROW EXECUTE FUNCTION views.mark_archived();
