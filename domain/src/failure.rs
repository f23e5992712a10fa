//! An error as a user reads it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What happened and, where it is known, what to do next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub hint: Option<String>,
    pub kind: Kind,
}

/// What a program can do about a failure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Other,
    /// What was asked makes no sense as it stands.
    Invalid,
    NotFound,
    /// The session has a turn here, whose end will be announced.
    Busy,
    /// Another client has answered, or the question has been withdrawn.
    Late,
    /// Something else is in the way, such as another process.
    Conflict,
    /// A turn has ended short of its goal.
    Stop(Stop),
}

/// Why a turn ended short, by the name that scripts get.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    MaxSteps,
    MaxCost,
    MaxTokens,
    Loop,
    ContentFilter,
    CheckFailed,
    InvalidAnswer,
    NeedsApproval,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, kind: Kind::Other }
    }

    #[must_use]
    pub fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}\nhint: {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Failure {}
