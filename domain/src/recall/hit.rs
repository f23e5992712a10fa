//! What a search of earlier sessions finds.

use serde::{Deserialize, Serialize};

use crate::session::{SessionId, Timestamp};

/// The agent that wrote a transcript.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Crush,
    ClaudeCode,
    Codex,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Crush, Self::ClaudeCode, Self::Codex];

    pub fn name(self) -> &'static str {
        match self {
            Self::Crush => "crush",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Title,
    Prompt,
    Answer,
    Call,
    Output,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Title, Self::Prompt, Self::Answer, Self::Call, Self::Output];

    pub fn name(self) -> &'static str {
        ["title", "prompt", "answer", "call", "output"][self as usize]
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub source: Source,
    pub session: SessionId,
    pub title: String,
    pub project: String,
    pub at: Timestamp,
    /// The same as a local date, `YYYY-MM-DD`.
    pub date: String,
    /// The position of its message.
    pub message: usize,
    pub kind: Kind,
    pub snippet: String,
}

impl Hit {
    /// What its agent takes to open the session.
    pub fn id(&self) -> String {
        if self.source == Source::Crush { self.session.hash() } else { self.session.0.clone() }
    }
}
