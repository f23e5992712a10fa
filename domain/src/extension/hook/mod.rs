//! Hooks: the user's own commands, run at set moments. This module says which run, what they are
//! told and what their answers mean. Hooks written for Claude Code work too.

mod attachment;
mod event;
mod input;
mod matcher;
mod output;
pub mod script;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::event::HookEvent;
pub use self::input::{HookInput, HookInvocation, HookSettings};
pub use self::matcher::Matcher;
pub use self::output::{Exit, HookOutput, HookResults};
pub use crate::permission::HookDecision;
use crate::permission::Rule;

#[derive(Debug, Clone)]
pub struct Hook {
    pub event: HookEvent,
    /// Shown in place of the command, if not empty.
    pub name: String,
    pub command: String,
    /// With these, `command` names a program and is not shell text.
    pub args: Option<Vec<String>>,
    pub matcher: Matcher,
    /// The hook runs only for calls that fit this rule.
    pub condition: Option<Rule>,
    pub timeout: Option<Duration>,
    /// Whether a hook that fails or times out counts as a denial.
    pub blocks_on_failure: bool,
    /// Where it runs, if not in the workspace.
    pub dir: Option<PathBuf>,
    /// The folder of its config file, if that is not where it runs. Its scripts are looked for there too.
    pub config_dir: Option<PathBuf>,
    /// Whether a project's config sets it, so that its scripts need trust.
    pub is_of_project: bool,
}

impl Hook {
    /// A hook that runs for every occasion of `event`.
    pub fn new(event: HookEvent, command: impl Into<String>) -> Self {
        Self {
            event,
            name: String::new(),
            command: command.into(),
            args: None,
            matcher: Matcher::default(),
            condition: None,
            timeout: None,
            blocks_on_failure: false,
            dir: None,
            config_dir: None,
            is_of_project: false,
        }
    }

    pub fn working_dir<'a>(&'a self, workspace: &'a Path) -> &'a Path {
        self.dir.as_deref().unwrap_or(workspace)
    }

    /// A hook with `args` has every word quoted, so that the shell passes it on as it is.
    pub fn shell_text(&self, workspace: &Path) -> String {
        let Some(args) = &self.args else { return self.command.clone() };
        let project = self.working_dir(workspace).to_string_lossy();
        let mut words = Vec::new();
        for word in std::iter::once(&self.command).chain(args) {
            let mut word = word.clone();
            for variable in script::PROJECT_VARIABLES {
                word = word.replace(&format!("${{{variable}}}"), &project);
            }
            words.push(script::quote(&word));
        }
        words.join(" ")
    }

    fn runs_the_same_as(&self, other: &Self) -> bool {
        self.command == other.command
            && self.args == other.args
            && self.dir == other.dir
            && self.blocks_on_failure == other.blocks_on_failure
    }

    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.command } else { &self.name }
    }

    /// The default is short at the end of a session, since the user is waiting to leave.
    pub fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(if self.event == HookEvent::SessionEnd { 3 } else { 30 }))
    }
}
