//! Brings a database's schema up to date. There are two sets of migrations: Go Crush's, and ours for the tables that we
//! add beside them.

use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{BigInt, Bool, Text};

/// A series of migrations, with its own record of which have been applied.
struct MigrationSet {
    /// This table lists the versions that have been applied.
    table: &'static str,
    /// Each migration is a version and its SQL. The first one creates `table`.
    migrations: &'static [(i64, &'static str)],
}

/// The tables that we share with Go Crush, under its version numbers. A version of our own in its table could lock it
/// out of the database.
const SHARED: MigrationSet = MigrationSet {
    table: "goose_db_version",
    migrations: &[
        (
            0,
            "CREATE TABLE IF NOT EXISTS goose_db_version (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                version_id INTEGER NOT NULL,
                is_applied INTEGER NOT NULL,
                tstamp TIMESTAMP DEFAULT (datetime('now')))",
        ),
        (20250424200609, include_str!("initial.sql")),
        (20250515105448, "ALTER TABLE sessions ADD COLUMN summary_message_id TEXT"),
        (
            20250624000000,
            "CREATE INDEX IF NOT EXISTS idx_sessions_created_at ON sessions (created_at);
            CREATE INDEX IF NOT EXISTS idx_messages_created_at ON messages (created_at);
            CREATE INDEX IF NOT EXISTS idx_files_created_at ON files (created_at)",
        ),
        (20250627000000, "ALTER TABLE messages ADD COLUMN provider TEXT"),
        (20250810000000, "ALTER TABLE messages ADD COLUMN is_summary_message INTEGER NOT NULL DEFAULT 0"),
        (20250812000000, "ALTER TABLE sessions ADD COLUMN todos TEXT"),
        (
            20260127000000,
            "CREATE TABLE IF NOT EXISTS read_files (
                session_id TEXT NOT NULL CHECK (session_id <> '') REFERENCES sessions (id) ON DELETE CASCADE,
                path TEXT NOT NULL CHECK (path <> ''),
                read_at INTEGER NOT NULL,
                PRIMARY KEY (path, session_id));
            CREATE INDEX IF NOT EXISTS idx_read_files_session_id ON read_files (session_id);
            CREATE INDEX IF NOT EXISTS idx_read_files_path ON read_files (path)",
        ),
    ],
};

/// The tables that only we use.
const OURS: MigrationSet = MigrationSet {
    table: "crush_rs_version",
    migrations: &[
        (
            1,
            "CREATE TABLE crush_rs_version (version_id INTEGER PRIMARY KEY, is_applied INTEGER NOT NULL);
        CREATE TABLE crush_rs_queue (
            position INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            id TEXT NOT NULL,
            parts TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            UNIQUE (session_id, id));
        CREATE TABLE crush_rs_seen (
            session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            path BLOB NOT NULL,
            digest INTEGER NOT NULL,
            PRIMARY KEY (session_id, path)) WITHOUT ROWID;
        CREATE TABLE crush_rs_recency (
            position INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL UNIQUE REFERENCES sessions (id) ON DELETE CASCADE)",
        ),
        (
            2,
            "CREATE TABLE crush_rs_undone (
                position INTEGER PRIMARY KEY,
                session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
                id TEXT NOT NULL,
                details TEXT NOT NULL,
                messages TEXT NOT NULL,
                UNIQUE (session_id, id)
            )",
        ),
        (
            3,
            "CREATE TABLE crush_rs_requests (
                position INTEGER PRIMARY KEY,
                session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
                record TEXT NOT NULL);
            CREATE INDEX crush_rs_requests_session_id ON crush_rs_requests (session_id)",
        ),
    ],
};

/// Applies the missing migrations. It takes the write lock even if there are none, which proves that the journal in use
/// can be written.
pub(super) fn run(db: &mut SqliteConnection) -> QueryResult<()> {
    db.immediate_transaction(|db| {
        for set in [SHARED, OURS] {
            for (version, statements) in set.missing(db)? {
                let table = set.table;
                db.batch_execute(statements)?;
                db.batch_execute(&format!("INSERT INTO {table} (version_id, is_applied) VALUES ({version}, 1)"))?;
            }
        }
        Ok(())
    })
}

pub(super) fn are_applied(db: &mut SqliteConnection) -> QueryResult<bool> {
    Ok(SHARED.missing(db)?.is_empty() && OURS.missing(db)?.is_empty())
}

impl MigrationSet {
    /// Returns the migrations that have not been applied, in order.
    fn missing(&self, db: &mut SqliteConnection) -> QueryResult<Vec<(i64, &'static str)>> {
        let table_exists = sql::<Bool>("count(*) FROM sqlite_schema WHERE name = ").bind::<Text, _>(self.table);
        let has_table: bool = diesel::select(table_exists).get_result(db)?;
        let applied: Vec<i64> = if has_table {
            diesel::select(sql::<BigInt>(&format!("version_id FROM {} WHERE is_applied", self.table))).load(db)?
        } else {
            Vec::new()
        };
        Ok(self.migrations.iter().filter(|(version, _)| !applied.contains(version)).copied().collect())
    }
}
