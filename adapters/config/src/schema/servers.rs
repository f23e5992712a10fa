//! The entries of the `mcp` and `lsp` keys.

use std::collections::BTreeMap;
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_domain::tool::integration::{LspServer, McpServer, OAuth, Program, Remote, Transport, Verbatim};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{is_web_address, seconds};
use crate::json::Object;

/// How long an MCP server may take to connect. It gets twice as long with OAuth.
pub(crate) const DEFAULT_MCP_TIMEOUT: Duration = Duration::from_secs(15);
/// This server refuses a request to announce the changes of its lists.
const SESSIONLESS_SERVER: &str = "://api.githubcopilot.com/mcp";
const DEFAULT_LSP_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct McpConfig {
    #[serde(rename = "type")]
    kind: McpType,
    /// The program of a stdio server.
    command: String,
    /// Replaces the arguments that a lower layer gave.
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// The folder in which a stdio server runs. A relative path starts at the workspace, which is the default.
    cwd: String,
    /// The address of an http or sse server.
    url: String,
    headers: BTreeMap<String, String>,
    disabled: bool,
    /// If there are any, no other tool is offered.
    enabled_tools: Vec<String>,
    disabled_tools: Vec<String>,
    /// Seconds to connect: 15, or 30 with OAuth. A call may be silent for ten times as long.
    timeout: i32,
    /// Do not ask the server to announce changes of its lists. Unless it is set, only GitHub's server is not asked.
    sessionless: Option<bool>,
    oauth: bool,
    oauth_client_id: String,
    oauth_client_secret: String,
    /// The address of a document that describes this client, for servers that take one in place of registration.
    oauth_client_metadata_url: String,
    oauth_callback_port: u16,
    /// Saved by signing in.
    oauth_token: Option<Object>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum McpType {
    #[default]
    #[serde(alias = "")]
    Stdio,
    #[serde(alias = "streamable-http", alias = "streamable_http", alias = "streamableHttp")]
    Http,
    Sse,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct LspConfig {
    command: String,
    /// Replaces the arguments that a lower layer gave.
    args: Vec<String>,
    env: BTreeMap<String, String>,
    filetypes: Vec<String>,
    /// Files that show a project to be one for this server.
    root_markers: Vec<String>,
    /// Sent when the server starts.
    init_options: Object,
    /// Sent when the server asks for its configuration.
    options: Object,
    /// Seconds to start: 30.
    timeout: i32,
    disabled: bool,
    /// The opposite of `disabled`.
    enabled: Option<bool>,
}

impl McpConfig {
    /// Whether the user expects this server to run. An entry with a token may be all that is left of a server that
    /// has been removed, because the token stays in the state file.
    pub(crate) fn is_wanted(&self) -> bool {
        !self.disabled && self.oauth_token.is_none()
    }

    /// Converts to the domain's type. An error is what the server lacks in order to start.
    pub(crate) fn into_server(self) -> Result<McpServer, &'static str> {
        let default_timeout = if self.oauth { 2 * DEFAULT_MCP_TIMEOUT } else { DEFAULT_MCP_TIMEOUT };
        let follows_changes = !self.sessionless.unwrap_or_else(|| self.url.contains(SESSIONLESS_SERVER));
        let transport = match self.kind {
            McpType::Stdio if self.command.trim().is_empty() => return Err("a command, or the type http or sse"),
            McpType::Stdio => Transport::Stdio(program(self.command, self.args, self.env)),
            McpType::Http => Transport::Http(self.remote()?),
            McpType::Sse => Transport::Sse(self.remote()?),
        };
        Ok(McpServer {
            transport,
            follows_changes,
            cwd: non_empty(&self.cwd),
            disabled: self.disabled,
            enabled_tools: self.enabled_tools,
            disabled_tools: self.disabled_tools,
            timeout: seconds(self.timeout).unwrap_or(default_timeout),
        })
    }

    fn remote(&self) -> Result<Remote, &'static str> {
        // A URL that starts with a variable or a command can be checked only once it is expanded.
        if !is_web_address(&self.url) && !self.url.starts_with(['$', '`']) {
            return Err("a url that starts with http:// or https://");
        }
        Ok(Remote { url: Secret::new(&self.url), headers: secrets(self.headers.clone()), oauth: self.oauth_client() })
    }

    fn oauth_client(&self) -> Option<OAuth> {
        if !self.oauth {
            return None;
        }
        Some(OAuth {
            client_id: non_empty(&self.oauth_client_id),
            client_secret: non_empty(&self.oauth_client_secret).map(Secret::new),
            client_metadata_url: non_empty(&self.oauth_client_metadata_url),
            callback_port: (self.oauth_callback_port > 0).then_some(self.oauth_callback_port),
        })
    }
}

impl LspConfig {
    pub(crate) fn into_server(self) -> LspServer {
        LspServer {
            program: program(self.command, self.args, self.env),
            disabled: self.disabled || self.enabled == Some(false),
            filetypes: self.filetypes,
            root_markers: self.root_markers,
            init_options: Verbatim(self.init_options),
            options: Verbatim(self.options),
            timeout: seconds(self.timeout).unwrap_or(DEFAULT_LSP_TIMEOUT),
        }
    }
}

fn program(command: String, args: Vec<String>, env: BTreeMap<String, String>) -> Program {
    Program { command, args: args.into_iter().map(Secret::new).collect(), env: secrets(env) }
}

fn secrets(values: BTreeMap<String, String>) -> BTreeMap<String, Secret> {
    values.into_iter().map(|(name, value)| (name, Secret::new(value))).collect()
}

fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.to_owned()) }
}
