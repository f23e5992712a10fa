-- A node is its kind, its mode in two bytes, and the id of its content if it has any.

CREATE TABLE IF NOT EXISTS contents (id BLOB NOT NULL UNIQUE, bytes INTEGER NOT NULL, lz4 BLOB NOT NULL);

-- The workspace as it was last seen.
CREATE TABLE IF NOT EXISTS entries (
    path BLOB PRIMARY KEY,
    node BLOB NOT NULL,
    standing INTEGER NOT NULL,
    stamp INTEGER NOT NULL,
    is_settled INTEGER NOT NULL,
    bytes INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    reply TEXT NOT NULL,
    call TEXT NOT NULL,
    -- The folder that is scanned. Null for a step that names its files.
    root BLOB,
    is_open INTEGER NOT NULL,
    made_at INTEGER NOT NULL,
    -- By the retention that was in force, for a project that is never opened again.
    expires_at INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS steps_by_session ON steps (session);
CREATE INDEX IF NOT EXISTS steps_by_state ON steps (is_open);

CREATE TABLE IF NOT EXISTS alterations (
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    path BLOB NOT NULL,
    before BLOB NOT NULL,
    after BLOB NOT NULL,
    is_doubtful INTEGER NOT NULL,
    is_by_name INTEGER NOT NULL,
    PRIMARY KEY (step, path)
) WITHOUT ROWID;

PRAGMA user_version = 1;
