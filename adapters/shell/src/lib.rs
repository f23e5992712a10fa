//! The `bash` tool, its background jobs and its sandbox, and the running of hooks.
//!
//! This crate takes a shell line apart and runs it. It never decides whether the line may run.

mod bash;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod hooks;
mod inspection;
mod job;
mod job_tools;
mod jobs;
mod line;
mod sandbox;
#[cfg(test)]
mod tests;
mod user;

#[cfg(any(test, fuzzing))]
pub use self::fuzz::permissions as fuzz;

use std::sync::Arc;

use crush_ports::jobs::Jobs;
use crush_ports::tool::Tool;
use crush_process::Shell;

pub use self::hooks::ShellHooks;
#[cfg(target_os = "linux")]
pub use self::sandbox::{SANDBOX_ROLE, sandbox_main};

/// The shell tools of one workspace, and the jobs that they share.
pub fn tools(shell: Shell) -> (Vec<Arc<dyn Tool>>, Arc<dyn Jobs>) {
    let jobs = Arc::new(jobs::Jobs::new(shell));
    let tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(bash::Bash(jobs.clone())),
        Arc::new(job_tools::JobTool::Output(jobs.clone())),
        Arc::new(job_tools::JobTool::Kill(jobs.clone())),
    ];
    (tools, jobs)
}
