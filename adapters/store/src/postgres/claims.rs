//! Who runs a turn in a session, across machines.
//!
//! A claim is a row, which counts while its store is present: while a connection holds the advisory lock
//! of its token. So it lapses when a process dies, and holds again when a live one reconnects.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_ports::store::Claim;
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, QueryResult};
use diesel::sql_types::BigInt;
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use futures_util::FutureExt;

use super::schema::{claims, messages, sessions};
use super::text;
use super::worker::{Access, Database, Error, WorkerHandle};
use crate::claim;

diesel::define_sql_function!(fn pg_try_advisory_xact_lock(key: BigInt) -> Bool);

struct ClaimGuard {
    worker: WorkerHandle,
    session: SessionId,
}

pub(super) async fn take(worker: &WorkerHandle, session: &SessionId) -> Result<Claim, Failure> {
    let (own_line, session) = (worker.clone(), session.clone());
    worker
        .ask(|worker| {
            async move {
                let last_message =
                    worker.run(Access::Write, &session, |db, session| record(db, session).boxed()).await?;
                Arc::make_mut(&mut worker.claimed).insert(session.clone());
                Ok(Claim { last_message, hold: Box::new(ClaimGuard { worker: own_line, session }) })
            }
            .boxed()
        })
        .await
}

impl Drop for ClaimGuard {
    fn drop(&mut self) {
        let session = self.session.clone();
        self.worker.send(|worker| {
            async move {
                Arc::make_mut(&mut worker.claimed).remove(&session);
                worker.run_if_connected(&session, |db, session| erase(db, session).boxed()).await;
            }
            .boxed()
        });
    }
}

async fn record(db: &mut Database, session: &SessionId) -> Result<Option<MessageId>, Error> {
    if db.claimed.contains(session) {
        return Err(Error::Explained(claim::taken(session, &claim::this_process())));
    }
    let (id, connection) = (text(&session.0), &mut db.connection);
    let ours = (claims::token.eq(db.token), claims::holder.eq(claim::this_process()));
    // The update changes nothing, but locks the row and returns it.
    let (token, holder): (i64, String) = diesel::insert_into(claims::table)
        .values((claims::project.eq(db.project), claims::session_id.eq(&id), ours.clone()))
        .on_conflict((claims::project, claims::session_id))
        .do_update()
        .set(claims::token.eq(claims::token))
        .returning((claims::token, claims::holder))
        .get_result(connection)
        .await?;
    if token != db.token {
        if !diesel::select(pg_try_advisory_xact_lock(token)).get_result::<bool>(connection).await? {
            return Err(Error::Explained(claim::taken(session, &holder)));
        }
        diesel::update(claims::table.find((db.project, &id))).set(ours).execute(connection).await?;
    }
    let last = messages::table
        .inner_join(sessions::table)
        .filter(sessions::project.eq(db.project))
        .filter(sessions::id.eq(&id))
        .order(messages::position.desc())
        .select(messages::id);
    Ok(last.first(connection).await.optional()?.map(MessageId))
}

async fn erase(db: &mut Database, session: &SessionId) -> Result<(), Error> {
    let ours = claims::table.find((db.project, text(&session.0))).filter(claims::token.eq(db.token));
    diesel::delete(ours).execute(&mut db.connection).await?;
    Ok(())
}

/// Fails if another process took a session of ours while we were cut off, even if it has since let go.
pub(super) async fn confirm(db: &mut Database, session: &SessionId) -> Result<(), Error> {
    if !db.claimed.contains(session) {
        return Ok(());
    }
    let claim = claims::table.find((db.project, text(&session.0))).select(claims::token).for_share();
    if claim.get_result::<i64>(&mut db.connection).await.optional()? == Some(db.token) {
        return Ok(());
    }
    let what = format!("another process took session {} over while PostgreSQL was away", session.short());
    Err(Error::Explained(Failure::new(what).hint("open the session again to see what it added").of(Kind::Conflict)))
}

/// The lock is shared, since the server may not yet have noticed that our last connection has gone.
pub(super) async fn announce_presence(
    connection: &mut AsyncPgConnection,
    token: i64,
    claimed: &HashSet<SessionId>,
) -> QueryResult<()> {
    diesel::sql_query("SELECT pg_advisory_lock_shared($1)").bind::<BigInt, _>(token).execute(connection).await?;
    let held: Vec<_> = claimed.iter().map(|session| text(&session.0).into_owned()).collect();
    let ended = claims::table.filter(claims::token.eq(token)).filter(claims::session_id.ne_all(held));
    diesel::delete(ended).execute(connection).await.map(drop)
}
