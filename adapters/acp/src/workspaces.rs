//! The workspaces that an editor's sessions have opened. They stay open until the editor leaves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, Error};
use crush_domain::secret::Secret;
use crush_domain::tool::integration::{Program, Remote, Transport};
use crush_ports::hosting::{Host, OpenOutcome, OpenWorkspace, WorkspaceOptions};
use futures_util::future::join_all;
use tokio::sync::Mutex;

use crate::rpc::errors::{from_failure, invalid_params};

/// The MCP servers that the editor supplies, by name.
type McpServers = BTreeMap<String, Transport>;

/// Opens workspaces on demand. Sessions share one if they have the same folder and the same MCP servers.
pub(crate) struct WorkspacePool {
    host: Arc<dyn Host>,
    /// The lock is held while a workspace opens, so that two requests cannot open the same one twice.
    workspaces: Mutex<Vec<PoolEntry>>,
}

struct PoolEntry {
    cwd: PathBuf,
    mcp_servers: McpServers,
    hosted: Arc<dyn OpenWorkspace>,
}

impl WorkspacePool {
    pub(crate) fn new(host: Arc<dyn Host>) -> Self {
        Self { host, workspaces: Mutex::default() }
    }

    /// The workspace of this folder that has exactly these MCP servers.
    pub(crate) async fn with_servers(
        &self,
        cwd: &Path,
        servers: Vec<acp::McpServer>,
    ) -> Result<Arc<dyn OpenWorkspace>, Error> {
        let servers = servers.into_iter().filter_map(convert_mcp_server).collect();
        self.find_or_open(cwd, Some(servers)).await
    }

    /// Any workspace of this folder, whatever its MCP servers are.
    pub(crate) async fn any_in(&self, cwd: &Path) -> Result<Arc<dyn OpenWorkspace>, Error> {
        self.find_or_open(cwd, None).await
    }

    async fn find_or_open(&self, cwd: &Path, servers: Option<McpServers>) -> Result<Arc<dyn OpenWorkspace>, Error> {
        let cwd = resolve_folder(cwd)?;
        let mut workspaces = self.workspaces.lock().await;
        for workspace in workspaces.iter() {
            if workspace.cwd == cwd && servers.as_ref().is_none_or(|servers| *servers == workspace.mcp_servers) {
                return Ok(workspace.hosted.clone());
            }
        }
        let mcp_servers = servers.unwrap_or_default();
        let options =
            WorkspaceOptions { cwd: cwd.clone(), mcp_servers: mcp_servers.clone(), ..WorkspaceOptions::default() };
        match self.host.open(options).await.map_err(from_failure)? {
            OpenOutcome::NeedsTrust(request) => Err(from_failure((&request).into())),
            OpenOutcome::Workspace(hosted) => {
                workspaces.push(PoolEntry { cwd, mcp_servers, hosted: hosted.clone() });
                Ok(hosted)
            }
        }
    }

    pub(crate) async fn close_all(&self) {
        let workspaces = std::mem::take(&mut *self.workspaces.lock().await);
        join_all(workspaces.iter().map(|workspace| workspace.hosted.close())).await;
    }
}

/// Checks that `cwd` is the absolute path of a folder, and resolves the links in it.
fn resolve_folder(cwd: &Path) -> Result<PathBuf, Error> {
    let invalid = || invalid_params(format!("cwd {} is not the absolute path of a folder", cwd.display()));
    if !cwd.is_absolute() || !cwd.is_dir() {
        return Err(invalid());
    }
    crush_files::canonical(cwd).map_err(|_| invalid())
}

/// Returns a server's name and transport, or `None` for a transport that we do not support.
fn convert_mcp_server(server: acp::McpServer) -> Option<(String, Transport)> {
    match server {
        acp::McpServer::Http(server) => Some((server.name, Transport::Http(remote(server.url, server.headers)))),
        acp::McpServer::Sse(server) => Some((server.name, Transport::Sse(remote(server.url, server.headers)))),
        acp::McpServer::Stdio(server) => {
            let program = Program {
                command: server.command.to_string_lossy().into(),
                args: server.args.into_iter().map(Secret::new).collect(),
                env: server.env.into_iter().map(|variable| (variable.name, Secret::new(variable.value))).collect(),
            };
            Some((server.name, Transport::Stdio(program)))
        }
        _ => None,
    }
}

fn remote(url: String, headers: Vec<acp::HttpHeader>) -> Remote {
    Remote {
        url: Secret::new(url),
        headers: headers.into_iter().map(|header| (header.name, Secret::new(header.value))).collect(),
        oauth: None,
    }
}
