//! The port for agents, which only does what a test tells it to.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use crush_domain::agents::Agent;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_ports::agents::{Agents, Link, Race, RaceView, Target};
use crush_ports::protocol::{Command, Connection, Event, Prompt, WorkspaceView};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::engine::Workspace;
use super::{samples, wait};

#[derive(Default)]
pub(super) struct FakeAgents {
    /// What [`Agents::list`] returns.
    pub listed: Mutex<Vec<Agent>>,
    /// The next connection fails with this.
    pub refusal: Mutex<Option<Failure>>,
    pub race: Arc<FakeRace>,
    pub is_in_background: AtomicBool,
    connected: Mutex<VecDeque<(Target, Workspace)>>,
}

impl FakeAgents {
    /// Returns the oldest connection that the test has not taken yet, with what it was made for.
    #[track_caller]
    pub(super) fn take_connection(&self) -> (Target, Workspace) {
        self.connected.lock().pop_front().expect("the interface has made no connection")
    }
}

#[async_trait]
impl Agents for FakeAgents {
    async fn list(&self) -> Vec<Agent> {
        self.listed.lock().clone()
    }

    async fn connect(&self, target: Target, mode: Mode) -> Result<Link, Failure> {
        if let Some(failure) = self.refusal.lock().take() {
            return Err(failure);
        }
        let offers_initialization = false;
        let workspace = Workspace::new(offers_initialization);
        workspace.events.send(Event::Workspace(WorkspaceView { mode, ..samples::workspace() })).unwrap();
        let link = workspace.link();
        self.connected.lock().push_back((target, workspace));
        Ok(link)
    }

    async fn disconnect(&self, _: Arc<dyn Connection>) {}

    async fn start_race(&self, models: Vec<String>, prompt: Prompt, _: Mode) -> Result<Arc<dyn Race>, Failure> {
        *self.race.started_with.lock() = Some((models, prompt));
        Ok(self.race.clone())
    }

    async fn send_to_background(&self) -> Result<(), Failure> {
        self.is_in_background.store(true, Ordering::Relaxed);
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct FakeRace {
    pub started_with: Mutex<Option<(Vec<String>, Prompt)>>,
    pub commands: Mutex<Vec<(usize, Command)>>,
    pub is_stopped: AtomicBool,
    view: Mutex<Option<RaceView>>,
    changed: Notify,
}

impl FakeRace {
    /// Sends a view, and waits until it has been drawn.
    pub(super) async fn show(&self, view: RaceView) {
        *self.view.lock() = Some(view);
        self.changed.notify_one();
        wait(100).await;
    }
}

#[async_trait]
impl Race for FakeRace {
    async fn next_view(&self) -> RaceView {
        self.changed.notified().await;
        self.view.lock().clone().unwrap()
    }

    async fn command(&self, entry: usize, command: Command) -> Result<(), Failure> {
        self.commands.lock().push((entry, command));
        Ok(())
    }

    fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}
