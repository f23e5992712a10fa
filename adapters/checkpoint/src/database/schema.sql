-- A node is its kind, its mode in two bytes, and the id of its content if it has any.

CREATE TABLE IF NOT EXISTS contents (id BLOB NOT NULL UNIQUE, bytes INTEGER NOT NULL, lz4 BLOB NOT NULL);

-- The workspace as it was last seen. A row gets a new version whenever it is written, so that each process can
-- read just what the others have changed.
CREATE TABLE IF NOT EXISTS folders (
    version INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE,
    entries BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Empty for the writes of an undo, and for a deleted session's steps that a running command still needs.
    session TEXT NOT NULL,
    reply TEXT NOT NULL,
    call TEXT NOT NULL,
    -- The folder that is scanned. Null for a step that names its files.
    root BLOB,
    is_open INTEGER NOT NULL,
    made_at INTEGER NOT NULL,
    -- By the retention that was in force, for a project that is never opened again.
    expires_at INTEGER NOT NULL,
    summary TEXT NOT NULL DEFAULT '',
    -- 0 for a call, 1 for the processes that outlived a call, and 2 for a call that has been pruned.
    kind INTEGER NOT NULL DEFAULT 0,
    -- In nanoseconds, to compare with the times of files.
    began_at INTEGER NOT NULL DEFAULT 0,
    -- Steps from this id on may have written since the root was last scanned.
    first_unscanned INTEGER NOT NULL DEFAULT 0,
    -- The working folder, with the id by which it is recognised after a rename.
    workspace BLOB,
    workspace_id INTEGER,
    ended_at INTEGER NOT NULL DEFAULT 0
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
    is_shared INTEGER NOT NULL DEFAULT 0,
    is_ignored INTEGER NOT NULL DEFAULT 0,
    before_id INTEGER,
    after_id INTEGER,
    is_older INTEGER NOT NULL DEFAULT 0,
    -- The step of a file tool that was writing this file when a scan found it changed.
    awaited_step INTEGER,
    PRIMARY KEY (step, path)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS alterations_by_awaited_step ON alterations (awaited_step) WHERE awaited_step IS NOT NULL;

-- An open step has a row for each repository. A closed one keeps only those whose HEAD, operation or stash has changed.
CREATE TABLE IF NOT EXISTS heads (
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    repository BLOB NOT NULL,
    branch_before TEXT,
    commit_before TEXT,
    branch_after TEXT,
    commit_after TEXT,
    is_commit INTEGER NOT NULL,
    -- The subcommand of git that is in progress.
    operation_before TEXT,
    operation_after TEXT,
    -- A line for each entry, with its commit and its message.
    stash_before TEXT NOT NULL,
    stash_after TEXT NOT NULL,
    PRIMARY KEY (step, repository)
) WITHOUT ROWID;

-- The three-way merges that have been worked out, by which an undo that was killed knows the files that it wrote.
CREATE TABLE IF NOT EXISTS merges (fingerprint BLOB PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID;

PRAGMA user_version = 2;
