-- Full-text search. Text is split into words here, because views are made from events, which hold none.

-- What a letter is, and its lower case, whatever the database's own locale.
DO $$
BEGIN
    EXECUTE format('CREATE COLLATION crewlog.letters FROM pg_catalog.%I', (
        SELECT name FROM unnest('{pg_c_utf8,und-x-icu,C.utf8,C.UTF-8,en_US.utf8,en_US.UTF-8,C}'::text[])
                         WITH ORDINALITY AS wanted (name, place)
        WHERE EXISTS (SELECT FROM pg_collation WHERE collname = name
                        AND collencoding IN (-1, pg_char_to_encoding('UTF8')))
        ORDER BY place LIMIT 1));
END $$;

-- Plain words. Identifiers are split, and scripts that use no spaces become single characters and pairs of them.
CREATE FUNCTION crewlog.words(given text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    unspaced CONSTANT text := '[\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]';
    said text COLLATE crewlog.letters := given;
    pairs text;
BEGIN
    -- Most text is ASCII with no capital inside a word, and needs neither a locale nor the steps below.
    IF octet_length(given) = length(given) AND given COLLATE "C" !~ '[A-Za-z0-9][A-Z]' THEN
        RETURN lower(regexp_replace(given COLLATE "C", '[!-/:-@[-`{-~]+', ' ', 'g'));
    END IF;
    IF octet_length(said) > length(said) THEN
        said := left(normalize(said, NFKC), 50000);
        SELECT string_agg(substr(run[1], n, 2), ' ') INTO pairs
        FROM regexp_matches(said, unspaced || '{2,250}', 'g') AS run, generate_series(1, length(run[1]) - 1) AS n;
        said := concat(regexp_replace(said, unspaced, ' \& ', 'g'), ' ', pairs);
    END IF;
    IF said ~ '[A-Za-z0-9][A-Z]' THEN
        said := regexp_replace(said, '([a-z0-9])([A-Z])', '\1 \2', 'g');
        said := regexp_replace(said, '([A-Z])([A-Z][a-z]{2})', '\1 \2', 'g');
    END IF;
    -- Postgres's parser would keep paths and addresses whole, drop tags, and in the C locale take 。 for a letter.
    RETURN lower(regexp_replace(said, '[!-/:-@[-`{-~\u00a0-\u00bf\u2000-\u2bff\u3000-\u3004\u3008-\u3020\u30fb\ufe0f\U0001f000-\U0001faff]+', ' ', 'g'));
END $$;

-- Each identifier as one word, so that get_user, getUser and GetUser are the same.
CREATE FUNCTION crewlog.identifiers(said text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF said COLLATE "C" !~ '[A-Za-z0-9][_.-]+[A-Za-z0-9]|[a-z0-9][A-Z]|[A-Z][A-Z][a-z]' THEN
        RETURN '';
    END IF;
    RETURN (SELECT coalesce(string_agg(lower(translate(name[1], '_.-', '')), ' '), '')
            FROM regexp_matches(said COLLATE "C", '[A-Za-z0-9]+(?:[_.-]+[A-Za-z0-9]+)+|[A-Za-z0-9]+[A-Z][A-Za-z0-9]*', 'g')
                 AS name);
END $$;

-- Only the first 50,000 characters count, which keeps any text within the 1 MB of a tsvector.
CREATE FUNCTION crewlog.lexemes(said text) RETURNS tsvector LANGUAGE sql IMMUTABLE
RETURN to_tsvector('english', crewlog.words(left(said, 50000)) || ' ' || crewlog.identifiers(left(said, 50000)));

CREATE TABLE views.documents (
    team     text COLLATE "C" NOT NULL,
    kind     text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    project  text COLLATE "C" NOT NULL,
    task     text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    title    json NOT NULL, -- pointers to texts, as is body
    body     json NOT NULL,
    PRIMARY KEY (team, kind, id)
);

-- The positions whose text is erased.
CREATE TABLE views.erasures (
    team     text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    PRIMARY KEY (team, position)
);

-- `words` also holds marks that no text can: ^word for a word of the title, @team and @team/project/kind for who may
-- find it, and #team/position for where its texts are. So one index answers everything.
CREATE TABLE views.search (
    team     text COLLATE "C" NOT NULL,
    kind     text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    words    tsvector NOT NULL,
    PRIMARY KEY (team, kind, id)
);
CREATE INDEX search_by_age ON views.search (team, position);
-- Every search reads the whole pending list, so it is kept short.
CREATE INDEX search_by_word ON views.search USING gin (words) WITH (gin_pending_list_limit = 512);

CREATE FUNCTION views.index_document(d record) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    title text;
    body text;
    marks text[];
    heading tsvector;
BEGIN
    -- The erasure is checked too, as the trigger that deletes the text may not have run yet.
    SELECT string_agg(t.body, ' ' ORDER BY p.n) FILTER (WHERE p.n <= json_array_length(d.title)),
           string_agg(t.body, ' ' ORDER BY p.n) FILTER (WHERE p.n > json_array_length(d.title)),
           array_agg('#' || d.team || '/' || t.position)
    INTO title, body, marks
    FROM jsonb_array_elements(d.title::jsonb || d.body::jsonb) WITH ORDINALITY AS p (pointer, n), LATERAL (
        SELECT x.position, x.body FROM crewlog.texts x
        WHERE x.team = d.team AND x.position = (pointer ->> 'position')::bigint AND x.index = (pointer ->> 'index')::int
          AND NOT EXISTS (SELECT FROM views.erasures e WHERE e.team = x.team AND e.position = x.position OFFSET 0)
        LIMIT 1) t;
    IF marks IS NULL THEN
        DELETE FROM views.search WHERE team = d.team AND kind = d.kind AND id = d.id;
        RETURN;
    END IF;
    heading := CASE WHEN title IS NULL THEN '' ELSE setweight(crewlog.lexemes(title), 'A') END;
    marks := marks || ('@' || d.team) || ('@' || d.team || '/' || d.project || '/' || d.kind)
                   || ARRAY(SELECT '^' || word FROM unnest(tsvector_to_array(heading)) AS word);
    INSERT INTO views.search (team, kind, id, position, words)
    VALUES (d.team, d.kind, d.id, d.position, heading || crewlog.lexemes(coalesce(body, '')) || array_to_tsvector(marks))
    ON CONFLICT (team, kind, id) DO UPDATE SET position = excluded.position, words = excluded.words;
END $$;

-- After the statement, which is what writes the texts.
CREATE FUNCTION views.document_written() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM views.index_document(NEW);
    RETURN NULL;
END $$;

CREATE TRIGGER document_written AFTER INSERT OR UPDATE ON views.documents
    FOR EACH ROW EXECUTE FUNCTION views.document_written();

CREATE FUNCTION views.text_erased() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    hit record;
BEGIN
    FOR hit IN SELECT kind, id FROM views.search
               WHERE words @@ quote_literal('#' || NEW.team || '/' || NEW.position)::tsquery LOOP
        PERFORM views.index_document(d) FROM views.documents d
        WHERE d.team = NEW.team AND d.kind = hit.kind AND d.id = hit.id;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER text_erased AFTER INSERT ON views.erasures FOR EACH ROW EXECUTE FUNCTION views.text_erased();
