-- Connectors with their credentials, and what agents have asked to do.

-- Neither log nor view: it is written with the event that says so, and can be neither rebuilt nor replayed.
CREATE TABLE crewlog.credentials (
    team      text COLLATE "C" NOT NULL,
    connector text COLLATE "C" NOT NULL,
    holder    text COLLATE "C" NOT NULL, -- empty for the team's
    sealed    text NOT NULL,
    PRIMARY KEY (team, connector, holder)
);

-- A commit only inserts, so a row with nothing sealed stands for a deletion.
CREATE FUNCTION crewlog.drop_credential() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM crewlog.credentials WHERE (team, connector, holder) = (NEW.team, NEW.connector, NEW.holder);
    RETURN NULL;
END $$;

CREATE TRIGGER drop_credential BEFORE INSERT ON crewlog.credentials
    FOR EACH ROW WHEN (NEW.sealed IS NULL) EXECUTE FUNCTION crewlog.drop_credential();

CREATE TABLE views.connectors (
    team    text COLLATE "C" NOT NULL,
    name    text COLLATE "C" NOT NULL,
    removed boolean NOT NULL,
    doc     json NOT NULL,
    PRIMARY KEY (team, name)
);

CREATE TABLE views.deeds (
    team     text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    agent    text COLLATE "C" NOT NULL,
    person   text COLLATE "C" NOT NULL,
    project  text COLLATE "C" NOT NULL,
    place    text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    kind     text, -- null if it needed no card
    stage    text NOT NULL,
    open     boolean NOT NULL,
    until    timestamptz NOT NULL,
    doc      json NOT NULL,
    PRIMARY KEY (team, id)
);
CREATE INDEX cards_newest ON views.deeds (team, position) WHERE kind IS NOT NULL;
CREATE INDEX cards_by_place ON views.deeds (team, place, position) WHERE kind IS NOT NULL;
CREATE INDEX cards_by_person ON views.deeds (team, person, position) WHERE kind IS NOT NULL;
CREATE INDEX cards_by_agent ON views.deeds (team, agent, position) WHERE kind IS NOT NULL;
CREATE INDEX cards_open ON views.deeds (team, agent, until) WHERE kind IS NOT NULL AND open;

ALTER TABLE views.messages ADD approval text COLLATE "C";
ALTER TABLE views.alerts ADD until timestamptz; -- when it stops showing, with no event to say so
