-- How work flows, summed by day so that a chart costs the same however long the log is.
CREATE TABLE views.flow (
    team    text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    day     date NOT NULL,
    measure text COLLATE "C" NOT NULL,
    label   text COLLATE "C" NOT NULL,
    count   bigint NOT NULL,
    micros  bigint NOT NULL,
    PRIMARY KEY (team, project, day, measure, label)
) WITH (fillfactor = 50);
