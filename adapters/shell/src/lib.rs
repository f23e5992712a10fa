//! The `bash` tool, its background jobs and its sandbox, and the running of hooks.
//!
//! This crate takes a shell line apart and runs it. It never decides whether the line may run.

mod background;
mod bash;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod hook_files;
mod hooks;
mod inspection;
mod job;
mod job_kill;
mod job_output;
mod line;
mod output;
mod report;
mod runner;
mod sandbox;
mod terminal;
#[cfg(test)]
mod tests;
mod typing;
mod user;
mod wait;

#[cfg(any(test, fuzzing))]
pub use self::fuzz::permissions as fuzz;

use std::sync::Arc;

use crush_ports::jobs::Jobs;
use crush_ports::tool::Tool;
use crush_process::Shell;

use self::background::BackgroundJobs;
pub use self::hook_files::DiskHookFiles;
pub use self::hooks::ShellHooks;
pub use self::output::OutputFiles;
use self::runner::JobRunner;
use self::sandbox::SandboxCache;
#[cfg(target_os = "linux")]
pub use self::sandbox::{SANDBOX_ROLE, sandbox_main};
use self::wait::Waits;

/// Builds the shell tools of one workspace, and the port through which the user sees the same jobs.
pub fn tools(shell: Shell) -> (Vec<Arc<dyn Tool>>, Arc<dyn Jobs>) {
    let sandboxes = Arc::new(SandboxCache::new(shell.clone()));
    let runner = Arc::new(JobRunner::new(shell));
    let background = Arc::new(BackgroundJobs::default());
    let waits = Arc::new(Waits::default());
    let tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(bash::Bash::new(sandboxes.clone(), runner.clone(), background.clone(), waits.clone())),
        Arc::new(job_output::JobOutput::new(background.clone(), waits.clone())),
        Arc::new(job_kill::JobKill::new(background.clone())),
    ];
    (tools, Arc::new(user::UserJobs::new(sandboxes, runner, background, waits)))
}
