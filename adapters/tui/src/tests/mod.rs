//! Tests of the whole interface, driven through its event loop on a paused clock. A test plays both the [`User`], who
//! types and looks at the screen, and the [`Engine`], which sends events and records commands.

mod agents;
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
mod planning;
mod questions;
mod racing;
mod reading;
mod rewinding;
pub(crate) mod samples;
mod screens;
mod sessions;
mod transcript;
mod user;

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{KeyCode, KeyModifiers};
use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_domain::settings::preferences::Preferences;
use crush_ports::protocol::{Answer, Command, Event, Query, SessionEvent, WorkspaceView};

use self::agents::FakeAgents;
use self::desktop::FakeDesktop;
use self::engine::{Engine, Workspace};
use self::user::User;
use crate::input::Input;
use crate::{Exit, Options, event_loop};

fn options() -> Options {
    Options { home: Some("/home/me".into()), ..Options::default() }
}

/// What a test starts the interface with.
struct Setup {
    options: Options,
    workspace: WorkspaceView,
    desktop: FakeDesktop,
    offers_initialization: bool,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            options: options(),
            workspace: samples::workspace(),
            desktop: FakeDesktop::default(),
            offers_initialization: false,
        }
    }
}

impl Setup {
    /// Runs the event loop as a task, and returns once it has drawn the workspace.
    async fn start(self) -> (User, Engine) {
        let Self { options, workspace, desktop, offers_initialization } = self;
        let (mut user, mut screen) = User::new();
        let ports = desktop.ports();
        user.desktop = desktop;
        let first = Workspace::new(offers_initialization);
        let agents = Arc::new(FakeAgents::default());
        let interface = tokio::spawn({
            let link = first.link();
            let agents = Arc::clone(&agents);
            async move { event_loop::run(&mut screen, link, agents, ports, &options).await }
        });
        let engine = Engine { first, agents, interface };
        engine.send(Event::Workspace(workspace)).await;
        (user, engine)
    }
}

async fn start_with(options: Options, workspace: WorkspaceView) -> (User, Engine) {
    Setup { options, workspace, ..Setup::default() }.start().await
}

async fn start_on(desktop: FakeDesktop) -> (User, Engine) {
    Setup { desktop, ..Setup::default() }.start().await
}

/// Starts in a project that the engine offers to initialise.
async fn start_in_new_project(options: Options) -> (User, Engine) {
    Setup { options, offers_initialization: true, ..Setup::default() }.start().await
}

/// Starts without a session.
async fn landing() -> (User, Engine) {
    Setup::default().start().await
}

async fn with_preferences(preferences: Preferences) -> (User, Engine) {
    start_with(options(), WorkspaceView { preferences, ..samples::workspace() }).await
}

/// Starts with the sample session open.
async fn chat(messages: Vec<Message>) -> (User, Engine) {
    let (user, engine) = landing().await;
    engine.send(samples::opened(messages)).await;
    (user, engine)
}

/// Starts with the sample session open and a turn running in it.
async fn busy_chat() -> (User, Engine) {
    let (user, engine) = chat(vec![samples::prompt("p", "Fix the bug")]).await;
    engine.tell(SessionEvent::TurnStarted).await;
    (user, engine)
}

/// Moves the paused clock on, which lets the interface do everything that is due by then.
async fn wait(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}
