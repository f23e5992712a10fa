//! A turn: everything between a prompt and the agent falling silent.

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// Why a turn ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Outcome {
    /// The model gave a complete answer.
    Done,
    Cancelled,
    /// The user refused a call and gave the model nothing to go on with.
    Denied,
    /// A loop or a limit stopped it. The session can go on.
    Stopped(Failure),
    Failed(Failure),
}
