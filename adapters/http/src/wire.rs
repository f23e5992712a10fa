//! The messages that pass between our own client and a server of the same build.

use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::protocol::{ClientKind, Event, Overrides, TrustAnswer, TrustRequest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Identifies a binary, so that a client can tell whether a running server is out of date.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Build {
    pub version: String,
    pub build_id: String,
}

/// A client's request to join a workspace. Every field but `path` takes effect only if the workspace is not open yet.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JoinRequest {
    pub path: PathBuf,
    /// The client's variables, each as `NAME=value`. If there are none, the server uses its own.
    pub env: Vec<String>,
    pub mode: Mode,
    pub debug: bool,
    pub data_dir: Option<PathBuf>,
    pub storage: Option<String>,
    pub sandbox: Option<bool>,
    /// The project config that the user was last shown, and whether they trusted it.
    pub trust: Option<TrustAnswer>,
    #[serde(default)]
    pub target: JoinTarget,
    /// Whether `path` is in a worktree that the server is to set up, and to remove afterwards if it holds no work.
    #[serde(default)]
    pub owns_worktree: bool,
}

/// Which workspace a client wants.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinTarget {
    /// The one that all clients of the folder share.
    #[default]
    Shared,
    /// A new one, which gets this client's environment and flags whatever else is open in the folder.
    Private,
    /// The open one with this id, in which a turn runs that the client wants to reach.
    Existing(String),
}

/// Parses `NAME=value` strings, and skips malformed ones. Returns `None` if the client sent no variables.
pub(crate) fn parse_environment(variables: &[String]) -> Option<Environment> {
    if variables.is_empty() {
        return None;
    }
    let pairs = variables.iter().filter(|text| !text.contains('\0')).filter_map(|text| text.split_once('='));
    Some(pairs.filter(|(name, _)| !name.is_empty()).collect())
}

/// The server's answer to a [`JoinRequest`].
#[derive(Serialize, Deserialize)]
pub(crate) enum JoinResponse {
    Joined(Joined),
    NeedsTrust(TrustRequest),
}

/// What a client learns about the workspace that it has joined.
#[derive(Serialize, Deserialize)]
pub(crate) struct Joined {
    /// The workspace's id.
    pub workspace: String,
    /// Whether sessions are kept after the workspace closes.
    pub is_stored: bool,
    /// Sentences for the user about the ways in which the open workspace differs from the request.
    pub warnings: Vec<String>,
}

/// A client's [`ClientOptions`](crush_ports::protocol::ClientOptions), with the permission rules still as text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoteOptions {
    pub client_kind: ClientKind,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub overrides: Overrides,
}

/// The body of the request that opens a client's event stream.
#[derive(Serialize, Deserialize)]
pub(crate) struct AttachRequest {
    #[serde(rename = "terms")]
    pub options: RemoteOptions,
    /// The client's variables, as in [`JoinRequest::env`].
    pub env: Vec<String>,
    /// The session that the client had open when its previous stream broke.
    pub session: Option<SessionId>,
}

/// One item in a client's event stream.
#[derive(Serialize, Deserialize)]
pub(crate) enum Frame {
    Event(Box<Event>),
    /// Says that the first events of the command with this number have been sent. The client waits for it, so that a
    /// command's events arrive before its reply. The latest mark is also repeated as a heartbeat.
    Mark(u64),
}

// The body of every error response.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Error")]
pub(crate) struct ErrorBody {
    pub message: String,
    /// What to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}
