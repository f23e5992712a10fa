//! Brings the schema up to date. Whichever process connects first does the work, and the others wait for it.

use diesel::dsl::sql;
use diesel::prelude::{ExpressionMethods, QueryDsl, QueryResult};
use diesel::sql_types::Bool;
use diesel_async::{AsyncPgConnection, RunQueryDsl, SimpleAsyncConnection};

use super::schema::versions;

/// Each migration is a version and its SQL. It may only add, so that older releases can share a database with
/// newer ones.
const MIGRATIONS: [(i64, &str); 3] =
    [(1, include_str!("initial.sql")), (2, include_str!("undo_and_recall.sql")), (3, include_str!("requests.sql"))];

/// This begins a transaction that no other process's set-up overlaps. The lock's number is `crush-rs` in ASCII.
pub(super) const BEGIN_EXCLUSIVE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(7165919095629378163)";

/// Applies the missing migrations. If there are none, it writes nothing, so an everyday role need not create tables.
pub(super) async fn run(connection: &mut AsyncPgConnection) -> QueryResult<()> {
    if missing(connection).await?.is_empty() {
        return Ok(());
    }
    connection.batch_execute(BEGIN_EXCLUSIVE).await?;
    connection.batch_execute("CREATE TABLE IF NOT EXISTS crush_versions (version bigint PRIMARY KEY)").await?;
    // Another process may have migrated while we waited for the lock, so the list is read again.
    for (version, statements) in missing(connection).await? {
        connection.batch_execute(statements).await?;
        diesel::insert_into(versions::table).values(versions::version.eq(version)).execute(connection).await?;
    }
    connection.batch_execute("COMMIT").await
}

/// Returns the migrations that have not been applied, in order.
async fn missing(connection: &mut AsyncPgConnection) -> QueryResult<Vec<(i64, &'static str)>> {
    let has_table: bool =
        diesel::select(sql::<Bool>("to_regclass('crush_versions') IS NOT NULL")).get_result(connection).await?;
    let applied: Vec<i64> =
        if has_table { versions::table.select(versions::version).load(connection).await? } else { Vec::new() };
    Ok(MIGRATIONS.into_iter().filter(|(version, _)| !applied.contains(version)).collect())
}
