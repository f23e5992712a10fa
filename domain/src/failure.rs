//! The error type that users read: a message, a hint on what to do next, and a kind for programs to act on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An error that says what happened and, where it is known, what to do next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub hint: Option<String>,
    pub kind: Kind,
}

/// The class of a failure, from which a front end picks a status code or decides to try again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Other,
    /// The request is not valid as it stands.
    Invalid,
    NotFound,
    /// The session has a turn running in this process, and the end of that turn will be announced.
    Busy,
    /// The answer came too late: another client has answered, or the question has been withdrawn.
    Late,
    /// Something else is in the way, such as another process.
    Conflict,
    /// A turn has ended before it reached its goal.
    Stop(Stop),
}

/// The reason why a turn ended before it reached its goal. Scripts get the variant's name in JSON output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    MaxSteps,
    MaxCost,
    MaxTokens,
    /// The model kept repeating the same calls.
    Loop,
    ContentFilter,
    /// The project's verify command still fails.
    CheckFailed,
    InvalidAnswer,
    NeedsApproval,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, kind: Kind::Other }
    }

    /// Sets the kind.
    #[must_use]
    pub fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Sets the advice on what to do next, replacing any earlier hint.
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
