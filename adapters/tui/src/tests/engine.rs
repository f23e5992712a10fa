//! An engine that only does what a test tells it to.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query, SessionEvent};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{commands, samples, wait};
use crate::Exit;
use crate::event_loop::FRAME;

/// Records commands, and makes only the events that a test sends.
pub(super) struct FakeConnection {
    pub events: tokio::sync::Mutex<UnboundedReceiver<Event>>,
    pub commands: Mutex<Vec<Command>>,
    pub refusal: Mutex<Option<Failure>>,
    /// The reply to the next command waits until the other end of this is dropped.
    pub hold: Mutex<Option<oneshot::Receiver<()>>>,
    pub offers_initialization: bool,
    pub queries: Mutex<Vec<Query>>,
    /// Given in place of the samples.
    pub answers: Mutex<Vec<(Query, Result<Answer, Failure>)>>,
}

#[async_trait]
impl Connection for FakeConnection {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        self.commands.lock().unwrap().push(command);
        let hold = self.hold.lock().unwrap().take();
        if let Some(hold) = hold {
            let _ = hold.await;
        }
        self.refusal.lock().unwrap().take().map_or(Ok(()), Err)
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        self.queries.lock().unwrap().push(query.clone());
        if let Some((_, answer)) = self.answers.lock().unwrap().iter().rfind(|(asked, _)| *asked == query) {
            return answer.clone();
        }
        match query {
            Query::Sessions => Ok(samples::sessions()),
            Query::Models => Ok(samples::models()),
            Query::KeylessProviders => Ok(Answer::KeylessProviders(Vec::new())),
            query => commands::answer(query, self.offers_initialization),
        }
    }

    async fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        self.events.lock().await.recv_many(&mut events, usize::MAX).await;
        events
    }
}

/// The engine's side of a [`FakeConnection`].
pub(super) struct Engine {
    pub connection: Arc<FakeConnection>,
    pub events: UnboundedSender<Event>,
    pub interface: JoinHandle<Result<Exit, Failure>>,
}

impl Engine {
    pub(super) async fn send(&self, event: Event) {
        self.events.send(event).unwrap();
        wait(FRAME.as_millis() as u64 + 2).await;
    }

    /// Sends an event of the sample session.
    pub(super) async fn tell(&self, event: SessionEvent) {
        self.send(Event::Session { session: samples::session().id, event }).await;
    }

    pub(super) async fn say(&self, message: Message) {
        self.tell(SessionEvent::Message(message.into())).await;
    }

    /// The commands since the last call.
    pub(super) fn commands(&self) -> Vec<Command> {
        std::mem::take(&mut self.connection.commands.lock().unwrap())
    }

    /// The queries since the last call.
    pub(super) fn queries(&self) -> Vec<Query> {
        std::mem::take(&mut self.connection.queries.lock().unwrap())
    }

    pub(super) fn answer(&self, query: Query, answer: Result<Answer, Failure>) {
        self.connection.answers.lock().unwrap().push((query, answer));
    }

    /// Holds back the reply to the next command until the returned value is dropped.
    pub(super) fn hold_next_reply(&self) -> oneshot::Sender<()> {
        let (sender, receiver) = oneshot::channel();
        *self.connection.hold.lock().unwrap() = Some(receiver);
        sender
    }

    pub(super) fn refuse_next(&self, failure: Failure) {
        *self.connection.refusal.lock().unwrap() = Some(failure);
    }
}
