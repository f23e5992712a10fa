//! Hooks: the user's own commands, run at set moments. This module says which run, what they are
//! told and what their answers mean. Hooks written for Claude Code work too.

mod attachment;
mod matcher;
mod occasion;
mod ruling;
pub mod script;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::matcher::Matcher;
pub use self::occasion::{HookInput, HookInvocation, HookSettings};
pub use self::ruling::{Exit, HookOutput, HookResults};
pub use crate::permission::HookDecision;
use crate::permission::Rule;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookEvent {
    PreToolUse,
    PostToolUse,
    UserPromptSubmit,
    SessionStart,
    SessionEnd,
    Stop,
    PreCompact,
    Notification,
}

/// Claude Code's events for which Crush has no moment, so that a hook for one has nothing to stop.
const FOREIGN_EVENTS: &str = "ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged \
    InstructionsLoaded MessageDisplay PermissionDenied PostCompact PostModelSwitch PostToolBatch PostToolUseFailure \
    PreModelSwitch Setup StopFailure SubagentStart SubagentStop TaskCompleted TaskCreated TeammateIdle \
    UserPromptExpansion WorktreeCreate WorktreeRemove";

impl HookEvent {
    const NAMED: [(Self, &str); 8] = [
        (Self::PreToolUse, "PreToolUse"),
        (Self::PostToolUse, "PostToolUse"),
        (Self::UserPromptSubmit, "UserPromptSubmit"),
        (Self::SessionStart, "SessionStart"),
        (Self::SessionEnd, "SessionEnd"),
        (Self::Stop, "Stop"),
        (Self::PreCompact, "PreCompact"),
        (Self::Notification, "Notification"),
    ];

    /// Ignores case and underscores. The error suggests a name.
    pub fn parse(name: &str) -> Result<Self, String> {
        let plain = name.replace(['_', '-'], "");
        let found = Self::NAMED.iter().find(|(_, known)| known.eq_ignore_ascii_case(&plain));
        found.map(|(event, _)| *event).ok_or_else(|| {
            let names = Self::NAMED.map(|(_, name)| name);
            match text::nearest(&plain, names) {
                Some(near) => format!("unknown hook event {name:?}; did you mean {near}?"),
                None => format!("unknown hook event {name:?}; the events are {}", names.join(", ")),
            }
        })
    }

    /// Whether a hook's denial has an effect. Such a hook is a guard, and must not be left out.
    pub fn can_block(self) -> bool {
        !matches!(self, Self::SessionStart | Self::SessionEnd | Self::Notification)
    }

    pub fn is_about_a_tool(self) -> bool {
        matches!(self, Self::PreToolUse | Self::PostToolUse)
    }

    /// Whether a hook for an event that [`Self::parse`] refuses may have been meant as a guard.
    pub fn may_mean_a_guard(name: &str) -> bool {
        let plain = name.replace(['_', '-'], "");
        if FOREIGN_EVENTS.split_whitespace().any(|foreign| foreign.eq_ignore_ascii_case(&plain)) {
            return false;
        }
        let nearest = text::nearest(&plain, Self::NAMED.map(|(_, name)| name));
        nearest.and_then(|name| Self::parse(name).ok()).is_none_or(Self::can_block)
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::NAMED.iter().filter(|(event, _)| event == self).try_for_each(|(_, name)| f.write_str(name))
    }
}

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
