//! The table of background jobs: commands that outlived their `bash` call, and that the model knows by an id.
//!
//! A job is *slow* if the model did not ask for it to run in the background, and it went there only by taking too
//! long. The end of a turn may wait for such a job, since the model may be counting on its result.

use std::collections::BTreeMap;

use crush_domain::session::SessionId;
use crush_ports::tool::{ToolContext, ToolError};
use parking_lot::Mutex;

use crate::job::Job;

#[derive(Default)]
pub(crate) struct BackgroundJobs {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    jobs: BTreeMap<u32, ListedJob>,
    last_id: u32,
}

/// A job, with what the table knows about it.
#[derive(Clone)]
pub(crate) struct ListedJob {
    pub id: String,
    pub job: Job,
    pub is_slow: bool,
    pub was_stopped_by_user: bool,
    /// The session whose model is to be told of the job's end. This is `None` once it has been told.
    awaited_by: Option<SessionId>,
}

impl BackgroundJobs {
    /// Adds a job of the context's session and returns its id. If the table is full, a job that has ended makes room.
    pub(crate) fn add(&self, job: Job, context: &ToolContext, is_slow: bool) -> Result<String, ToolError> {
        let session = &context.session;
        let max_jobs = context.settings.max_background_jobs;
        let mut state = self.state.lock();
        if state.jobs.len() >= max_jobs {
            let ended = state.jobs.iter().filter(|(_, listed)| listed.job.exit_code().is_some());
            // The oldest goes first, but one whose end is still to be reported goes last.
            let Some((&oldest, _)) = ended.min_by_key(|(_, listed)| listed.awaited_by.is_some()) else {
                let message =
                    format!("Stopped, because {max_jobs} background jobs are running. End one with job_kill.");
                return Err(message.into());
            };
            state.jobs.remove(&oldest);
        }
        state.last_id += 1;
        let number = state.last_id;
        let id = format_id(number);
        let awaited_by = Some(session.clone());
        state.jobs.insert(number, ListedJob { id: id.clone(), job, is_slow, was_stopped_by_user: false, awaited_by });
        Ok(id)
    }

    pub(crate) fn get(&self, id: &str) -> Result<Job, ToolError> {
        let mut state = self.state.lock();
        if let Some(listed) = state.find(id) {
            return Ok(listed.job.clone());
        }
        let known: Vec<_> = state.jobs.keys().map(|&id| format_id(id)).collect();
        Err(format!("There is no job {id}. Jobs end when Crush exits. Current jobs: [{}]", known.join(", ")).into())
    }

    /// Returns the jobs, oldest first.
    pub(crate) fn list(&self) -> Vec<ListedJob> {
        self.state.lock().jobs.values().cloned().collect()
    }

    /// Returns the session's jobs whose end its model has not been told of, whether or not they have ended.
    pub(crate) fn unreported(&self, session: &SessionId) -> Vec<ListedJob> {
        self.state.lock().jobs.values().filter(|listed| listed.awaited_by.as_ref() == Some(session)).cloned().collect()
    }

    pub(crate) fn remove(&self, id: &str) {
        if let Some(id) = parse_id(id) {
            self.state.lock().jobs.remove(&id);
        }
    }

    pub(crate) fn clear(&self) {
        self.state.lock().jobs.clear();
    }

    /// Records that the model of `session` has been told of the job's end. The job's owner may be another session.
    pub(crate) fn mark_reported(&self, id: &str, session: &SessionId) {
        if let Some(listed) = self.state.lock().find(id)
            && listed.awaited_by.as_ref() == Some(session)
        {
            listed.awaited_by = None;
        }
    }

    pub(crate) fn mark_stopped_by_user(&self, id: &str) {
        if let Some(listed) = self.state.lock().find(id)
            && listed.job.exit_code().is_none()
        {
            listed.was_stopped_by_user = true;
        }
    }

    pub(crate) fn change_owner(&self, from: &SessionId, to: &SessionId) {
        for listed in self.state.lock().jobs.values_mut() {
            if listed.awaited_by.as_ref() == Some(from) {
                listed.awaited_by = Some(to.clone());
            }
        }
    }
}

impl State {
    fn find(&mut self, id: &str) -> Option<&mut ListedJob> {
        self.jobs.get_mut(&parse_id(id)?)
    }
}

fn format_id(id: u32) -> String {
    format!("{id:03X}")
}

fn parse_id(id: &str) -> Option<u32> {
    u32::from_str_radix(id.trim(), 16).ok()
}
