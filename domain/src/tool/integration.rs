//! The settings of MCP servers and language servers.
//!
//! Commands, arguments, variables, URLs and headers still hold their `$VAR` and `$(command)`, which are expanded when
//! the server starts. Any of them may hold a key.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::secret::Secret;

/// The settings of both kinds of server, by name.
#[derive(Debug, Clone, Default)]
pub struct Integrations {
    pub mcp: BTreeMap<String, McpServer>,
    pub lsp: BTreeMap<String, LspServer>,
    /// Whether well-known language servers start when they are installed.
    pub auto_lsp: bool,
    /// Whether the messages to and from language servers are logged.
    pub debug_lsp: bool,
}

/// The name under which Docker's catalog of MCP servers is configured.
pub const DOCKER: &str = "docker";

/// A server that runs as a child process.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Program {
    pub command: String,
    pub args: Vec<Secret>,
    pub env: BTreeMap<String, Secret>,
}

/// A server that is reached over HTTP.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    pub url: Secret,
    pub headers: BTreeMap<String, Secret>,
    pub oauth: Option<OAuth>,
}

/// How to sign in to a remote server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OAuth {
    /// The id of a registered client. If there is none, a client is registered on first use.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// The URL of a document that describes this client, for servers that accept such a URL as the client's id.
    pub client_metadata_url: Option<String>,
    pub callback_port: Option<u16>,
}

/// How an MCP server is reached.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Transport {
    Stdio(Program),
    Http(Remote),
    Sse(Remote),
}

/// The settings of one MCP server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct McpServer {
    pub transport: Transport,
    /// The folder in which a stdio server runs, if that is not the workspace.
    pub cwd: Option<String>,
    pub disabled: bool,
    /// Whether the server is asked to announce the changes of its lists.
    pub follows_changes: bool,
    /// If this list is not empty, only the tools in it are offered.
    pub enabled_tools: Vec<String>,
    pub disabled_tools: Vec<String>,
    pub timeout: Duration,
}

/// The settings of one language server. Empty fields take the defaults of the well-known server with the same name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LspServer {
    pub program: Program,
    pub disabled: bool,
    pub filetypes: Vec<String>,
    pub root_markers: Vec<String>,
    pub init_options: Verbatim,
    pub options: Verbatim,
    pub timeout: Duration,
}

/// Options that only the server understands. `Debug` shows only their names, since a value may be a licence key.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Verbatim(pub Map<String, Value>);

impl std::fmt::Debug for Verbatim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
