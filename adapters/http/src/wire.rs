//! What passes between our own client and a server of the same build.

use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::protocol::{ClientKind, Event, Overrides, TrustRequest};
use serde::{Deserialize, Serialize};

/// What tells one binary from another.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Build {
    pub version: String,
    pub build_id: String,
}

/// The workspace that a client wants. All but `path` counts only if the client is its first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Request {
    pub path: PathBuf,
    /// As `NAME=value`. Empty for the server's own.
    pub env: Vec<String>,
    pub mode: Mode,
    pub debug: bool,
    pub data_dir: Option<PathBuf>,
    pub storage: Option<String>,
    pub sandbox: Option<bool>,
    /// What the user said when last shown the project's config.
    pub trust: Option<(TrustRequest, bool)>,
}

impl Request {
    pub(crate) fn environment(&self) -> Option<Environment> {
        parse_environment(&self.env)
    }
}

/// `None` if the client has sent no variables.
pub(crate) fn parse_environment(variables: &[String]) -> Option<Environment> {
    if variables.is_empty() {
        return None;
    }
    let pairs = variables.iter().filter(|text| !text.contains('\0')).filter_map(|text| text.split_once('='));
    Some(pairs.filter(|(name, _)| !name.is_empty()).collect())
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Admission {
    Joined(Joined),
    NeedsTrust(TrustRequest),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Joined {
    pub workspace: String,
    pub is_stored: bool,
    /// Where the workspace is not as the client asked.
    pub warnings: Vec<String>,
}

/// [`ClientOptions`](crush_ports::protocol::Terms), with the rules as they were typed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoteOptions {
    pub client_kind: ClientKind,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub overrides: Overrides,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Attach {
    pub terms: RemoteOptions,
    /// The client's variables, as in [`Request::env`].
    pub env: Vec<String>,
    /// The session to open again.
    pub session: Option<SessionId>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Frame {
    Event(Box<Event>),
    /// The first events of the command that was given this number have been sent. It also shows that the server lives.
    Mark(u64),
}
