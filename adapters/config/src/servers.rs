//! The `mcp` and `lsp` keys.

use std::collections::BTreeMap;
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_domain::settings::integration::{
    Integrations, LspServer, McpServer, OAuth, Program, Remote, Transport, Verbatim,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::json::Object;
use crate::schema::{is_web_address, seconds};
use crate::state;

const MCP_TIMEOUT: Duration = Duration::from_secs(15);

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
    /// The address of an http or sse server.
    url: String,
    headers: BTreeMap<String, String>,
    disabled: bool,
    /// If there are any, no other tool is offered.
    enabled_tools: Vec<String>,
    disabled_tools: Vec<String>,
    /// Seconds to connect: 15, or 30 with OAuth. A call may be silent for ten times as long.
    timeout: i32,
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

/// An MCP server that could not be started is left out, with a warning.
pub(crate) fn integrations(
    mcp: BTreeMap<String, McpConfig>,
    lsp: BTreeMap<String, LspConfig>,
    warnings: &mut Vec<String>,
) -> Integrations {
    let lsp = lsp.into_iter().map(|(name, config)| (name, config.into_server())).collect();
    let mut integrations = Integrations { lsp, ..Integrations::default() };
    for (name, config) in mcp {
        // A token outlives its server in the state file.
        let is_wanted = !config.disabled && config.oauth_token.is_none();
        match config.into_server() {
            Ok(server) => drop(integrations.mcp.insert(name, server)),
            Err(lack) => warnings.extend(is_wanted.then(|| format!("mcp.{name} is left out: it needs {lack}"))),
        }
    }
    integrations
}

impl McpConfig {
    fn into_server(self) -> Result<McpServer, &'static str> {
        let filled = |text: String| Some(text).filter(|text| !text.is_empty());
        let oauth = self.oauth.then(|| OAuth {
            client_id: filled(self.oauth_client_id),
            client_secret: filled(self.oauth_client_secret).map(Secret::new),
            client_metadata_url: filled(self.oauth_client_metadata_url),
            callback_port: Some(self.oauth_callback_port).filter(|&port| port > 0),
        });
        let has_address = is_web_address(&self.url) || self.url.starts_with(['$', '`']);
        let remote = Remote { url: Secret::new(self.url), headers: secrets(self.headers), oauth };
        let transport = match self.kind {
            McpType::Stdio if self.command.trim().is_empty() => return Err("a command, or the type http or sse"),
            McpType::Stdio => Transport::Stdio(program(self.command, self.args, self.env)),
            _ if !has_address => return Err("a url that starts with http:// or https://"),
            McpType::Http => Transport::Http(remote),
            McpType::Sse => Transport::Sse(remote),
        };
        Ok(McpServer {
            transport,
            disabled: self.disabled,
            enabled_tools: self.enabled_tools,
            disabled_tools: self.disabled_tools,
            timeout: seconds(self.timeout).unwrap_or(if self.oauth { 2 * MCP_TIMEOUT } else { MCP_TIMEOUT }),
        })
    }
}

impl LspConfig {
    fn into_server(self) -> LspServer {
        LspServer {
            program: program(self.command, self.args, self.env),
            disabled: self.disabled || self.enabled == Some(false),
            filetypes: self.filetypes,
            root_markers: self.root_markers,
            init_options: Verbatim(self.init_options),
            options: Verbatim(self.options),
            timeout: seconds(self.timeout).unwrap_or(Duration::from_secs(30)),
        }
    }
}

fn program(command: String, args: Vec<String>, env: BTreeMap<String, String>) -> Program {
    Program { command, args: args.into_iter().map(Secret::new).collect(), env: secrets(env) }
}

fn secrets(values: BTreeMap<String, String>) -> BTreeMap<String, Secret> {
    values.into_iter().map(|(name, value)| (name, Secret::new(value))).collect()
}

/// A server whose values have been expanded already, and must not be again.
pub(crate) fn verbatim(transport: &Transport) -> McpServer {
    let literal = |value: &Secret| Secret::new(state::escape_key(value));
    let each =
        |values: &BTreeMap<String, Secret>| values.iter().map(|(name, it)| (name.clone(), literal(it))).collect();
    let remote = |it: &Remote| Remote { url: literal(&it.url), headers: each(&it.headers), oauth: None };
    let transport = match transport {
        Transport::Stdio(Program { command, args, env }) => Transport::Stdio(Program {
            command: state::escape_key(&Secret::new(command)),
            args: args.iter().map(literal).collect(),
            env: each(env),
        }),
        Transport::Http(it) => Transport::Http(remote(it)),
        Transport::Sse(it) => Transport::Sse(remote(it)),
    };
    McpServer {
        transport,
        disabled: false,
        enabled_tools: Vec::new(),
        disabled_tools: Vec::new(),
        timeout: MCP_TIMEOUT,
    }
}
