CREATE TABLE IF NOT EXISTS shelves (key TEXT PRIMARY KEY, stamp TEXT NOT NULL);

-- Ids grow with the time at which a session was first seen.
CREATE TABLE IF NOT EXISTS sessions (
    id INTEGER PRIMARY KEY,
    shelf TEXT NOT NULL,
    locator TEXT NOT NULL,
    stamp TEXT,
    source INTEGER NOT NULL,
    uuid TEXT NOT NULL,
    handle TEXT NOT NULL,
    title TEXT NOT NULL,
    project TEXT NOT NULL,
    place TEXT NOT NULL,
    -- How many messages are in, and the id of the last but one: the last may still have been growing.
    length INTEGER NOT NULL,
    anchor TEXT NOT NULL,
    UNIQUE (shelf, locator)
);

-- An id is its session's, shifted, plus a count that is even for what was said. The title is the first.
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    at INTEGER NOT NULL,
    failure INTEGER,
    text TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS passages_by_failure ON passages (failure) WHERE failure IS NOT NULL;

CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    text, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

PRAGMA user_version = 1;
