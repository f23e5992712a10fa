//! Runs SQL statements that are prepared only once for each connection.
//!
//! Diesel prepares every `UPDATE`, upsert and `sql_query` anew, and here preparing means compiling
//! the table's triggers too. Its other statements are cached already, and use its query builder.

use diesel::query_builder::{AstPass, QueryFragment, QueryId};
use diesel::sql_types::{BigInt, Binary, Double, Nullable, Text};
use diesel::sqlite::Sqlite;
use diesel::{Connection, QueryResult, SqliteConnection};

/// The value of one of a statement's parameters.
pub(super) enum Bind<'a> {
    Text(&'a str),
    MaybeText(Option<&'a str>),
    Integer(i64),
    MaybeInteger(Option<i64>),
    Real(f64),
    Blob(&'a [u8]),
}

/// Runs `sql` with one or more `binds` as `?1`, `?2` and so on, and returns how many rows it changed.
pub(super) fn execute(db: &mut SqliteConnection, sql: &'static str, binds: &[Bind<'_>]) -> QueryResult<usize> {
    db.execute_returning_count(&Statement { sql, binds })
}

/// A statement that Diesel caches by its text.
struct Statement<'a> {
    sql: &'static str,
    binds: &'a [Bind<'a>],
}

impl QueryId for Statement<'_> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl QueryFragment<Sqlite> for Statement<'_> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Sqlite>) -> QueryResult<()> {
        // Diesel writes a bare `?` for each value. Placed first, in a table that nothing reads,
        // they take the numbers by which the statement knows them.
        for (index, bind) in self.binds.iter().enumerate() {
            out.push_sql(if index == 0 { "WITH bound AS (VALUES (" } else { ", " });
            match bind {
                Bind::Text(value) => out.push_bind_param::<Text, _>(value)?,
                Bind::MaybeText(value) => out.push_bind_param::<Nullable<Text>, _>(value)?,
                Bind::Integer(value) => out.push_bind_param::<BigInt, _>(value)?,
                Bind::MaybeInteger(value) => out.push_bind_param::<Nullable<BigInt>, _>(value)?,
                Bind::Real(value) => out.push_bind_param::<Double, _>(value)?,
                Bind::Blob(value) => out.push_bind_param::<Binary, _>(value)?,
            }
        }
        out.push_sql(")) ");
        out.push_sql(self.sql);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use diesel::connection::{InstrumentationEvent, SimpleConnection};

    use super::*;

    #[test]
    fn an_update_enters_the_cache_once() {
        let mut db = SqliteConnection::establish(":memory:").unwrap();
        db.batch_execute("CREATE TABLE t (n); INSERT INTO t VALUES (0)").unwrap();
        let (sender, cached) = mpsc::channel();
        db.set_instrumentation(move |event: InstrumentationEvent<'_>| {
            if matches!(event, InstrumentationEvent::CacheQuery { .. }) {
                sender.send(()).unwrap();
            }
        });
        for n in 1..4 {
            assert_eq!(execute(&mut db, "UPDATE t SET n = ?1 WHERE n = ?1 - 1", &[Bind::Integer(n)]), Ok(1));
        }
        assert_eq!(cached.try_iter().count(), 1);
    }
}
