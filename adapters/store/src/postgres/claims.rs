//! Claims on sessions, which hold across machines.
//!
//! A claim is a row with the token of the store that made it. The row counts only while that store is *present*, which
//! means that one of its connections holds the advisory lock of its token. So a claim lapses when a process dies, and
//! holds again when a live one reconnects.

use std::collections::HashSet;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, QueryResult};
use diesel::sql_types::BigInt;
use diesel_async::{AsyncPgConnection, RunQueryDsl};

use super::database::{Database, Error};
use super::rows::without_nul;
use super::schema::{claims, messages, sessions};
use crate::claim;

diesel::define_sql_function!(fn pg_try_advisory_xact_lock(key: BigInt) -> Bool);

/// Writes our claim on a session, unless a store that is present has one. Returns the id of its last message.
pub(super) async fn acquire(db: &mut Database, session: &SessionId) -> Result<Option<MessageId>, Error> {
    if db.claimed.contains(session) {
        return Err(claim::in_use(session, &claim::this_process()).into());
    }
    let id = without_nul(&session.0);
    let our_claim = (claims::token.eq(db.token), claims::holder.eq(claim::this_process()));
    // If there is a row already, the update changes nothing, but it locks the row and returns it.
    let (token, holder): (i64, String) = diesel::insert_into(claims::table)
        .values((claims::project.eq(db.project), claims::session_id.eq(&id), our_claim.clone()))
        .on_conflict((claims::project, claims::session_id))
        .do_update()
        .set(claims::token.eq(claims::token))
        .returning((claims::token, claims::holder))
        .get_result(&mut db.connection)
        .await?;
    if token != db.token {
        let has_lapsed: bool = diesel::select(pg_try_advisory_xact_lock(token)).get_result(&mut db.connection).await?;
        if !has_lapsed {
            return Err(claim::in_use(session, &holder).into());
        }
        diesel::update(claims::table.find((db.project, &id))).set(our_claim).execute(&mut db.connection).await?;
    }
    Ok(last_message(db, &id).await?)
}

async fn last_message(db: &mut Database, session: &str) -> QueryResult<Option<MessageId>> {
    let newest_first = messages::table
        .inner_join(sessions::table)
        .filter(sessions::project.eq(db.project))
        .filter(sessions::id.eq(session))
        .order(messages::position.desc())
        .select(messages::id);
    let id = newest_first.first(&mut db.connection).await.optional()?;
    Ok(id.map(MessageId))
}

/// Deletes the claim on a session, if it is still ours.
pub(super) async fn release(db: &mut Database, session: &SessionId) -> Result<(), Error> {
    let our_claim = claims::table.find((db.project, without_nul(&session.0))).filter(claims::token.eq(db.token));
    diesel::delete(our_claim).execute(&mut db.connection).await?;
    Ok(())
}

/// Fails if another process took a session of ours while we were cut off, even if it has since let go.
pub(super) async fn confirm(db: &mut Database, session: &SessionId) -> Result<(), Error> {
    if !db.claimed.contains(session) {
        return Ok(());
    }
    let query = claims::table.find((db.project, without_nul(&session.0))).select(claims::token).for_share();
    let token = query.get_result::<i64>(&mut db.connection).await.optional()?;
    if token == Some(db.token) {
        return Ok(());
    }
    let message = format!("another process took session {} over while PostgreSQL was away", session.short());
    Err(Failure::new(message).hint("open the session again to see what it added").of(Kind::Conflict).into())
}

/// Makes the store present on a new connection, and deletes the claims that it released while it was cut off.
pub(super) async fn announce_presence(
    connection: &mut AsyncPgConnection,
    token: i64,
    claimed: &HashSet<SessionId>,
) -> QueryResult<()> {
    // The lock is shared, since the server may not yet have noticed that our last connection has gone.
    diesel::sql_query("SELECT pg_advisory_lock_shared($1)").bind::<BigInt, _>(token).execute(connection).await?;
    let held: Vec<_> = claimed.iter().map(|session| without_nul(&session.0).into_owned()).collect();
    let released = claims::table.filter(claims::token.eq(token)).filter(claims::session_id.ne_all(held));
    diesel::delete(released).execute(connection).await?;
    Ok(())
}
