//! Gives each entry of a race a worktree and a workspace.

use std::sync::Arc;

use crush_config::Launch;
use crush_domain::failure::Failure;
use crush_domain::model::Slot;
use crush_domain::permission::Mode;
use crush_engine::{Contestant, EntryWorkspace, RunningRace};
use crush_ports::protocol::{ClientOptions, Connection, Prompt, Subscription};

use super::config;
use super::local::Purpose;
use super::own::OwnWorkspaces;
use super::worktree::{self, WorkingFiles};

/// What all entries of a race are opened with.
#[derive(Clone)]
pub(super) struct Entries {
    pub own: Arc<OwnWorkspaces>,
    /// The launch of the workspace from whose files they start.
    pub launch: Launch,
    pub options: ClientOptions,
}

/// Starts a race. `home` is asked for the models first, so that a misspelt name stops it before anything is paid for.
pub(super) async fn start(
    home: &dyn Connection,
    mut entries: Entries,
    mode: Mode,
    names: &[String],
    prompt: &Prompt,
) -> Result<RunningRace, Failure> {
    let mut models = Vec::new();
    for name in names {
        models.push(home.find_model(Slot::Large, name.clone()).await?);
    }
    entries.options.shared_cost = Some(Arc::default());
    let files = WorkingFiles::of(entries.launch.cwd.clone()).await?;
    let race_name = worktree::random_name();
    let mut contestants = Vec::new();
    for (position, model) in models.into_iter().enumerate() {
        let name = format!("race-{race_name}-{}", position + 1);
        contestants.push(Contestant { model, open: Box::pin(entries.clone().open(files.clone(), name, mode)) });
    }
    Ok(RunningRace::start(contestants, prompt))
}

impl Entries {
    async fn open(self, files: WorkingFiles, name: String, mode: Mode) -> Result<EntryWorkspace, Failure> {
        let (worktree, launch) = files.copy_to(name, &self.launch).await?;
        let folder = launch.cwd.clone();
        let owns_worktree = true;
        let opening = async {
            let config = config::load_from(launch).await?;
            self.own.open(config, mode, Purpose::Command, owns_worktree).await
        };
        match opening.await {
            Ok(workspace) => {
                Ok(EntryWorkspace { connection: workspace.connect(self.options, Subscription::OpenSession), folder })
            }
            Err(failure) => {
                worktree::discard(worktree).await;
                Err(failure)
            }
        }
    }
}
