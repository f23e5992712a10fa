//! What is known of a session that is at work, or that has ended in the background. Such a session is called an agent.
//!
//! Each process publishes a record for its own agents, and any other process may list them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::failure::{Failure, Kind};
use crate::session::{SessionId, Timestamp};
use crate::turn::Outcome;
use crate::turn::limits::Spent;
use crate::worktree;

/// The record of a turn that has been looked at is kept for this many seconds, so that it can be waited for again.
const SEEN_RETENTION: Timestamp = 7 * 86_400;
/// After this long, the count of a file's changed lines may come out too high.
const DIFF_TIMEOUT: Duration = Duration::from_millis(100);

/// The state of an agent. The states sort by how much they need the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AgentState {
    /// The turn cannot go on until the user answers.
    Waiting,
    Failed,
    /// The user, a limit or a loop has ended the turn.
    Stopped,
    Done,
    Working,
}

impl AgentState {
    pub fn after(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Done => Self::Done,
            Outcome::Cancelled | Outcome::Denied | Outcome::Stopped(_) => Self::Stopped,
            Outcome::Failed(_) => Self::Failed,
        }
    }

    /// The state's name, on which scripts rely.
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Done => "done",
            Self::Working => "working",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Waiting | Self::Working)
    }
}

/// What a run prints on stdout.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputFormat {
    /// The text of the model's replies.
    #[default]
    Text,
    /// One JSON object, when the run has ended.
    Json,
    /// One JSON object for each event, and then the object of [`Self::Json`].
    StreamJson,
}

/// Where a running turn can be reached.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The address of the process, as `--host` spells it.
    pub address: String,
    /// The id by which that process knows the turn's workspace.
    pub workspace: String,
}

/// How much a session has changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSize {
    pub files: usize,
    pub added_lines: usize,
    pub removed_lines: usize,
}

impl ChangeSize {
    /// Counts one more file. `texts` are its versions before and after, unless it is binary or too large.
    pub fn add_file(&mut self, texts: Option<(&str, &str)>) {
        self.files += 1;
        let Some((before, after)) = texts else { return };
        for change in TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before, after).iter_all_changes() {
            match change.tag() {
                ChangeTag::Insert => self.added_lines += 1,
                ChangeTag::Delete => self.removed_lines += 1,
                ChangeTag::Equal => {}
            }
        }
    }

    pub fn lines(self) -> usize {
        self.added_lines + self.removed_lines
    }
}

impl std::fmt::Display for ChangeSize {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.files {
            0 => f.write_str("no change"),
            1 => write!(f, "1 file +{} -{}", self.added_lines, self.removed_lines),
            files => write!(f, "{files} files +{} -{}", self.added_lines, self.removed_lines),
        }
    }
}

/// The published record of one session's latest turn. Other versions of Crush read it, so fields may only be added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub session: SessionId,
    pub title: String,
    /// The folder in which the turn works.
    pub cwd: PathBuf,
    pub data_dir: PathBuf,
    /// What the turn is doing, what it asks, or how it has ended.
    pub activity: String,
    /// The session's whole cost, in US dollars.
    pub cost: f64,
    pub change: ChangeSize,
    pub is_waiting: bool,
    /// How the turn has ended, or `None` while it runs.
    pub outcome: Option<Outcome>,
    pub spent: Spent,
    pub location: Option<Location>,
    /// Whether the turn goes on without a terminal.
    pub is_background: bool,
    /// The format in which `crush agents wait` prints the answer.
    pub format: OutputFormat,
    pub output_schema: Option<Value>,
    /// Whether the user has looked at the turn since it ended.
    pub is_seen: bool,
    pub started_at: Timestamp,
}

impl Agent {
    pub fn state(&self) -> AgentState {
        match &self.outcome {
            Some(outcome) => AgentState::after(outcome),
            None if self.is_waiting => AgentState::Waiting,
            None => AgentState::Working,
        }
    }

    /// The agent's folder in the main checkout.
    pub fn project(&self) -> PathBuf {
        worktree::in_main_checkout(&self.cwd)
    }

    /// The top folder of the agent's worktree, if it works in one.
    pub fn worktree(&self) -> Option<&Path> {
        worktree::top_of(&self.cwd)
    }

    /// Where the turn can be reached, if it is still running.
    pub fn live_location(&self) -> Option<&Location> {
        if self.outcome.is_some() { None } else { self.location.as_ref() }
    }

    /// Records that the process which ran the turn has ended before the turn did.
    pub fn mark_cut_short(&mut self) {
        let failure = Failure::new("the process that ran this turn has ended")
            .hint(format!("all that was stored is safe; `crush attach {}` goes on", self.session.short()));
        self.activity.clone_from(&failure.message);
        self.is_waiting = false;
        self.outcome = Some(Outcome::Failed(failure));
    }

    /// Whether the record is of no more use. A turn that has not been looked at is never forgotten.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.outcome.is_some() && (!self.is_background || (self.is_seen && now - self.started_at > SEEN_RETENTION))
    }
}

/// Says in one line how a turn has ended. `answer` is the model's last text.
pub fn describe_outcome(outcome: &Outcome, answer: &str) -> String {
    let text = match outcome {
        Outcome::Done => answer,
        Outcome::Cancelled => "the turn was cancelled",
        Outcome::Denied => "a call was refused",
        Outcome::Stopped(failure) | Outcome::Failed(failure) => &failure.message,
    };
    crate::text::one_line(text, 200)
}

/// Returns the agents to list, with those that need the user first and otherwise the newest first.
pub fn to_list(mut agents: Vec<Agent>) -> Vec<Agent> {
    agents.retain(|agent| !agent.is_seen);
    agents.sort_by_key(|agent| (agent.state(), -agent.started_at, agent.session.clone()));
    agents
}

/// Finds the agent that a user means by its session's id, or by the start of that id's hash.
pub fn find<'a>(agents: &'a [Agent], typed: &str) -> Result<&'a Agent, Failure> {
    let prefix = typed.trim().to_ascii_lowercase();
    let is_match =
        |agent: &&Agent| agent.session.0 == prefix || (!prefix.is_empty() && agent.session.hash().starts_with(&prefix));
    match agents.iter().filter(is_match).collect::<Vec<_>>()[..] {
        [agent] => Ok(agent),
        [] => Err(Failure::new(format!("no agent has the id {typed}"))
            .hint("`crush agents` lists them")
            .of(Kind::NotFound)),
        _ => Err(Failure::new(format!("several agents match {typed}")).hint("give more of the id")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent(id: &str, started_at: Timestamp, outcome: Option<Outcome>) -> Agent {
        Agent {
            session: SessionId(id.into()),
            title: String::new(),
            cwd: "/work/app.crush-worktrees/fix/src".into(),
            data_dir: PathBuf::new(),
            activity: String::new(),
            cost: 0.0,
            change: ChangeSize::default(),
            is_waiting: false,
            outcome,
            spent: Spent::default(),
            location: None,
            is_background: true,
            format: OutputFormat::Text,
            output_schema: None,
            is_seen: false,
            started_at,
        }
    }

    #[test]
    fn those_that_need_the_user_come_first_and_seen_ones_are_left_out() {
        let agents = vec![
            agent("old", 1, None),
            agent("new", 2, None),
            agent("done", 3, Some(Outcome::Done)),
            Agent { is_seen: true, ..agent("seen", 4, Some(Outcome::Done)) },
            agent("failed", 5, Some(Outcome::Failed(Failure::new("no")))),
            Agent { is_waiting: true, ..agent("waiting", 0, None) },
        ];
        let ids: Vec<_> = to_list(agents).into_iter().map(|agent| agent.session.0).collect();
        assert_eq!(ids, ["waiting", "failed", "done", "new", "old"]);
    }

    #[test]
    fn an_agent_in_a_worktree_belongs_to_the_main_checkout() {
        let agent = agent("a", 0, None);
        assert_eq!(agent.project(), Path::new("/work/app/src"));
        assert_eq!(agent.worktree(), Some(Path::new("/work/app.crush-worktrees/fix")));
    }

    #[test]
    fn only_a_record_that_has_been_seen_expires() {
        let ended = agent("a", 0, Some(Outcome::Done));
        assert!(!ended.has_expired(SEEN_RETENTION * 100));
        let seen = Agent { is_seen: true, ..ended };
        assert!(!seen.has_expired(SEEN_RETENTION));
        assert!(seen.has_expired(SEEN_RETENTION + 1));
    }
}
