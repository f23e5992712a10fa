//! An engine that only does what a test tells it to.

use std::ops::Deref;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_ports::agents::Link;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query, SessionEvent};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::agents::FakeAgents;
use super::{samples, wait};
use crate::Exit;
use crate::event_loop::FRAME;

/// A connection that records what it is asked, and delivers only the events that a test sends.
struct FakeConnection {
    events: tokio::sync::Mutex<UnboundedReceiver<Event>>,
    commands: Mutex<Vec<Command>>,
    /// The next command fails with this.
    refusal: Mutex<Option<Failure>>,
    /// The reply to the next command waits until the other end of this is dropped.
    hold: Mutex<Option<oneshot::Receiver<()>>>,
    offers_initialization: bool,
    queries: Mutex<Vec<Query>>,
    /// The answers that a test has given in place of the samples. The latest one for a query counts.
    answers: Mutex<Vec<(Query, Result<Answer, Failure>)>>,
}

impl FakeConnection {
    fn new(events: UnboundedReceiver<Event>, offers_initialization: bool) -> Self {
        Self {
            events: events.into(),
            commands: Mutex::default(),
            refusal: Mutex::default(),
            hold: Mutex::default(),
            offers_initialization,
            queries: Mutex::default(),
            answers: Mutex::default(),
        }
    }
}

#[async_trait]
impl Connection for FakeConnection {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        self.commands.lock().push(command);
        let hold = self.hold.lock().take();
        if let Some(hold) = hold {
            let _ = hold.await;
        }
        self.refusal.lock().take().map_or(Ok(()), Err)
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        self.queries.lock().push(query.clone());
        if let Some((_, answer)) = self.answers.lock().iter().rfind(|(asked, _)| *asked == query) {
            return answer.clone();
        }
        match query {
            Query::Sessions => Ok(samples::sessions()),
            Query::Models => Ok(samples::models()),
            Query::KeylessProviders => Ok(Answer::KeylessProviders(Vec::new())),
            Query::Commands => Ok(samples::commands()),
            Query::Invoke { invocation } => samples::expansion(&invocation).map(Answer::Invoke),
            Query::ImportOffer => Ok(Answer::ImportOffer(Vec::new())),
            Query::InitializationOffer if self.offers_initialization => {
                Ok(Answer::InitializationOffer(Some("AGENTS.md".into())))
            }
            Query::InitializationOffer => Ok(Answer::InitializationOffer(None)),
            Query::InitializationPrompt => Ok(Answer::InitializationPrompt("Study it".into())),
            _ => Err(Failure::new("the test gave no answer")),
        }
    }

    async fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        self.events.lock().await.recv_many(&mut events, usize::MAX).await;
        events
    }
}

/// All that the interface is connected to. It stands for the workspace of the first tab.
pub(super) struct Engine {
    pub first: Workspace,
    pub agents: Arc<FakeAgents>,
    pub interface: JoinHandle<Result<Exit, Failure>>,
}

impl Deref for Engine {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.first
    }
}

/// The engine's side of a [`FakeConnection`].
pub(super) struct Workspace {
    connection: Arc<FakeConnection>,
    pub events: UnboundedSender<Event>,
}

impl Workspace {
    pub(super) fn new(offers_initialization: bool) -> Self {
        let (events, receiver) = unbounded_channel();
        Self { connection: Arc::new(FakeConnection::new(receiver, offers_initialization)), events }
    }

    pub(super) fn link(&self) -> Link {
        Link { connection: self.connection.clone(), is_local: true }
    }

    /// Sends an event, and waits until it has been drawn.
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

    /// Returns the commands sent since the last call.
    pub(super) fn commands(&self) -> Vec<Command> {
        std::mem::take(&mut self.connection.commands.lock())
    }

    /// Returns the queries made since the last call.
    pub(super) fn queries(&self) -> Vec<Query> {
        std::mem::take(&mut self.connection.queries.lock())
    }

    /// Sets the answer that `query` gets from now on.
    pub(super) fn answer(&self, query: Query, answer: Result<Answer, Failure>) {
        self.connection.answers.lock().push((query, answer));
    }

    /// Holds back the reply to the next command until the returned value is dropped.
    pub(super) fn hold_next_reply(&self) -> oneshot::Sender<()> {
        let (sender, receiver) = oneshot::channel();
        *self.connection.hold.lock() = Some(receiver);
        sender
    }

    pub(super) fn refuse_next(&self, failure: Failure) {
        *self.connection.refusal.lock() = Some(failure);
    }
}
