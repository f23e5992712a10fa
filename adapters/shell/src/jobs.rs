//! The commands that a workspace has running.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crush_domain::session::SessionId;
use crush_ports::tool::{CancellationToken, ToolContext, ToolError};
use crush_process::Shell;
use tokio::task::JoinSet;

use crate::job::{Job, JobSpec};
use crate::sandbox::SandboxCache;

const MAX_JOBS: usize = 50;
const MAX_OUTPUT_BYTES: usize = 30_000;
/// Room for the notes and the exit code that go with a command's output.
const FRAME_BYTES: usize = 500;

#[derive(Debug, Default)]
pub(crate) struct Jobs {
    pub shell: Shell,
    pub sandboxes: SandboxCache,
    closing: CancellationToken,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    watchers: JoinSet<()>,
    background: BTreeMap<u32, Job>,
    last_id: u32,
    /// The jobs that nobody asked to run in the background, until the model has been told of their end.
    slow: BTreeMap<u32, SessionId>,
}

impl Jobs {
    pub(crate) fn new(shell: Shell) -> Self {
        Self { shell, ..Self::default() }
    }

    pub(crate) fn start(&self, spec: JobSpec, context: &ToolContext) -> Result<Job, ToolError> {
        let max_bytes = MAX_OUTPUT_BYTES.min(context.max_output_bytes.saturating_sub(FRAME_BYTES));
        let mut env = context.settings.env.clone();
        if let Some((name, value)) = &context.processes.variable {
            env.set(name, value);
        }
        let (job, watcher) = Job::start(spec, &self.shell, &env, max_bytes, self.closing.child_token())
            .map_err(|error| format!("Could not start the shell: {error}."))?;
        if let Some((on_start, process)) = context.processes.on_start.as_ref().zip(job.process) {
            on_start(process);
        }
        let mut state = self.state();
        while state.watchers.try_join_next().is_some() {}
        state.watchers.spawn(watcher);
        Ok(job)
    }

    /// Gives a job an id, making room by forgetting the oldest that has ended.
    pub(crate) fn keep(&self, job: Job) -> Result<String, ToolError> {
        let mut state = self.state();
        if state.background.len() >= MAX_JOBS {
            let ended = state.background.iter().find(|(_, job)| job.exit_code().is_some()).map(|(&id, _)| id);
            let full = || format!("Stopped, because {MAX_JOBS} background jobs are running. End one with job_kill.");
            state.background.remove(&ended.ok_or_else(full)?);
        }
        state.last_id += 1;
        let id = state.last_id;
        state.background.insert(id, job);
        Ok(format!("{id:03X}"))
    }

    pub(crate) fn get(&self, id: &str) -> Result<Job, ToolError> {
        let state = self.state();
        number(id).and_then(|id| state.background.get(&id)).cloned().ok_or_else(|| {
            let known: Vec<_> = state.background.keys().map(|id| format!("{id:03X}")).collect();
            format!("There is no job {id}. Jobs end when Crush exits. Current jobs: [{}]", known.join(", ")).into()
        })
    }

    pub(crate) fn background(&self) -> Vec<(String, Job)> {
        self.state().background.iter().map(|(id, job)| (format!("{id:03X}"), job.clone())).collect()
    }

    pub(crate) fn mark_slow(&self, id: &str, session: &SessionId) {
        if let Some(id) = number(id) {
            self.state().slow.insert(id, session.clone());
        }
    }

    pub(crate) fn mark_reported(&self, id: &str) {
        if let Some(id) = number(id) {
            self.state().slow.remove(&id);
        }
    }

    pub(crate) fn has_slow(&self, session: &SessionId) -> bool {
        self.state().slow.values().any(|owner| owner == session)
    }

    pub(crate) fn take_slow(&self, session: &SessionId) -> Vec<Job> {
        let State { slow, background, .. } = &mut *self.state();
        let taken = slow.extract_if(.., |_, owner| owner == session);
        taken.filter_map(|(id, _)| background.get(&id).cloned()).collect()
    }

    pub(crate) fn forget(&self, id: &str) {
        self.mark_reported(id);
        number(id).and_then(|id| self.state().background.remove(&id));
    }

    pub(crate) async fn shut_down(&self) {
        self.closing.cancel();
        let mut watchers = std::mem::take(&mut self.state().watchers);
        while watchers.join_next().await.is_some() {}
        self.state().background.clear();
        self.sandboxes.close();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn number(id: &str) -> Option<u32> {
    u32::from_str_radix(id.trim(), 16).ok()
}
