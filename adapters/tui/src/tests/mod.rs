//! The whole interface, driven through its event loop on a paused clock.

mod commands;
mod composing;
mod desktop;
mod frame;
mod managing;
mod reading;
mod dialogs;
mod drafts;
pub(crate) mod samples;
mod screens;
mod transcript;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use crossterm::event::{Event as TerminalEvent, KeyCode, KeyEvent, KeyModifiers};
use crush_domain::failure::Failure;
use crush_domain::message::Message;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query, SessionEvent, WorkspaceView};
use ratatui::backend::TestBackend;
use ratatui::{Frame, Terminal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use self::desktop::FakeDesktop;
use crate::event_loop::{self, FRAME, Screen};
use crate::input::{Burst, Input, key_event};
use crate::{Exit, Options};

/// Records commands, and makes only the events that a test sends.
struct FakeConnection {
    events: tokio::sync::Mutex<UnboundedReceiver<Event>>,
    commands: Mutex<Vec<Command>>,
    refusal: Mutex<Option<Failure>>,
    offers_initialization: bool,
    queries: Mutex<Vec<Query>>,
    /// Given in place of the samples.
    answers: Mutex<Vec<(Query, Result<Answer, Failure>)>>,
}

#[async_trait]
impl Connection for FakeConnection {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        self.commands.lock().unwrap().push(command);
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
            query => commands::answer(query, self.offers_initialization),
        }
    }

    async fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        self.events.lock().await.recv_many(&mut events, usize::MAX).await;
        events
    }
}

struct FakeScreen {
    terminal: Arc<Mutex<Terminal<TestBackend>>>,
    inputs: UnboundedReceiver<Vec<Input>>,
    written: Arc<Mutex<String>>,
}

impl Screen for FakeScreen {
    fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.lock().unwrap().draw(paint).unwrap();
        Ok(())
    }

    fn write(&mut self, sequences: &str) -> io::Result<()> {
        self.written.lock().unwrap().push_str(sequences);
        Ok(())
    }

    fn release(&mut self) {}

    fn resume(&mut self) -> io::Result<()> {
        Ok(())
    }

    async fn input(&mut self) -> io::Result<Vec<Input>> {
        self.inputs.recv().await.ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

/// The user's side of a [`FakeScreen`].
struct User {
    desktop: FakeDesktop,
    terminal: Arc<Mutex<Terminal<TestBackend>>>,
    inputs: UnboundedSender<Vec<Input>>,
    written: Arc<Mutex<String>>,
}

impl User {
    fn new() -> (Self, FakeScreen) {
        let terminal = Arc::new(Mutex::new(Terminal::new(TestBackend::new(80, 24)).unwrap()));
        let (sender, inputs) = unbounded_channel();
        let (desktop, written) = (FakeDesktop::default(), Arc::default());
(Self { desktop, terminal: Arc::clone(&terminal), inputs: sender, written: Arc::clone(&written) }, FakeScreen { terminal, inputs, written })
    }

    /// The escape sequences since the last call.
    fn written(&self) -> String {
        std::mem::take(&mut self.written.lock().unwrap())
    }

    async fn give(&self, inputs: Vec<Input>) {
        self.inputs.send(inputs).unwrap();
        wait(1).await;
    }

    async fn burst_of(&self, events: impl IntoIterator<Item = TerminalEvent>) {
        let mut burst = Burst::default();
        events.into_iter().for_each(|event| burst.push(event));
        self.give(burst.finish()).await;
    }

    /// Sends all of `keys` at once, as an unmarked paste or a script does.
    async fn burst(&self, keys: &str) {
        self.burst_of(keys.chars().map(|c| TerminalEvent::Key(key_event(c)))).await;
    }

    /// Presses the keys one by one. `\r` is Enter.
    async fn keys(&self, keys: &str) {
        for c in keys.chars() {
            self.burst(&c.to_string()).await;
        }
    }

    async fn press_with(&self, modifiers: KeyModifiers, code: KeyCode) {
        self.burst_of([TerminalEvent::Key(KeyEvent::new(code, modifiers))]).await;
    }

    async fn press(&self, code: KeyCode) {
        self.press_with(KeyModifiers::NONE, code).await;
    }

    async fn ctrl(&self, c: char) {
        self.press_with(KeyModifiers::CONTROL, KeyCode::Char(c)).await;
    }

    async fn paste(&self, text: &str) {
        self.burst_of([TerminalEvent::Paste(text.to_owned())]).await;
    }

    async fn resize(&self, width: u16, height: u16) {
        self.terminal.lock().unwrap().backend_mut().resize(width, height);
        self.give(Vec::new()).await;
    }

    fn frames(&self) -> usize {
        self.terminal.lock().unwrap().get_frame().count()
    }

    fn screen(&self) -> String {
        let terminal = self.terminal.lock().unwrap();
        let buffer = terminal.backend().buffer();
        let rows = buffer.content.chunks(usize::from(buffer.area.width).max(1));
        let text = |row: &[ratatui::buffer::Cell]| row.iter().map(|cell| cell.symbol()).collect::<String>();
        rows.map(|row| format!("{}\n", text(row).trim_end())).collect()
    }

    #[track_caller]
    fn sees(&self, text: &str) {
        assert!(self.screen().contains(text), "no {text:?} in:\n{}", self.screen());
    }

    #[track_caller]
    fn does_not_see(&self, text: &str) {
        assert!(!self.screen().contains(text), "{text:?} in:\n{}", self.screen());
    }
}

/// The engine's side of a [`FakeConnection`].
struct Engine {
    connection: Arc<FakeConnection>,
    events: UnboundedSender<Event>,
    interface: JoinHandle<Result<Exit, Failure>>,
}

impl Engine {
    async fn send(&self, event: Event) {
        self.events.send(event).unwrap();
        wait(FRAME.as_millis() as u64 + 2).await;
    }

    /// Sends an event of the sample session.
    async fn tell(&self, event: SessionEvent) {
        self.send(Event::Session { session: samples::session().id, event }).await;
    }

    async fn say(&self, message: Message) {
        self.tell(SessionEvent::Message(message.into())).await;
    }

    /// The commands since the last call.
    fn commands(&self) -> Vec<Command> {
        std::mem::take(&mut self.connection.commands.lock().unwrap())
    }

    /// The queries since the last call.
    fn queries(&self) -> Vec<Query> {
        std::mem::take(&mut self.connection.queries.lock().unwrap())
    }

    fn answer(&self, query: Query, answer: Result<Answer, Failure>) {
        self.connection.answers.lock().unwrap().push((query, answer));
    }

    fn refuse_next(&self, failure: Failure) {
        *self.connection.refusal.lock().unwrap() = Some(failure);
    }
}

fn options() -> Options {
    Options { home: Some("/home/me".into()), ..Options::default() }
}

async fn start_with(options: Options, workspace: WorkspaceView) -> (User, Engine) {
    launch(options, workspace, false).await
}

async fn launch(options: Options, workspace: WorkspaceView, offers_initialization: bool) -> (User, Engine) {
    launch_on(FakeDesktop::default(), options, workspace, offers_initialization).await
}

async fn launch_on(desktop: FakeDesktop, options: Options, workspace: WorkspaceView, offers_initialization: bool) -> (User, Engine) {
    let ((mut user, mut screen), (events, receiver)) = (User::new(), unbounded_channel());
    let ports = desktop.ports();
    user.desktop = desktop;
    let connection = FakeConnection {
        events: receiver.into(),
        commands: Mutex::default(),
        refusal: Mutex::default(),
        offers_initialization,
queries: Mutex::default(), answers: Mutex::default(),
    };
    let connection = Arc::new(connection);
    let link = Arc::clone(&connection);
    let interface = tokio::spawn(async move { event_loop::run(&mut screen, link.as_ref(), ports, &options).await });
    let engine = Engine { connection, events, interface };
    engine.send(Event::Workspace(workspace)).await;
    (user, engine)
}

async fn landing() -> (User, Engine) {
    start_with(options(), samples::workspace()).await
}

async fn chat(messages: Vec<Message>) -> (User, Engine) {
    let (user, engine) = landing().await;
    engine.send(samples::opened(messages)).await;
    (user, engine)
}

async fn busy_chat() -> (User, Engine) {
    let (user, engine) = chat(vec![samples::prompt("p", "Fix the bug")]).await;
    engine.tell(SessionEvent::TurnStarted).await;
    (user, engine)
}

async fn wait(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}
