//! Builds the settings of the programs that Crush works with: hooks, MCP servers and language servers.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::extension::hook::{Hook, HookEvent};
use crush_domain::secret::Secret;
use crush_domain::tool::integration::{Integrations, McpServer, Program, Remote, Transport};

use crate::expand;
use crate::launch::Launch;
use crate::schema::{DEFAULT_MCP_TIMEOUT, HookEntry, LspConfig, McpConfig, Options};

/// The hooks of a config whose layers have been flattened. Each event's hooks keep their order. `project_commands`
/// are the commands of the hooks that the project sets.
pub(super) fn hooks(events: BTreeMap<String, Vec<HookEntry>>, project_commands: &HashSet<String>) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (name, entries) in events {
        let Ok(event) = HookEvent::parse(&name) else { continue };
        hooks.extend(entries.into_iter().map(|entry| entry.into_hook(event, project_commands)));
    }
    hooks
}

/// The servers of the config, and those that an editor has passed in. An MCP server that could not be started as it
/// is configured is left out, with a warning.
pub(super) fn servers(
    mcp: BTreeMap<String, McpConfig>,
    lsp: BTreeMap<String, LspConfig>,
    options: &Options,
    launch: &Launch,
    warnings: &mut Vec<String>,
) -> Integrations {
    let mut mcp_servers = BTreeMap::new();
    for (name, config) in mcp {
        let is_wanted = config.is_wanted();
        match config.into_server() {
            Ok(server) => {
                mcp_servers.insert(name, server);
            }
            Err(missing) if is_wanted => warnings.push(format!("mcp.{name} is left out: it needs {missing}")),
            Err(_) => {}
        }
    }
    for (name, transport) in &launch.mcp_servers {
        mcp_servers.insert(name.clone(), literal_server(transport));
    }
    Integrations {
        mcp: mcp_servers,
        lsp: lsp.into_iter().map(|(name, config)| (name, config.into_server())).collect(),
        auto_lsp: options.auto_lsp != Some(false),
        debug_lsp: options.debug_lsp,
    }
}

/// Adds the plugins' folders of programs to the end of `PATH`, where they shadow nothing.
pub(super) fn add_to_path(env: &mut Environment, folders: &[PathBuf], warnings: &mut Vec<String>) {
    for folder in folders {
        match (env.path("PATH"), std::env::join_paths([folder])) {
            (Some(path), Ok(addition)) => {
                let mut path = path.into_os_string();
                path.push(if cfg!(windows) { ";" } else { ":" });
                path.push(addition);
                env.set("PATH", path);
            }
            (None, _) => warnings.push(format!("{} is left out, since PATH is not set", folder.display())),
            (_, Err(error)) => warnings.push(format!("{} cannot be added to PATH: {error}", folder.display())),
        }
    }
}

/// A server whose values are final. They are escaped, because every server's values are expanded when it starts.
fn literal_server(transport: &Transport) -> McpServer {
    let transport = match transport {
        Transport::Stdio(program) => Transport::Stdio(Program {
            command: expand::escape(&program.command),
            args: program.args.iter().map(escape).collect(),
            env: escape_values(&program.env),
        }),
        Transport::Http(remote) => Transport::Http(escape_remote(remote)),
        Transport::Sse(remote) => Transport::Sse(escape_remote(remote)),
    };
    McpServer {
        transport,
        follows_changes: true,
        cwd: None,
        disabled: false,
        enabled_tools: Vec::new(),
        disabled_tools: Vec::new(),
        timeout: DEFAULT_MCP_TIMEOUT,
    }
}

fn escape_remote(remote: &Remote) -> Remote {
    Remote { url: escape(&remote.url), headers: escape_values(&remote.headers), oauth: None }
}

fn escape_values(values: &BTreeMap<String, Secret>) -> BTreeMap<String, Secret> {
    values.iter().map(|(name, value)| (name.clone(), escape(value))).collect()
}

fn escape(value: &Secret) -> Secret {
    Secret::new(expand::escape(value.expose()))
}
