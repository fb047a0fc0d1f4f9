-- Conversation, and what waits on one person.

CREATE TABLE views.threads (
    team text COLLATE "C" NOT NULL,
    task text COLLATE "C" NOT NULL,
    doc  json NOT NULL,
    PRIMARY KEY (team, task)
);

-- A renewal holds for the version that it was made at. A trigger, as the same statement may write that task.
CREATE FUNCTION views.renew_lease() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE views.tasks SET lease_until = (NEW.doc -> 'renewal' ->> 'lease_until')::timestamptz
    WHERE team = NEW.team AND key = NEW.task AND version = (NEW.doc -> 'renewal' ->> 'task_version')::integer;
    RETURN NULL;
END $$;

CREATE TRIGGER renew_lease AFTER INSERT OR UPDATE ON views.threads
    FOR EACH ROW EXECUTE FUNCTION views.renew_lease();

-- Comments, chat and direct messages. `place` is a task's key, #channel or @one+other.
CREATE TABLE views.messages (
    team     text COLLATE "C" NOT NULL,
    project  text COLLATE "C" NOT NULL,
    place    text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    text     json NOT NULL,
    reply_to bigint,
    question text COLLATE "C",
    PRIMARY KEY (team, project, place, position)
);

CREATE TABLE views.channels (
    team     text COLLATE "C" NOT NULL,
    project  text COLLATE "C" NOT NULL,
    reader   text COLLATE "C" NOT NULL, -- empty for a channel, which the whole project reads
    place    text COLLATE "C" NOT NULL,
    messages bigint NOT NULL,
    last_at  timestamptz NOT NULL,
    PRIMARY KEY (team, project, reader, place)
);

CREATE TABLE views.questions (
    team     text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    project  text COLLATE "C" NOT NULL,
    task     text COLLATE "C" NOT NULL,
    asker    text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    open     boolean NOT NULL,
    doc      json NOT NULL,
    PRIMARY KEY (team, id)
);
CREATE INDEX questions_by_task ON views.questions (team, task, position);
CREATE INDEX questions_by_project ON views.questions (team, project, open, position);
CREATE INDEX questions_open ON views.questions (team, asker, position) WHERE open;

-- A row with no `since` is closed. One whose `since` is still to come shows only if nothing closes it first.
CREATE TABLE views.alerts (
    team     text COLLATE "C" NOT NULL,
    person   text COLLATE "C" NOT NULL,
    item     text COLLATE "C" NOT NULL,
    since    timestamptz,
    position bigint,
    kind     text,
    project  text COLLATE "C",
    place    text COLLATE "C",
    by       text,
    text     json,
    PRIMARY KEY (team, person, item)
);
CREATE INDEX alerts_open ON views.alerts (team, person, since) WHERE since IS NOT NULL;
CREATE INDEX alerts_of_questions ON views.alerts (team, place) WHERE kind = 'question';

-- Nobody needs to answer a question about a task that has closed.
CREATE FUNCTION views.end_questions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE views.alerts SET (since, position, kind, project, place, by, text) = (NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    WHERE team = NEW.team AND place = NEW.key AND kind = 'question';
    RETURN NULL;
END $$;

CREATE TRIGGER end_questions AFTER INSERT OR UPDATE OF stage ON views.tasks
    FOR EACH ROW WHEN (NEW.stage IN ('done', 'cancelled')) EXECUTE FUNCTION views.end_questions();
