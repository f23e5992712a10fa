-- Turns that have been taken back. Both texts are JSON.
CREATE TABLE crush_undone (
    position bigint GENERATED ALWAYS AS IDENTITY,
    session bigint NOT NULL REFERENCES crush_sessions ON DELETE CASCADE,
    id text NOT NULL,
    details text NOT NULL,
    messages text NOT NULL,
    PRIMARY KEY (session, id)
);

-- The folders in which each project has been used, by which a machine finds its own projects here.
CREATE TABLE crush_checkouts (
    path text NOT NULL,
    project bigint NOT NULL REFERENCES crush_projects ON DELETE CASCADE,
    PRIMARY KEY (path, project)
);
