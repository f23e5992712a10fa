//! The clients that hold a workspace open, and for how long.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::session::SessionId;
use crush_ports::protocol::{Command, Connection, Subscription};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::api::internal::ClientConnection;
use crate::error::ApiError;
use crate::event_stream::EventStream;
use crate::lock;
use crate::routing::ApiResult;
use crate::workspace::hosted::HostedWorkspace;

#[derive(Default)]
pub(crate) struct Claims {
    all: HashMap<String, Claim>,
    is_closing: bool,
}

#[derive(Default)]
struct Claim {
    streams: Vec<Arc<EventStream>>,
    /// Dropping it stops the timer that would end the claim.
    grace: Option<DropGuard>,
    is_released: bool,
    /// What a client of the API says that it shows.
    session: Option<SessionId>,
    /// Has that session open, for as long as the client has a stream.
    presence: Option<Arc<dyn Connection>>,
    /// Of our own client's latest stream.
    line: Option<Arc<ClientConnection>>,
}

fn not_attached() -> ApiError {
    ApiError::conflict("that client has no open event stream")
}

impl HostedWorkspace {
    /// Holds the workspace until the client's stream opens.
    pub(crate) fn admit(self: &Arc<Self>, client: &str) {
        let mut members = lock(&self.members);
        let member = members.all.entry(client.to_owned()).or_default();
        member.is_released = false;
        if member.streams.is_empty() {
            member.grace = Some(self.disconnect_after(client, self.lifetimes.create_grace));
        }
    }

    pub(crate) async fn attach(
        self: &Arc<Self>,
        client: &str,
        line: Option<Arc<ClientConnection>>,
    ) -> ApiResult<Arc<EventStream>> {
        let outlet = Arc::new(EventStream::default());
        let shown = {
            let mut members = lock(&self.members);
            if members.is_closing {
                return Err(ApiError::conflict("the workspace is closing; create it again"));
            }
            let member = members.all.entry(client.to_owned()).or_default();
            member.streams.push(outlet.clone());
            (member.grace, member.is_released, member.line) = (None, false, line);
            member.session.clone()
        };
        let (space, own_client, stream) = (self.clone(), client.to_owned(), outlet.clone());
        tokio::spawn(async move {
            space.closed.run_until_cancelled(stream.ended.cancelled()).await;
            stream.ended.cancel();
            space.detach(&own_client, &stream);
        });
        if shown.is_some() {
            // It may have been deleted while the client was away.
            let _ = self.show(client, shown).await;
        }
        Ok(outlet)
    }

    fn detach(self: &Arc<Self>, client: &str, stream: &Arc<EventStream>) {
        let mut members = lock(&self.members);
        let Some(member) = members.all.get_mut(client) else { return };
        member.streams.retain(|other| !Arc::ptr_eq(other, stream));
        if member.streams.is_empty() {
            let grace = if member.is_released { Duration::ZERO } else { self.lifetimes.detach_grace };
            (member.presence, member.line) = (None, None);
            member.grace = (!self.closed.is_cancelled()).then(|| self.disconnect_after(client, grace));
        }
    }

    fn disconnect_after(self: &Arc<Self>, client: &str, grace: Duration) -> DropGuard {
        let (timer, space, client) = (CancellationToken::new(), Arc::downgrade(self), client.to_owned());
        let guard = timer.clone().drop_guard();
        tokio::spawn(async move {
            timer.run_until_cancelled(tokio::time::sleep(grace)).await?;
            let space = space.upgrade().filter(|space| !timer.is_cancelled() && space.disconnect(&client))?;
            space.registry.upgrade()?.tear_down_if_unclaimed(&space).await;
            Some(())
        });
        guard
    }

    /// Ends the client's claim now, or with its last stream.
    pub(crate) fn release(&self, client: &str) {
        lock(&self.members).all.retain(|id, member| {
            member.is_released |= id == client;
            !member.is_released || !member.streams.is_empty()
        });
    }

    /// Ends the client's claim and its streams. Says whether it had one.
    pub(crate) fn disconnect(&self, client: &str) -> bool {
        let member = lock(&self.members).all.remove(client);
        member.map(|member| member.streams.iter().for_each(|stream| stream.ended.cancel())).is_some()
    }

    pub(crate) fn begin_closing_if_unclaimed(&self) -> bool {
        let mut members = lock(&self.members);
        members.is_closing |= members.all.is_empty();
        members.is_closing
    }

    pub(crate) async fn show(&self, client: &str, session: Option<SessionId>) -> ApiResult<()> {
        let presence = self.with_attached(client, |member| {
            member.presence.get_or_insert_with(|| self.listen(Subscription::Nothing)).clone()
        })?;
        presence
            .command(session.clone().map_or(Command::LeaveSession, |session| Command::OpenSession { session }))
            .await?;
        self.with_attached(client, |member| member.session = session)
    }

    pub(crate) fn line(&self, client: &str) -> ApiResult<Arc<ClientConnection>> {
        self.with_attached(client, |member| member.line.clone())?.ok_or_else(not_attached)
    }

    fn with_attached<T>(&self, client: &str, work: impl FnOnce(&mut Claim) -> T) -> ApiResult<T> {
        let mut members = lock(&self.members);
        members.all.get_mut(client).filter(|member| !member.streams.is_empty()).map(work).ok_or_else(not_attached)
    }
}
