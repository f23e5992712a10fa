//! Builds every adapter that the engine needs, for a workspace or for a sub-agent's worktree.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_config::{Config, Launch};
use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::{self, SandboxStatus};
use crush_engine::{OpenWorktree, Services, WorktreeOpener};
use crush_git::{GitStatusReader, Setup, Worktree, WorktreeSessions, off_thread};
use crush_llm::HttpModels;
use crush_ports::store::SessionStore;
use crush_store::{AgentFiles, MemoryStore};

use super::agents::{Locator, PublishedAgents, fixed_locator};
use super::config::{self, embedded_shell};
use super::storage;
use super::worktree::{self, WorkingFiles};
use crate::platform::SystemClock;

/// Picks an adapter for each of the engine's ports. It fails if the settings ask for a sandbox that cannot be had.
pub(super) fn build(
    config: &Config,
    store: Arc<dyn SessionStore>,
    git: Arc<GitStatusReader>,
    locator: Locator,
) -> Result<Services, Failure> {
    let settings = &*config.settings();
    let (shell_tools, jobs) = crush_shell::tools(embedded_shell());
    if let SandboxStatus::Unavailable(reason) = jobs.sandbox(settings) {
        return Err(sandbox::unavailable(&reason));
    }
    let code = Arc::new(crush_lsp::Lsp::new(config.server_setup()));
    let file_tools = crush_tools::all(std::env::current_exe().ok());
    let tools = [file_tools, crush_tools::code_tools(code.clone()), crush_web::tools(), shell_tools].concat();
    Ok(Services {
        extensions: config.extensions(),
        mcp: Arc::new(crush_mcp::Mcp::new(config.server_setup())),
        code,
        hooks: Arc::new(crush_shell::ShellHooks::new(embedded_shell())),
        hook_client: Arc::new(crush_web::HttpHooks::default()),
        hook_files: Arc::new(crush_shell::DiskHookFiles::new(config.dirs().data.join("hook-files"))),
        jobs,
        outputs: storage::saved_output(config),
        files: Arc::new(crush_tools::DiskFiles),
        settings: config.settings_store(),
        credentials: config.credential_store(),
        trust: config.trust_store(),
        context_files: config.context_files(),
        catalog: config.model_catalog(),
        store,
        checkpoints: storage::checkpoints(config),
        recall: Arc::new(storage::recall_index(config)),
        models: Arc::new(HttpModels::default()),
        tools,
        clock: Arc::new(SystemClock),
        git,
        worktrees: Arc::new(WorktreeSessions::new(&settings.cwd)),
        worktree_opener: Arc::new(SubagentWorktrees { launch: config.launch().clone() }),
        agent_records: Arc::new(PublishedAgents { files: Arc::new(AgentFiles::new(&config.dirs().data)), locator }),
    })
}

/// Makes the worktrees of the sub-agents of the workspace that was opened with `launch`.
struct SubagentWorktrees {
    launch: Launch,
}

struct SubagentWorktree {
    worktree: Arc<Worktree>,
    setup: Option<Setup>,
    has_setup_command: bool,
}

#[async_trait]
impl WorktreeOpener for SubagentWorktrees {
    async fn open(&self) -> Result<(Services, Box<dyn OpenWorktree>), Failure> {
        let files = WorkingFiles::of(self.launch.cwd.clone()).await?;
        let (worktree, launch) = files.copy_to(format!("agent-{}", worktree::random_name()), &self.launch).await?;
        let mut opened =
            Box::new(SubagentWorktree { worktree: Arc::new(worktree), setup: None, has_setup_command: false });
        match opened.build_services(launch).await {
            Ok(services) => Ok((services, opened)),
            Err(failure) => {
                opened.close().await;
                Err(failure)
            }
        }
    }
}

impl SubagentWorktree {
    async fn build_services(&mut self, launch: Launch) -> Result<Services, Failure> {
        let worktree = self.worktree.clone();
        self.setup = off_thread(move || worktree.begin_setup()).await?;
        let config = config::load_from(launch).await?;
        self.has_setup_command = config.settings().worktree_setup.is_some();
        // The engine replaces the store with the parent's, and publishes only the parent's turn.
        build(&config, Arc::new(MemoryStore::new()), Arc::default(), fixed_locator(None))
    }
}

#[async_trait]
impl OpenWorktree for SubagentWorktree {
    async fn finish_setup(&self) -> Result<(), Failure> {
        let Some(setup) = self.setup else { return Ok(()) };
        let worktree = self.worktree.clone();
        let has_run_command = self.has_setup_command;
        off_thread(move || worktree.finish_setup(setup, has_run_command)).await
    }

    async fn close(self: Box<Self>) -> Option<PathBuf> {
        Some(off_thread(move || Ok(self.worktree.close())).await.ok()??.path)
    }
}
