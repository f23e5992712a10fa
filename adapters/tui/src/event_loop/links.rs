//! The tabs' connections. Each has a queue of requests, and their events are merged into one stream.

use std::collections::VecDeque;
use std::future::{pending, poll_fn, ready};
use std::sync::Arc;
use std::task::Poll;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_ports::agents::Link;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query};
use futures_util::future::{BoxFuture, Shared};
use futures_util::stream::{self, AbortHandle, BoxStream, SelectAll};
use futures_util::{FutureExt, StreamExt};

use crate::effect::{EffectResult, TabId};

/// An effect as a future. It does nothing until it is first polled.
pub(super) type Task<'a> = BoxFuture<'a, EffectResult>;

/// A connection that may still be being made. Its requests wait until it is.
#[derive(Clone)]
pub(super) struct PendingLink(Shared<BoxFuture<'static, Result<Link, Failure>>>);

impl PendingLink {
    pub(super) fn new(connect: impl Future<Output = Result<Link, Failure>> + Send + 'static) -> Self {
        Self(connect.boxed().shared())
    }

    pub(super) fn ready(link: Link) -> Self {
        Self::new(ready(Ok(link)))
    }

    pub(super) async fn link(&self) -> Result<Link, Failure> {
        self.0.clone().await
    }
}

#[async_trait]
impl Connection for PendingLink {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        self.link().await?.connection.command(command).await
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        self.link().await?.connection.query(query).await
    }

    /// A connection that could not be made has no events. Its failure is reported by the effect that asked for it.
    async fn events(&self) -> Vec<Event> {
        match self.link().await {
            Ok(link) => link.connection.events().await,
            Err(_) => pending().await,
        }
    }
}

/// The events of all tabs. A batch that is empty says that the tab's workspace has closed.
pub(super) type Events = SelectAll<BoxStream<'static, (TabId, Vec<Event>)>>;

#[derive(Default)]
pub(super) struct Links<'a>(Vec<TabLink<'a>>);

struct TabLink<'a> {
    tab: TabId,
    connection: Arc<PendingLink>,
    /// The requests that must keep their order. Only the first is polled, so only it is in flight.
    requests: VecDeque<Task<'a>>,
    stop_events: AbortHandle,
}

impl<'a> Links<'a> {
    /// Gives a tab a connection, and adds its events to `events`.
    pub(super) fn add(&mut self, tab: TabId, connection: PendingLink, events: &mut Events) {
        let connection = Arc::new(connection);
        let batches = stream::unfold(Some(connection.clone()), move |connection| async move {
            let connection = connection?;
            let batch = connection.events().await;
            let next = if batch.is_empty() { None } else { Some(connection) };
            Some(((tab, batch), next))
        });
        let (batches, stop_events) = stream::abortable(batches);
        events.push(batches.boxed());
        self.0.push(TabLink { tab, connection, requests: VecDeque::new(), stop_events });
    }

    /// Takes a tab's connection away, and returns it. The tab's waiting requests are dropped.
    pub(super) fn remove(&mut self, tab: TabId) -> Option<Arc<PendingLink>> {
        let link = self.0.remove(self.0.iter().position(|link| link.tab == tab)?);
        link.stop_events.abort();
        Some(link.connection)
    }

    pub(super) fn connection(&self, tab: TabId) -> Option<Arc<PendingLink>> {
        self.0.iter().find(|link| link.tab == tab).map(|link| link.connection.clone())
    }

    pub(super) fn enqueue(&mut self, tab: TabId, request: Task<'a>) {
        if let Some(link) = self.0.iter_mut().find(|link| link.tab == tab) {
            link.requests.push_back(request);
        }
    }

    /// Waits until the first request of any tab has been answered. Dropping the future loses nothing.
    pub(super) async fn next_reply(&mut self) -> (TabId, EffectResult) {
        poll_fn(|context| {
            for link in &mut self.0 {
                let Some(request) = link.requests.front_mut() else { continue };
                if let Poll::Ready(result) = request.poll_unpin(context) {
                    link.requests.pop_front();
                    return Poll::Ready((link.tab, result));
                }
            }
            Poll::Pending
        })
        .await
    }
}
