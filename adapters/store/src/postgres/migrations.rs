//! The schema, brought up to date by whichever process comes first.

use diesel::dsl::sql;
use diesel::prelude::{ExpressionMethods, QueryDsl, QueryResult};
use diesel::sql_types::Bool;
use diesel_async::{AsyncPgConnection, RunQueryDsl, SimpleAsyncConnection};

use super::schema::versions;

/// A migration only adds, so that older releases can share a database with newer ones.
const MIGRATIONS: [(i64, &str); 2] = [(1, include_str!("initial.sql")), (2, include_str!("undo_and_recall.sql"))];

/// Begins a transaction that no other process's set-up overlaps. The number is `crush-rs` in ASCII.
pub(super) const BEGIN_EXCLUSIVE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(7165919095629378163)";

/// With nothing to do it changes nothing, so an everyday role needs no right to make tables.
pub(super) async fn run(connection: &mut AsyncPgConnection) -> QueryResult<()> {
    if missing(connection).await?.is_empty() {
        return Ok(());
    }
    connection.batch_execute(BEGIN_EXCLUSIVE).await?;
    connection.batch_execute("CREATE TABLE IF NOT EXISTS crush_versions (version bigint PRIMARY KEY)").await?;
    for (version, statements) in missing(connection).await? {
        connection.batch_execute(statements).await?;
        diesel::insert_into(versions::table).values(versions::version.eq(version)).execute(connection).await?;
    }
    connection.batch_execute("COMMIT").await
}

async fn missing(connection: &mut AsyncPgConnection) -> QueryResult<Vec<(i64, &'static str)>> {
    let exists =
        diesel::select(sql::<Bool>("to_regclass('crush_versions') IS NOT NULL")).get_result(connection).await?;
    let applied: Vec<i64> =
        if exists { versions::table.select(versions::version).load(connection).await? } else { Vec::new() };
    Ok(MIGRATIONS.into_iter().filter(|(version, _)| !applied.contains(version)).collect())
}
