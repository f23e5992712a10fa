//! The events at which hooks run, and their names in config files.

use std::fmt;

use crate::text;

/// A moment at which hooks run.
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

/// Claude Code's events that never happen in Crush. A hook for one of them has nothing to block, and so is safe to
/// ignore.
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

    /// Parses an event's name, ignoring case, underscores and hyphens. The error suggests a name.
    pub fn parse(name: &str) -> Result<Self, String> {
        let compact = name.replace(['_', '-'], "");
        if let Some((event, _)) = Self::NAMED.iter().find(|(_, known)| known.eq_ignore_ascii_case(&compact)) {
            return Ok(*event);
        }
        let names = Self::NAMED.map(|(_, name)| name);
        match text::nearest(&compact, names) {
            Some(nearest) => Err(format!("unknown hook event {name:?}; did you mean {nearest}?")),
            None => Err(format!("unknown hook event {name:?}; the events are {}", names.join(", "))),
        }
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
        let compact = name.replace(['_', '-'], "");
        if FOREIGN_EVENTS.split_whitespace().any(|foreign| foreign.eq_ignore_ascii_case(&compact)) {
            return false;
        }
        let nearest = text::nearest(&compact, Self::NAMED.map(|(_, name)| name));
        nearest.and_then(|name| Self::parse(name).ok()).is_none_or(Self::can_block)
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = Self::NAMED.iter().find(|(event, _)| event == self).map_or("", |(_, name)| name);
        f.write_str(name)
    }
}
