//! The other agents whose set-up a user can have Crush read.

use serde::{Deserialize, Serialize};

/// An agent whose files in the user's home folder are used as if they were Crush's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Import {
    ClaudeCode,
    Codex,
}

impl Import {
    pub const ALL: [Self; 2] = [Self::ClaudeCode, Self::Codex];

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|import| import.name().eq_ignore_ascii_case(name.trim()))
    }

    /// The name in `option import`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
        }
    }

    /// The name that its makers give it.
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
        }
    }
}
