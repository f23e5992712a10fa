//! The table of background jobs: commands that outlived their `bash` call, and that the model knows by an id.
//!
//! A job is *slow* if the model did not ask for it to run in the background, and it went there only by taking too
//! long. The end of a turn may wait for such a job, since the model may be counting on its result.

use std::collections::BTreeMap;

use crush_domain::session::SessionId;
use crush_ports::tool::ToolError;
use parking_lot::Mutex;

use crate::job::Job;

const MAX_JOBS: usize = 50;

#[derive(Default)]
pub(crate) struct BackgroundJobs {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    jobs: BTreeMap<u32, Job>,
    last_id: u32,
    /// The session of each slow job, until the model has been told that the job has ended.
    slow: BTreeMap<u32, SessionId>,
}

impl BackgroundJobs {
    /// Adds a job and returns its id. If the table is full, the oldest job that has ended makes room.
    pub(crate) fn add(&self, job: Job) -> Result<String, ToolError> {
        let mut state = self.state.lock();
        if state.jobs.len() >= MAX_JOBS {
            let Some((&oldest_ended, _)) = state.jobs.iter().find(|(_, job)| job.exit_code().is_some()) else {
                let message =
                    format!("Stopped, because {MAX_JOBS} background jobs are running. End one with job_kill.");
                return Err(message.into());
            };
            state.jobs.remove(&oldest_ended);
        }
        state.last_id += 1;
        let id = state.last_id;
        state.jobs.insert(id, job);
        Ok(format_id(id))
    }

    pub(crate) fn get(&self, id: &str) -> Result<Job, ToolError> {
        let state = self.state.lock();
        if let Some(job) = parse_id(id).and_then(|id| state.jobs.get(&id)) {
            return Ok(job.clone());
        }
        let known: Vec<_> = state.jobs.keys().map(|&id| format_id(id)).collect();
        Err(format!("There is no job {id}. Jobs end when Crush exits. Current jobs: [{}]", known.join(", ")).into())
    }

    /// Returns each job with its id, oldest first.
    pub(crate) fn list(&self) -> Vec<(String, Job)> {
        self.state.lock().jobs.iter().map(|(&id, job)| (format_id(id), job.clone())).collect()
    }

    pub(crate) fn remove(&self, id: &str) {
        let Some(id) = parse_id(id) else { return };
        let mut state = self.state.lock();
        state.slow.remove(&id);
        state.jobs.remove(&id);
    }

    pub(crate) fn clear(&self) {
        self.state.lock().jobs.clear();
    }

    pub(crate) fn mark_slow(&self, id: &str, session: &SessionId) {
        if let Some(id) = parse_id(id) {
            self.state.lock().slow.insert(id, session.clone());
        }
    }

    /// Records that the model has been told of the job's end, so that it no longer counts as slow.
    pub(crate) fn mark_reported(&self, id: &str) {
        if let Some(id) = parse_id(id) {
            self.state.lock().slow.remove(&id);
        }
    }

    pub(crate) fn has_slow(&self, session: &SessionId) -> bool {
        self.state.lock().slow.values().any(|owner| owner == session)
    }

    /// Returns the session's slow jobs. They stay in the table, but no longer count as slow.
    pub(crate) fn take_slow(&self, session: &SessionId) -> Vec<Job> {
        let State { slow, jobs, .. } = &mut *self.state.lock();
        let mut taken = Vec::new();
        for (id, _) in slow.extract_if(.., |_, owner| owner == session) {
            if let Some(job) = jobs.get(&id) {
                taken.push(job.clone());
            }
        }
        taken
    }
}

fn format_id(id: u32) -> String {
    format!("{id:03X}")
}

fn parse_id(id: &str) -> Option<u32> {
    u32::from_str_radix(id.trim(), 16).ok()
}
