//! MCP servers and language servers, as they are configured.
//!
//! Commands, arguments, variables, URLs and headers still hold their `$VAR` and `$(command)`,
//! which are expanded when the server starts. Any of them may hold a key.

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
    /// Whether the log tells what language servers send and are sent.
    pub debug_lsp: bool,
}

/// The name under which Docker's catalog of MCP servers is configured.
pub const DOCKER: &str = "docker";

/// A server that runs as our child.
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OAuth {
    /// Without one, a client is registered on first use.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// A document that describes this client, for servers that take its address as an id.
    pub client_metadata_url: Option<String>,
    pub callback_port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Transport {
    Stdio(Program),
    Http(Remote),
    Sse(Remote),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct McpServer {
    pub transport: Transport,
    pub disabled: bool,
    /// If there are any, no other tool is offered.
    pub enabled_tools: Vec<String>,
    pub disabled_tools: Vec<String>,
    pub timeout: Duration,
}

/// What is empty is left to what is known of a server with this name.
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

/// Options that only the server understands. `Debug` shows their names, since one may be a licence key.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Verbatim(pub Map<String, Value>);

impl std::fmt::Debug for Verbatim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
