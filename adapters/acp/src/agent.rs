//! The methods that an editor calls, and the workspaces and sessions that they open.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{self as acp, Error};
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_domain::settings::integration::Transport;
use crush_ports::hosting::{Host, Hosted, Opened, WorkspaceOptions};
use crush_ports::protocol::{ClientKind, Subscription};
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use crate::lock;
use crate::rpc::{Incoming, Peer, failed, invalid, parse_params, value, with_message};
use crate::session::Session;
use crate::session::content;

const MAX_UNANSWERED: usize = 1000;
const SESSIONS_PER_PAGE: usize = 100;

type Servers = BTreeMap<String, Transport>;
type Workspace = (PathBuf, Servers, Arc<dyn Hosted>);

pub(crate) struct Agent {
    host: Arc<dyn Host>,
    mode: Mode,
    peer: Arc<Peer>,
    shows_notices: AtomicBool,
    /// Sessions share one if they agree on the folder and the servers.
    workspaces: tokio::sync::Mutex<Vec<Workspace>>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    requests: TaskTracker,
}

impl Agent {
    pub(crate) fn new(host: Arc<dyn Host>, mode: Mode, peer: Arc<Peer>) -> Self {
        let (shows_notices, workspaces, sessions, requests) = Default::default();
        Self { host, mode, peer, shows_notices, workspaces, sessions, requests }
    }

    /// Waits for no request, so that a cancel is read while a prompt runs.
    pub(crate) async fn receive(self: &Arc<Self>, message: Incoming) {
        match message {
            Incoming::Malformed { id, error } => self.peer.respond(id, Err(error)).await,
            Incoming::Response { id, result } => self.peer.answered(&id, result),
            Incoming::Notification { method, params } if method == "session/cancel" => {
                self.session(&params).iter().for_each(|session| session.cancel());
            }
            Incoming::Notification { .. } => {}
            Incoming::Request { id, .. } if self.requests.len() >= MAX_UNANSWERED => {
                let refusal = format!("{MAX_UNANSWERED} requests are already waiting");
                self.peer.respond(id, Err(with_message(Error::invalid_request(), refusal))).await;
            }
            Incoming::Request { id, method, params } => {
                // Before the next message is read, which may cancel it.
                let turn = (method == "session/prompt").then(|| self.session(&params)?.claim());
                let agent = self.clone();
                self.requests.spawn(async move {
                    let mut opened = None;
                    let outcome = match turn {
                        Some(turn) => async { turn?.run(parse_params(params)?).await.map(value) }.await,
                        None => agent.answer(&method, params, &mut opened).await,
                    };
                    agent.peer.respond(id, outcome).await;
                    // The editor must know a session before it hears of it.
                    opened.map(|session: Arc<Session>| tokio::spawn(session.follow()))
                });
            }
        }
    }

    async fn answer(&self, method: &str, params: Value, opened: &mut Option<Arc<Session>>) -> Result<Value, Error> {
        Ok(match method {
            "initialize" => value(self.initialize(parse_params(params)?)),
            "session/new" => {
                let acp::NewSessionRequest { cwd, mcp_servers, .. } = parse_params(params)?;
                let session = self.open(None, &cwd, mcp_servers).await?;
                let response = acp::NewSessionResponse::new(session.id.0.clone()).modes(session.modes());
                value(response.config_options(opened.insert(session).options().await?))
            }
            "session/load" => {
                let acp::LoadSessionRequest { session_id, cwd, mcp_servers, .. } = parse_params(params)?;
                let session = self.open(Some(SessionId(session_id.0.to_string())), &cwd, mcp_servers).await?;
                let response = acp::LoadSessionResponse::new().modes(session.modes());
                value(response.config_options(opened.insert(session).options().await?))
            }
            "session/list" => value(self.list(parse_params(params)?).await?),
            "session/set_mode" => {
                let (session, acp::SetSessionModeRequest { mode_id, .. }) =
                    (self.session(&params)?, parse_params(params)?);
                session.choose("mode", &mode_id.0).await.map(|()| json!({}))?
            }
            "session/set_config_option" => {
                let (session, request): (_, acp::SetSessionConfigOptionRequest) =
                    (self.session(&params)?, parse_params(params)?);
                session
                    .choose(
                        &request.config_id.0,
                        &request.value.as_value_id().ok_or_else(|| invalid("give a value's id"))?.0,
                    )
                    .await?;
                value(acp::SetSessionConfigOptionResponse::new(session.options().await?))
            }
            "session/close" => {
                let session = self.session(&params)?;
                lock(&self.sessions).remove(&session.id.0);
                session.close();
                json!({})
            }
            _ => return Err(with_message(Error::method_not_found(), format_args!("there is no method {method:?}"))),
        })
    }

    fn initialize(&self, request: acp::InitializeRequest) -> acp::InitializeResponse {
        let shows_notices = request.client_capabilities.session.is_some_and(|session| session.notices.is_some());
        self.shows_notices.store(shows_notices, Ordering::Relaxed);
        let sessions = acp::SessionCapabilities::new().list(acp::SessionListCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true).sse(true))
            .session_capabilities(sessions.close(acp::SessionCloseCapabilities::new()));
        let identity = acp::Implementation::new("crush-rs", env!("CARGO_PKG_VERSION")).title("Crush".to_owned());
        acp::InitializeResponse::new(ProtocolVersion::V1).agent_capabilities(capabilities).agent_info(identity)
    }

    fn session(&self, params: &Value) -> Result<Arc<Session>, Error> {
        let id = params["sessionId"].as_str().ok_or_else(|| invalid("sessionId is missing"))?;
        let unknown = || {
            with_message(Error::resource_not_found(None), format_args!("the session {id:?} is not open; load it first"))
        };
        lock(&self.sessions).get(id).cloned().ok_or_else(unknown)
    }

    async fn open(
        &self,
        id: Option<SessionId>,
        cwd: &Path,
        servers: Vec<acp::McpServer>,
    ) -> Result<Arc<Session>, Error> {
        let earlier = id.as_ref().and_then(|id| lock(&self.sessions).get(&id.0).cloned());
        // It would lose the listener that answers its prompt.
        let _idle = earlier.clone().map(Session::claim).transpose()?;
        let workspace = self.workspace(cwd, Some(content::servers(servers))).await?;
        let session = Session::new(
            &*workspace,
            id.clone(),
            self.mode,
            self.peer.clone(),
            self.shows_notices.load(Ordering::Relaxed),
        )
        .await?;
        if id.is_some() && earlier.as_ref().is_none_or(|earlier| earlier.is_stored()) {
            session.replay().await?;
        }
        earlier.inspect(|earlier| earlier.close());
        lock(&self.sessions).insert(session.id.0.clone(), session.clone());
        Ok(session)
    }

    /// Without `servers`, any in that folder will do.
    async fn workspace(&self, cwd: &Path, servers: Option<Servers>) -> Result<Arc<dyn Hosted>, Error> {
        let real =
            Some(cwd).filter(|cwd| cwd.is_absolute() && cwd.is_dir()).and_then(|cwd| crush_files::canonical(cwd).ok());
        let cwd =
            real.ok_or_else(|| invalid(format_args!("cwd {} is not the absolute path of a folder", cwd.display())))?;
        let mut workspaces = self.workspaces.lock().await;
        if let Some((.., open)) =
            workspaces.iter().find(|it| it.0 == cwd && servers.as_ref().is_none_or(|own| *own == it.1))
        {
            return Ok(open.clone());
        }
        let servers = servers.unwrap_or_default();
        let opening =
            WorkspaceOptions { cwd: cwd.clone(), mcp_servers: servers.clone(), ..WorkspaceOptions::default() };
        match self.host.open(opening).await.map_err(failed)? {
            Opened::NeedsTrust(request) => Err(failed((&request).into())),
            Opened::Workspace(hosted) => Ok(workspaces.push_mut((cwd, servers, hosted)).2.clone()),
        }
    }

    /// Sessions belong to a project, so without a folder it is the one that the editor started us in.
    async fn list(&self, request: acp::ListSessionsRequest) -> Result<acp::ListSessionsResponse, Error> {
        let cwd = request.cwd.map_or_else(std::env::current_dir, Ok).map_err(invalid)?;
        let first: usize =
            request.cursor.map_or(Ok(0), |it| it.parse()).map_err(|_| invalid("that is no cursor of ours"))?;
        let connection = self.workspace(&cwd, None).await?.connect(ClientKind::Editor.into(), Subscription::Nothing);
        let sessions = connection.sessions().await.map_err(failed)?.sessions;
        let next = Some(first.saturating_add(SESSIONS_PER_PAGE)).filter(|next| *next < sessions.len());
        let page = sessions.into_iter().skip(first).take(SESSIONS_PER_PAGE).map(|session| {
            let updated_at = jiff::Timestamp::from_second(session.updated_at).ok().map(|time| time.to_string());
            acp::SessionInfo::new(session.id.0, &cwd).title(session.title).updated_at(updated_at)
        });
        Ok(acp::ListSessionsResponse::new(page.collect()).next_cursor(next.map(|next| next.to_string())))
    }

    /// Cancels every turn, and answers what has been asked.
    pub(crate) async fn finish(&self) {
        lock(&self.sessions).values().for_each(|session| session.cancel());
        self.requests.close();
        self.requests.wait().await;
    }

    pub(crate) async fn close(&self) {
        let workspaces = std::mem::take(&mut *self.workspaces.lock().await);
        futures_util::future::join_all(workspaces.iter().map(|(.., hosted)| hosted.close())).await;
    }
}
