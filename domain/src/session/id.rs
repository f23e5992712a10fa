//! The ids of sessions and messages, and the timestamps that both carry.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A moment, as whole seconds since the Unix epoch.
pub type Timestamp = i64;

/// The id under which a session is stored. Users see its [hash](Self::hash) instead.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionId(pub String);

impl SessionId {
    /// The 16 hex digits by which users and providers know the session.
    pub fn hash(&self) -> String {
        format!("{:016x}", xxh3_64(self.0.as_bytes()))
    }

    /// Whether this id was made by [`MessageId::session_for`], for a sub-agent's session.
    pub fn is_subagent(&self) -> bool {
        self.0.contains("$$")
    }

    /// The start of the hash, as lists show it.
    pub fn short(&self) -> String {
        self.hash()[..7].to_owned()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The id under which a message is stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MessageId(pub String);

impl MessageId {
    /// The id of the sub-agent's session that the tool call `call` of this reply starts.
    pub fn session_for(&self, call: &str) -> SessionId {
        SessionId(format!("{}$${}", self.0, call.replace("$$", "_")))
    }
}
