//! Publishes a workspace's turns as agents, and reads what all processes have published.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::agents::{Agent, Location};
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::session::message::Message;
use crush_ports::agents::AgentRecords;
use crush_ports::clock::Clock;
use crush_store::AgentFiles;
use futures_util::future::BoxFuture;
use tokio::task::spawn_blocking;

use super::config;
use crate::args::GlobalArgs;
use crate::platform::SystemClock;

/// Says where other processes can reach a workspace. It may first have to start listening.
pub(super) type Locator = Arc<dyn Fn() -> BoxFuture<'static, Option<Location>> + Send + Sync>;

/// The locator of a workspace whose location is known from the start, or that has none.
pub(super) fn fixed_locator(location: Option<Location>) -> Locator {
    Arc::new(move || Box::pin(std::future::ready(location.clone())))
}

/// The records of the user's agents.
pub(crate) fn files() -> Result<AgentFiles, Failure> {
    let (_, dirs) = config::user_environment()?;
    Ok(AgentFiles::new(&dirs.data))
}

pub(crate) fn read_all(files: &AgentFiles) -> Vec<Agent> {
    files.read_all(SystemClock.now())
}

/// The flags with which an agent's session is found from any folder.
pub(crate) async fn flags_for(agent: &Agent, own_flags: &GlobalArgs) -> GlobalArgs {
    let mut global = GlobalArgs { cwd: Some(agent.project()), data_dir: None, ..own_flags.clone() };
    // A config that cannot be loaded is reported when the workspace is opened.
    if config::load(&global).await.is_ok_and(|config| config.settings().data_dir != agent.data_dir) {
        global.data_dir = Some(agent.data_dir.clone());
    }
    global
}

/// Implements the `AgentRecords` port for one workspace.
pub(super) struct PublishedAgents {
    pub files: Arc<AgentFiles>,
    pub locator: Locator,
}

#[async_trait]
impl AgentRecords for PublishedAgents {
    async fn publish(&self, mut agent: Agent, messages: Vec<Arc<Message>>) -> Result<(), Failure> {
        if agent.outcome.is_none() {
            agent.location = (self.locator)().await;
        }
        let files = self.files.clone();
        let written = spawn_blocking(move || files.write(&agent, &messages)).await;
        written.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
            Failure::new(format!("cannot keep a record of the turn: {error}"))
                .hint("check the permissions and free space of the state folder, which `crush dirs` names")
        })
    }

    async fn mark_seen(&self, session: &SessionId) {
        let files = self.files.clone();
        let session = session.clone();
        // The task can only fail by a panic, which has been logged.
        let _ = spawn_blocking(move || files.mark_seen(&session)).await;
    }

    /// It is called after every turn and usually finds no file, which takes less time than a thread would.
    async fn remove(&self, session: &SessionId) {
        self.files.remove(session);
    }
}
