//! Hooks: the user's own commands, run at set moments. This module says which run, what they are
//! told and what their answers mean. Hooks written for Claude Code work too.

mod matcher;
mod occasion;
mod ruling;
#[cfg(test)]
mod tests;

use std::fmt;
use std::time::Duration;

pub use self::matcher::Matcher;
pub use self::occasion::{Firing, Occasion};
pub use self::ruling::{Exit, Opinion, Ruling, Stance};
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
    pub matcher: Matcher,
    pub timeout: Option<Duration>,
}

impl Hook {
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.command } else { &self.name }
    }

    /// The default is short at the end of a session, since the user is waiting to leave.
    pub fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(if self.event == HookEvent::SessionEnd { 3 } else { 30 }))
    }
}
