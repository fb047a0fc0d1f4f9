-- Lessons, playbooks and private notes.

-- A row for each lesson and each playbook.
CREATE TABLE views.lessons (
    team         text COLLATE "C" NOT NULL,
    id           text COLLATE "C" NOT NULL,
    project      text COLLATE "C" NOT NULL,
    shelf        text COLLATE "C" NOT NULL, -- lessons, playbooks, a draft's keeper, or empty once it is gone
    position     bigint NOT NULL, -- of its last event
    task         text COLLATE "C" NOT NULL,
    current      boolean NOT NULL,
    written_with text COLLATE "C",
    texts        json NOT NULL, -- the pointers that `terms` is made from
    terms        tsvector,
    doc          json NOT NULL,
    PRIMARY KEY (team, id)
);
CREATE INDEX lessons_by_shelf ON views.lessons (team, project, shelf, position);
CREATE INDEX lessons_by_task ON views.lessons (team, task);

-- A trigger, because the parts of a batch's single statement cannot see each other's rows.
CREATE FUNCTION views.index_lesson() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE views.lessons SET terms = (
        SELECT crewlog.lexemes(string_agg(left(t.body, 8000), E'\n' ORDER BY n))
        FROM json_array_elements(NEW.texts) WITH ORDINALITY AS p (pointer, n), crewlog.texts t
        WHERE (t.team, t.position, t.index) = (NEW.team, (pointer ->> 'position')::bigint, (pointer ->> 'index')::int))
    WHERE team = NEW.team AND id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER index_lesson AFTER INSERT OR UPDATE OF texts ON views.lessons
    FOR EACH ROW EXECUTE FUNCTION views.index_lesson();

-- Erased words leave the terms of their lesson, and of the playbook made from it.
CREATE FUNCTION crewlog.unindex_lesson() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE views.lessons l SET texts = l.texts FROM crewlog.events e
    WHERE (e.team, e.position) = (OLD.team, OLD.position) AND split_part(e.stream, ':', 1) IN ('learning', 'playbook')
      AND l.team = e.team AND l.id IN (e.subject, replace(e.subject, '-L', '-P'));
    RETURN NULL;
END $$;

CREATE TRIGGER unindex_lesson AFTER DELETE ON crewlog.texts
    FOR EACH ROW WHEN (OLD.index = 0) EXECUTE FUNCTION crewlog.unindex_lesson();

CREATE TABLE views.notes (
    team         text COLLATE "C" NOT NULL,
    id           text COLLATE "C" NOT NULL,
    project      text COLLATE "C" NOT NULL,
    keeper       text COLLATE "C" NOT NULL, -- empty once it is deleted
    position     bigint NOT NULL, -- of its last event
    task         text COLLATE "C",
    session_ref  text COLLATE "C",
    written_with text COLLATE "C",
    doc          json NOT NULL,
    PRIMARY KEY (team, id)
);
CREATE INDEX notes_by_keeper ON views.notes (team, keeper, position);
CREATE INDEX notes_by_task ON views.notes (team, keeper, task, position);
CREATE INDEX notes_by_session ON views.notes (team, keeper, session_ref, position);
CREATE INDEX notes_by_token ON views.notes (team, written_with, position);
