//! What the model is told before any conversation.

use std::path::PathBuf;

/// Instructions that the user or the project keeps for agents.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContextFile {
    pub path: PathBuf,
    pub content: String,
}
