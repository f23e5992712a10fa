//! The events at which hooks run, and their names in config files.

use std::fmt;

use crate::text;

/// A moment at which hooks run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookEvent {
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    UserPromptSubmit,
    SessionStart,
    SessionEnd,
    Stop,
    StopFailure,
    SubagentStart,
    SubagentStop,
    PreCompact,
    PostCompact,
    Notification,
}

/// Claude Code's events that never happen in Crush. A hook for one of them has nothing to block, and so is safe to
/// ignore.
const FOREIGN_EVENTS: &str = "ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged \
    InstructionsLoaded MessageDisplay PermissionDenied PostModelSwitch PostToolBatch PreModelSwitch Setup \
    TaskCompleted TaskCreated TeammateIdle UserPromptExpansion WorktreeCreate WorktreeRemove";

impl HookEvent {
    const NAMED: [(Self, &str); 14] = [
        (Self::PreToolUse, "PreToolUse"),
        (Self::PermissionRequest, "PermissionRequest"),
        (Self::PostToolUse, "PostToolUse"),
        (Self::PostToolUseFailure, "PostToolUseFailure"),
        (Self::UserPromptSubmit, "UserPromptSubmit"),
        (Self::SessionStart, "SessionStart"),
        (Self::SessionEnd, "SessionEnd"),
        (Self::Stop, "Stop"),
        (Self::StopFailure, "StopFailure"),
        (Self::SubagentStart, "SubagentStart"),
        (Self::SubagentStop, "SubagentStop"),
        (Self::PreCompact, "PreCompact"),
        (Self::PostCompact, "PostCompact"),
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
        matches!(
            self,
            Self::PreToolUse
                | Self::PermissionRequest
                | Self::PostToolUse
                | Self::UserPromptSubmit
                | Self::Stop
                | Self::SubagentStop
                | Self::PreCompact
        )
    }

    pub fn is_about_a_tool(self) -> bool {
        matches!(self, Self::PreToolUse | Self::PermissionRequest | Self::PostToolUse | Self::PostToolUseFailure)
    }

    /// Whether `name` is one of Claude Code's events that never happen in Crush.
    pub fn is_foreign(name: &str) -> bool {
        let compact = name.replace(['_', '-'], "");
        FOREIGN_EVENTS.split_whitespace().any(|foreign| foreign.eq_ignore_ascii_case(&compact))
    }

    /// Returns the event that `name` spells or most likely misspells.
    pub fn nearest(name: &str) -> Option<Self> {
        let nearest = text::nearest(&name.replace(['_', '-'], ""), Self::NAMED.map(|(_, name)| name));
        Self::parse(name).ok().or_else(|| Self::parse(nearest?).ok())
    }

    /// Whether a hook for an event that [`Self::parse`] refuses may have been meant as a guard.
    pub fn may_mean_a_guard(name: &str) -> bool {
        !Self::is_foreign(name) && Self::nearest(name).is_none_or(Self::can_block)
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = Self::NAMED.iter().find(|(event, _)| event == self).map_or("", |(_, name)| name);
        f.write_str(name)
    }
}
