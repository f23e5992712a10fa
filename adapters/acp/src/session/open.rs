//! One open session: it builds the session's components, and forwards the engine's events to the editor.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol_schema::v1::{self as acp, Error, SessionUpdate};
use crush_domain::model::ModelRef;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::hosting::OpenWorkspace;
use crush_ports::protocol::{
    ClientKind, ClientOptions, Command, Connection, Event, ModelView, Overrides, SessionEvent, Subscription,
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::editor::EditorChannel;
use super::options::SessionOptions;
use super::permission::PermissionPrompter;
use super::prompt_slot::{PromptSlot, SlotClaim};
use super::updates::UpdateTranslator;
use crate::rpc::Peer;
use crate::rpc::errors::{from_failure, with_message};

/// A session that the editor has open, with a connection of its own to the engine.
pub(crate) struct Session {
    id: SessionId,
    connection: Arc<dyn Connection>,
    editor: EditorChannel,
    options: SessionOptions,
    permissions: PermissionPrompter,
    prompt_slot: Arc<PromptSlot>,
    translator: Mutex<UpdateTranslator>,
    /// A new session is stored only at its first prompt, because editors open sessions that are never used.
    is_stored: AtomicBool,
    closed: CancellationToken,
}

impl Session {
    /// Connects to a workspace. It fails with `auth_required` if the workspace has no usable model.
    pub(crate) async fn connect(
        workspace: &dyn OpenWorkspace,
        id: SessionId,
        mode: Mode,
        peer: Arc<Peer>,
        shows_notices: bool,
    ) -> Result<Self, Error> {
        let overrides = Overrides { mode: Some(mode), ..Overrides::default() };
        let client_options = ClientOptions { overrides, ..ClientKind::Editor.into() };
        let connection = workspace.connect(client_options, Subscription::OpenSession);
        let view = connection.workspace().await.map_err(from_failure)?;
        let model = view.model.map_err(|failure| with_message(Error::auth_required(), failure))?;

        let closed = CancellationToken::new();
        let editor = EditorChannel::new(peer, id.clone());
        let prompt_slot = Arc::new(PromptSlot::new(closed.clone()));
        Ok(Self {
            options: SessionOptions::new(connection.clone(), editor.clone(), mode, model_name(&model)),
            permissions: PermissionPrompter::new(connection.clone(), editor.clone(), prompt_slot.clone()),
            translator: Mutex::new(UpdateTranslator::new(view.cwd, model.model.window().0, shows_notices)),
            is_stored: AtomicBool::new(false),
            id,
            connection,
            editor,
            prompt_slot,
            closed,
        })
    }

    pub(crate) fn id(&self) -> &SessionId {
        &self.id
    }

    pub(crate) fn options(&self) -> &SessionOptions {
        &self.options
    }

    pub(super) fn permissions(&self) -> &PermissionPrompter {
        &self.permissions
    }

    pub(super) fn connection(&self) -> &dyn Connection {
        &*self.connection
    }

    pub(super) async fn command(&self, command: Command) -> Result<(), Error> {
        self.connection.command(command).await.map_err(from_failure)
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.is_stored.load(Ordering::Relaxed)
    }

    /// Creates the session in the store and subscribes to its events, unless that has been done.
    pub(super) async fn ensure_stored(&self) -> Result<(), Error> {
        if self.is_stored() {
            return Ok(());
        }
        self.command(Command::CreateSession { session: self.id.clone(), title: String::new() }).await?;
        self.is_stored.store(true, Ordering::Relaxed);
        self.command(Command::OpenSession { session: self.id.clone() }).await
    }

    /// Subscribes to a stored session, and sends the editor its messages, to-dos, usage and title.
    pub(crate) async fn replay_history(&self) -> Result<(), Error> {
        self.command(Command::OpenSession { session: self.id.clone() }).await?;
        let view = self.connection.session(self.id.clone()).await.map_err(from_failure)?;
        self.is_stored.store(true, Ordering::Relaxed);
        if let Some(model) = &view.model {
            self.options.record_model(model_name(model));
            self.translator.lock().set_context_window(model.model.window().0);
        }
        for message in &view.messages {
            let updates = self.translator.lock().replay_message(message);
            self.editor.send_all(updates).await;
        }
        let updates = self.translator.lock().session_changes(view.session);
        self.editor.send_all(updates).await;
        Ok(())
    }

    /// Sends the editor the available commands, and then forwards events until the session or its workspace closes.
    pub(crate) async fn forward_events(self: Arc<Self>) {
        self.send_available_commands().await;
        while let Some(events) = self.closed.run_until_cancelled(self.connection.events()).await {
            if events.is_empty() {
                break;
            }
            for event in events {
                self.handle_event(event).await;
            }
        }
        self.prompt_slot.abandon();
    }

    async fn send_available_commands(&self) {
        let Ok(listed) = self.connection.commands().await else { return };
        // An editor sends only the names that it has been told of.
        let mut commands = Vec::new();
        for command in listed {
            for name in std::iter::once(command.id).chain(command.alias) {
                commands.push(acp::AvailableCommand::new(name, command.description.clone()));
            }
        }
        self.editor.send(SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands))).await;
    }

    async fn handle_event(&self, event: Event) {
        match event {
            Event::Workspace(view) => {
                let updates = self.translator.lock().new_warnings(&view);
                self.editor.send_all(updates).await;
            }
            Event::Session { event, .. } => self.handle_session_event(event).await,
            _ => {}
        }
    }

    async fn handle_session_event(&self, event: SessionEvent) {
        match event {
            SessionEvent::PermissionAsked(request) => {
                let call_id = self.translator.lock().editor_call_id(&request.call_id);
                self.permissions.ask_about_call(call_id, request).await;
            }
            SessionEvent::TurnEnded { outcome, .. } => self.prompt_slot.report_outcome(outcome),
            SessionEvent::ModelChanged(model) => {
                self.options.handle_model_change(model_name(&model)).await;
                self.translator.lock().set_context_window(model.model.window().0);
            }
            event => {
                let updates = self.translator.lock().translate(event);
                self.editor.send_all(updates).await;
            }
        }
    }

    pub(super) async fn send_notice(&self, text: &str) {
        let notice = self.translator.lock().notice(text);
        self.editor.send(notice).await;
    }

    /// Fails if a prompt is running. No prompt can start until the claim is dropped.
    pub(crate) fn claim_prompt_slot(&self) -> Result<SlotClaim, Error> {
        self.prompt_slot.claim()
    }

    pub(crate) fn cancel_prompt(&self) {
        self.prompt_slot.cancel();
    }

    /// Stops forwarding events, and cancels the running prompt.
    pub(crate) fn close(&self) {
        self.closed.cancel();
    }
}

fn model_name(view: &ModelView) -> ModelRef {
    ModelRef::new(&view.provider, &view.model.id)
}
