-- Every time is in whole seconds since the Unix epoch. Parts and to-dos are JSON, as in crush.db;
-- they are text because jsonb refuses an escaped NUL.

CREATE TABLE crush_projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text,
    remote text,
    first_commit text,
    folder text
);

-- The order in which sessions last changed, which whole seconds cannot tell.
CREATE SEQUENCE crush_recency;

CREATE TABLE crush_sessions (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project bigint NOT NULL REFERENCES crush_projects ON DELETE CASCADE,
    id text NOT NULL,
    parent_id text,
    title text NOT NULL,
    message_count bigint NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL,
    cost double precision NOT NULL,
    summary_message_id text,
    todos text,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    last_message_at bigint,
    -- Tells a writer whose connection broke whether its last transaction took effect.
    last_write bigint NOT NULL,
    recency bigint NOT NULL DEFAULT nextval('crush_recency'),
    UNIQUE (project, id)
);
CREATE INDEX ON crush_sessions (project, parent_id);

CREATE TABLE crush_messages (
    position bigint GENERATED ALWAYS AS IDENTITY,
    session bigint NOT NULL REFERENCES crush_sessions ON DELETE CASCADE,
    id text NOT NULL,
    role text NOT NULL,
    parts text NOT NULL,
    model text,
    provider text,
    is_summary boolean NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    finished_at bigint,
    PRIMARY KEY (session, position),
    UNIQUE (session, id)
);
CREATE INDEX ON crush_messages (session, position) WHERE role = 'user';

CREATE TABLE crush_queue (
    position bigint GENERATED ALWAYS AS IDENTITY,
    session bigint NOT NULL REFERENCES crush_sessions ON DELETE CASCADE,
    id text NOT NULL,
    parts text NOT NULL,
    created_at bigint NOT NULL,
    PRIMARY KEY (session, id)
);

CREATE TABLE crush_seen (
    session bigint NOT NULL REFERENCES crush_sessions ON DELETE CASCADE,
    path bytea NOT NULL,
    digest bigint NOT NULL,
    PRIMARY KEY (session, path)
);

CREATE TABLE crush_reads (
    session bigint NOT NULL REFERENCES crush_sessions ON DELETE CASCADE,
    path text COLLATE "C" NOT NULL,
    read_at bigint NOT NULL,
    PRIMARY KEY (session, path)
);

CREATE TABLE crush_files (
    position bigint GENERATED ALWAYS AS IDENTITY,
    session bigint NOT NULL REFERENCES crush_sessions ON DELETE CASCADE,
    id text NOT NULL,
    path text NOT NULL,
    content bytea NOT NULL,
    version bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    PRIMARY KEY (session, position)
);
CREATE INDEX ON crush_files (path, version);

CREATE TABLE crush_claims (
    project bigint NOT NULL REFERENCES crush_projects ON DELETE CASCADE,
    session_id text NOT NULL,
    token bigint NOT NULL,
    holder text NOT NULL,
    PRIMARY KEY (project, session_id)
);
