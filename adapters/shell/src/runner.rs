//! Starts a workspace's commands, and ends all that are left when the workspace closes.

use std::mem;

use crush_ports::tool::{CancellationToken, ToolContext, ToolError};
use crush_process::Shell;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::job::{Job, JobSpec};
use crate::output::OutputLog;

/// Owns the tasks that watch over all running commands, in the foreground or not.
pub(crate) struct JobRunner {
    shell: Shell,
    /// Every job's token to stop is a child of this one.
    closing: CancellationToken,
    /// Each job has a task here until the last of its processes has ended.
    watchers: Mutex<JoinSet<()>>,
}

impl JobRunner {
    pub(crate) fn new(shell: Shell) -> Self {
        Self { shell, closing: CancellationToken::new(), watchers: Mutex::default() }
    }

    pub(crate) fn shell(&self) -> &Shell {
        &self.shell
    }

    pub(crate) fn start(&self, spec: JobSpec, context: &ToolContext) -> Result<Job, ToolError> {
        let output = OutputLog::new(spec.has_terminal, context);
        let mut env = context.settings.env.clone();
        if let Some((name, value)) = &context.processes.variable {
            env.set(name, value);
        }
        let (job, watcher) = Job::start(spec, &self.shell, &env, output, self.closing.child_token())
            .map_err(|error| format!("Could not start the shell: {error}."))?;
        if let Some(on_start) = &context.processes.on_start
            && let Some(pid) = job.pid
        {
            on_start(pid);
        }
        let mut watchers = self.watchers.lock();
        // Finished tasks are collected here, so that the set does not grow with every command.
        while watchers.try_join_next().is_some() {}
        watchers.spawn(watcher.run());
        Ok(job)
    }

    /// Stops every job, and waits until its processes are gone.
    pub(crate) async fn shut_down(&self) {
        self.closing.cancel();
        let mut watchers = mem::take(&mut *self.watchers.lock());
        while watchers.join_next().await.is_some() {}
    }
}
