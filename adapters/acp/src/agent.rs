//! Answers the methods that an editor calls, and keeps the sessions that it has open.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{self as acp, Error};
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::hosting::Host;
use crush_ports::protocol::{ClientKind, Subscription};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::rpc::errors::{from_failure, invalid_params, invalid_request, with_message};
use crate::rpc::{Incoming, Peer, parse_params, to_json};
use crate::session::{PromptTurn, Session};
use crate::workspaces::WorkspacePool;

/// The most requests that may be unanswered at once.
const MAX_PENDING_REQUESTS: usize = 1000;
const SESSIONS_PER_PAGE: usize = 100;

/// The agent's side of the protocol, for one editor.
pub(crate) struct Agent {
    peer: Arc<Peer>,
    workspaces: WorkspacePool,
    /// The permission mode that each session starts in.
    initial_mode: Mode,
    /// Whether the editor said in `initialize` that it can show notices.
    shows_notices: AtomicBool,
    /// The open sessions, by id.
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// One task for each request that has not been answered.
    requests: TaskTracker,
}

impl Agent {
    pub(crate) fn new(host: Arc<dyn Host>, initial_mode: Mode, peer: Arc<Peer>) -> Self {
        Self {
            peer,
            workspaces: WorkspacePool::new(host),
            initial_mode,
            shows_notices: AtomicBool::new(false),
            sessions: Mutex::default(),
            requests: TaskTracker::new(),
        }
    }

    /// Handles one message. A request is answered by a task of its own, so that a cancel is read while a prompt runs.
    pub(crate) async fn handle_message(self: &Arc<Self>, message: Incoming) {
        match message {
            Incoming::Malformed { id, error } => self.peer.respond(id, Err(error)).await,
            Incoming::Response { id, result } => self.peer.handle_response(&id, result),
            Incoming::Notification { method, params } => {
                if method == "session/cancel"
                    && let Ok(session) = self.find_session(&params)
                {
                    session.cancel_prompt();
                }
            }
            Incoming::Request { id, method, params } => {
                if self.requests.len() >= MAX_PENDING_REQUESTS {
                    let error = invalid_request(format!("{MAX_PENDING_REQUESTS} requests are already waiting"));
                    self.peer.respond(id, Err(error)).await;
                } else if method == "session/prompt" {
                    self.start_prompt(id, params);
                } else {
                    self.requests.spawn(self.clone().handle_request(id, method, params));
                }
            }
        }
    }

    fn start_prompt(&self, id: Value, params: Value) {
        // The turn begins before the next message is read, because that message may cancel it.
        let turn = self.find_session(&params).and_then(PromptTurn::begin);
        let peer = self.peer.clone();
        self.requests.spawn(async move {
            let result = match turn {
                Ok(turn) => run_prompt(turn, params).await,
                Err(error) => Err(error),
            };
            peer.respond(id, result).await;
        });
    }

    async fn handle_request(self: Arc<Self>, id: Value, method: String, params: Value) {
        let mut opened = None;
        let result = match method.as_str() {
            "initialize" => self.initialize(params),
            "session/new" => self.new_session(params, &mut opened).await,
            "session/load" => self.load_session(params, &mut opened).await,
            "session/list" => self.list_sessions(params).await,
            "session/set_mode" => self.set_mode(params).await,
            "session/set_config_option" => self.set_config_option(params).await,
            "session/close" => self.close_session(&params),
            _ => Err(with_message(Error::method_not_found(), format!("there is no method {method:?}"))),
        };
        self.peer.respond(id, result).await;
        // A session's updates start only now, because the editor learns of the session from the response.
        if let Some(session) = opened {
            tokio::spawn(session.forward_events());
        }
    }

    fn initialize(&self, params: Value) -> Result<Value, Error> {
        let request: acp::InitializeRequest = parse_params(params)?;
        let shows_notices = request.client_capabilities.session.is_some_and(|session| session.notices.is_some());
        self.shows_notices.store(shows_notices, Ordering::Relaxed);

        let session_capabilities = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .close(acp::SessionCloseCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true).sse(true))
            .session_capabilities(session_capabilities);
        let info = acp::Implementation::new("crush-rs", env!("CARGO_PKG_VERSION")).title("Crush".to_owned());
        Ok(to_json(acp::InitializeResponse::new(ProtocolVersion::V1).agent_capabilities(capabilities).agent_info(info)))
    }

    /// Sets `opened` as soon as the session is registered, so that its events are forwarded even if a later step fails.
    async fn new_session(&self, params: Value, opened: &mut Option<Arc<Session>>) -> Result<Value, Error> {
        let request: acp::NewSessionRequest = parse_params(params)?;
        let id = Uuid::new_v4().to_string();
        let session = self.connect_session(SessionId(id.clone()), &request.cwd, request.mcp_servers).await?;
        self.sessions.lock().insert(id.clone(), session.clone());
        *opened = Some(session.clone());

        let options = session.options();
        let response = acp::NewSessionResponse::new(id).modes(options.mode_state());
        Ok(to_json(response.config_options(options.config_options().await?)))
    }

    /// Opens a session and replays its history. It sets `opened` as `new_session` does.
    async fn load_session(&self, params: Value, opened: &mut Option<Arc<Session>>) -> Result<Value, Error> {
        let request: acp::LoadSessionRequest = parse_params(params)?;
        let id = request.session_id.0.to_string();
        let session = self.reopen_session(id, &request.cwd, request.mcp_servers).await?;
        *opened = Some(session.clone());

        let options = session.options();
        let response = acp::LoadSessionResponse::new().modes(options.mode_state());
        Ok(to_json(response.config_options(options.config_options().await?)))
    }

    /// Registers a session under `id`, in place of any that is already open under that id.
    async fn reopen_session(
        &self,
        id: String,
        cwd: &Path,
        servers: Vec<acp::McpServer>,
    ) -> Result<Arc<Session>, Error> {
        let previous = self.sessions.lock().get(&id).cloned();
        // Replacing a session in the middle of a prompt would leave that prompt unanswered. Claiming its prompt slot
        // fails if it is busy, and keeps it idle meanwhile.
        let _claim = match &previous {
            Some(previous) => Some(previous.claim_prompt_slot()?),
            None => None,
        };
        let session = self.connect_session(SessionId(id.clone()), cwd, servers).await?;
        // A session that was opened and never prompted is not in the store, and has no history.
        if previous.as_ref().is_none_or(|previous| previous.is_stored()) {
            session.replay_history().await?;
        }
        if let Some(previous) = previous {
            previous.close();
        }
        self.sessions.lock().insert(id, session.clone());
        Ok(session)
    }

    async fn connect_session(
        &self,
        id: SessionId,
        cwd: &Path,
        servers: Vec<acp::McpServer>,
    ) -> Result<Arc<Session>, Error> {
        let workspace = self.workspaces.with_servers(cwd, servers).await?;
        let shows_notices = self.shows_notices.load(Ordering::Relaxed);
        let session = Session::connect(&*workspace, id, self.initial_mode, self.peer.clone(), shows_notices).await?;
        Ok(Arc::new(session))
    }

    /// Lists one page of a project's sessions. If the request names no folder, the current directory is used.
    async fn list_sessions(&self, params: Value) -> Result<Value, Error> {
        let request: acp::ListSessionsRequest = parse_params(params)?;
        let cwd = match request.cwd {
            Some(cwd) => cwd,
            None => std::env::current_dir().map_err(invalid_params)?,
        };
        let start: usize = match request.cursor {
            Some(cursor) => cursor.parse().map_err(|_| invalid_params("that is no cursor of ours"))?,
            None => 0,
        };
        let workspace = self.workspaces.any_in(&cwd).await?;
        let connection = workspace.connect(ClientKind::Editor.into(), Subscription::Nothing);
        let sessions = connection.sessions().await.map_err(from_failure)?.sessions;

        let end = start.saturating_add(SESSIONS_PER_PAGE);
        let next_cursor = if end < sessions.len() { Some(end.to_string()) } else { None };
        let mut page = Vec::new();
        for session in sessions.into_iter().skip(start).take(SESSIONS_PER_PAGE) {
            let updated_at = jiff::Timestamp::from_second(session.updated_at).ok().map(|time| time.to_string());
            page.push(acp::SessionInfo::new(session.id.0, &cwd).title(session.title).updated_at(updated_at));
        }
        Ok(to_json(acp::ListSessionsResponse::new(page).next_cursor(next_cursor)))
    }

    async fn set_mode(&self, params: Value) -> Result<Value, Error> {
        let session = self.find_session(&params)?;
        let request: acp::SetSessionModeRequest = parse_params(params)?;
        session.options().select_mode(&request.mode_id.0).await?;
        Ok(json!({}))
    }

    async fn set_config_option(&self, params: Value) -> Result<Value, Error> {
        let session = self.find_session(&params)?;
        let request: acp::SetSessionConfigOptionRequest = parse_params(params)?;
        let value = request.value.as_value_id().ok_or_else(|| invalid_params("give a value's id"))?;
        let options = session.options();
        options.select(&request.config_id.0, &value.0).await?;
        Ok(to_json(acp::SetSessionConfigOptionResponse::new(options.config_options().await?)))
    }

    fn close_session(&self, params: &Value) -> Result<Value, Error> {
        let session = self.find_session(params)?;
        self.sessions.lock().remove(&session.id().0);
        session.close();
        Ok(json!({}))
    }

    /// The open session that `sessionId` in `params` names.
    fn find_session(&self, params: &Value) -> Result<Arc<Session>, Error> {
        let id = params["sessionId"].as_str().ok_or_else(|| invalid_params("sessionId is missing"))?;
        self.sessions.lock().get(id).cloned().ok_or_else(|| {
            with_message(Error::resource_not_found(None), format!("the session {id:?} is not open; load it first"))
        })
    }

    /// Cancels every prompt, and waits until every request has been answered.
    pub(crate) async fn finish_requests(&self) {
        for session in self.sessions.lock().values() {
            session.cancel_prompt();
        }
        self.requests.close();
        self.requests.wait().await;
    }

    pub(crate) async fn close_workspaces(&self) {
        self.workspaces.close_all().await;
    }
}

async fn run_prompt(turn: PromptTurn, params: Value) -> Result<Value, Error> {
    let request: acp::PromptRequest = parse_params(params)?;
    let stop_reason = turn.run(request.prompt).await?;
    Ok(to_json(acp::PromptResponse::new(stop_reason)))
}
