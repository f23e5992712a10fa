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

/// The part of a session that a piece of text comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Title,
    Prompt,
    Answer,
    /// The text is a tool call with its arguments.
    Call,
    /// The text is the output of a tool or a command, or an attachment's path.
    Output,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Title, Self::Prompt, Self::Answer, Self::Call, Self::Output];

    pub fn name(self) -> &'static str {
        match self {
            Self::Title => "title",
            Self::Prompt => "prompt",
            Self::Answer => "answer",
            Self::Call => "call",
            Self::Output => "output",
        }
    }
}

/// One place in an earlier session that matches a query.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub source: Source,
    pub session: SessionId,
    pub title: String,
    pub project: String,
    pub at: Timestamp,
    /// The day of `at` in local time, as `YYYY-MM-DD`.
    pub date: String,
    /// The position of the matching message in its session.
    pub message: usize,
    pub kind: Kind,
    pub snippet: String,
}

impl Hit {
    /// The id by which the agent that wrote the session opens it.
    pub fn id(&self) -> String {
        if self.source == Source::Crush { self.session.hash() } else { self.session.0.clone() }
    }
}
