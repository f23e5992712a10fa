//! The whole interface, driven through its event loop on a paused clock.

mod appearance;
mod attaching;
mod attention;
mod cancelling;
mod commands;
mod desktop;
mod dialogs;
mod drafts;
mod engine;
mod jobs;
mod keys;
mod models;
mod panes;
mod questions;
mod reading;
pub(crate) mod samples;
mod screens;
mod sessions;
mod transcript;
mod user;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossterm::event::{KeyCode, KeyModifiers};
use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_domain::settings::preferences::Preferences;
use crush_ports::protocol::{Answer, Command, Event, Expansion, Query, SessionEvent, WorkspaceView};
use tokio::sync::mpsc::unbounded_channel;

use self::desktop::FakeDesktop;
use self::engine::{Engine, FakeConnection};
use self::user::User;
use crate::input::Input;
use crate::{Exit, Options, event_loop};

fn options() -> Options {
    Options { home: Some("/home/me".into()), ..Options::default() }
}

async fn start_with(options: Options, workspace: WorkspaceView) -> (User, Engine) {
    launch(options, workspace, false).await
}

async fn launch(options: Options, workspace: WorkspaceView, offers_initialization: bool) -> (User, Engine) {
    launch_on(FakeDesktop::default(), options, workspace, offers_initialization).await
}

async fn launch_on(
    desktop: FakeDesktop,
    options: Options,
    workspace: WorkspaceView,
    offers_initialization: bool,
) -> (User, Engine) {
    let ((mut user, mut screen), (events, receiver)) = (User::new(), unbounded_channel());
    let ports = desktop.ports();
    user.desktop = desktop;
    let connection = FakeConnection {
        events: receiver.into(),
        commands: Mutex::default(),
        refusal: Mutex::default(),
        hold: Mutex::default(),
        offers_initialization,
        queries: Mutex::default(),
        answers: Mutex::default(),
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

async fn preferring(preferences: Preferences) -> (User, Engine) {
    start_with(options(), WorkspaceView { preferences, ..samples::workspace() }).await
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
