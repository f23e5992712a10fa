//! One session: its events on their way to the editor, and its turns.

pub(crate) mod content;
mod options;
mod permission;
mod tool_calls;
mod updates;

use std::sync::{Arc, Mutex};

use agent_client_protocol_schema::v1::{self as acp, Error, SessionUpdate, StopReason};
use crush_domain::failure::{Kind, Stop};
use crush_domain::model::ModelRef;
use crush_domain::permission::{Mode, plan};
use crush_domain::session::SessionId;
use crush_domain::turn::Outcome;
use crush_ports::hosting::Hosted;
use crush_ports::protocol::{
    ClientKind, ClientOptions, Command, Connection, Event, Overrides, Prompt, SessionEvent, Subscription,
};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::updates::UpdateTranslator;
use crate::lock;
use crate::rpc::{Peer, failed, with_message};

pub(crate) struct Session {
    pub id: SessionId,
    pub connection: Arc<dyn Connection>,
    pub peer: Arc<Peer>,
    pub state: Mutex<State>,
    closing: CancellationToken,
}

pub(crate) struct State {
    pub mode: Mode,
    pub model: ModelRef,
    pub translator: UpdateTranslator,
    /// Not before its first prompt, since editors open sessions that are never used.
    is_stored: bool,
    /// Set while a prompt is unanswered.
    cancel: Option<CancellationToken>,
    ended: Option<oneshot::Sender<Outcome>>,
}

/// The right to run a prompt, until it is dropped.
pub(crate) struct PromptTurn {
    session: Arc<Session>,
    cancel: CancellationToken,
}

impl Session {
    pub(crate) async fn new(
        workspace: &dyn Hosted,
        id: Option<SessionId>,
        mode: Mode,
        peer: Arc<Peer>,
        shows_notices: bool,
    ) -> Result<Arc<Self>, Error> {
        let overrides = Overrides { mode: Some(mode), ..Overrides::default() };
        let connection =
            workspace.connect(ClientOptions { overrides, ..ClientKind::Editor.into() }, Subscription::OpenSession);
        let view = connection.workspace().await.map_err(failed)?;
        let model = view.model.map_err(|failure| with_message(Error::auth_required(), failure))?;
        let translator = UpdateTranslator::new(view.cwd, model.model.context_window, shows_notices);
        let model = ModelRef::new(model.provider, model.model.id);
        let state = State { mode, model, translator, is_stored: false, cancel: None, ended: None }.into();
        let id = id.unwrap_or_else(|| SessionId(uuid::Uuid::new_v4().to_string()));
        Ok(Arc::new(Self { id, connection, peer, state, closing: CancellationToken::new() }))
    }

    pub(crate) fn is_stored(&self) -> bool {
        lock(&self.state).is_stored
    }

    pub(crate) async fn command(&self, command: Command) -> Result<(), Error> {
        self.connection.command(command).await.map_err(failed)
    }

    pub(crate) async fn tell(&self, updates: impl IntoIterator<Item = SessionUpdate>) {
        for update in updates {
            self.peer.notify("session/update", acp::SessionNotification::new(self.id.0.clone(), update)).await;
        }
    }

    /// Tells all that has been said in a stored session.
    pub(crate) async fn replay(&self) -> Result<(), Error> {
        self.command(Command::OpenSession { session: self.id.clone() }).await?;
        let view = self.connection.session(self.id.clone()).await.map_err(failed)?;
        lock(&self.state).is_stored = true;
        view.model.iter().for_each(|it| lock(&self.state).model = ModelRef::new(&it.provider, &it.model.id));
        let changes =
            view.model.map(SessionEvent::ModelChanged).into_iter().chain([SessionEvent::Updated(view.session)]);
        for message in view.messages {
            let updates = lock(&self.state).translator.replay_message(&message);
            self.tell(updates).await;
        }
        let updates: Vec<_> = changes.flat_map(|event| lock(&self.state).translator.tell(event)).collect();
        self.tell(updates).await;
        Ok(())
    }

    /// Passes events on until the session closes.
    pub(crate) async fn follow(self: Arc<Self>) {
        if let Ok(commands) = self.connection.commands().await {
            let commands = commands.into_iter().map(|it| acp::AvailableCommand::new(it.id, it.description)).collect();
            self.tell([SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands))]).await;
        }
        let next = || self.closing.run_until_cancelled(self.connection.events());
        while let Some(events) = next().await.filter(|events| !events.is_empty()) {
            for event in events {
                self.handle_event(event).await;
            }
        }
        lock(&self.state).ended = None;
    }

    async fn handle_event(self: &Arc<Self>, event: Event) {
        let updates = match event {
            Event::Workspace(view) => lock(&self.state).translator.warn(view),
            Event::Session { event: SessionEvent::PermissionAsked(request), .. } => {
                return self.ask_permission(request).await;
            }
            Event::Session { event: SessionEvent::TurnEnded { outcome, .. }, .. } => {
                return drop(lock(&self.state).ended.take().map(|ended| ended.send(outcome)));
            }
            Event::Session { event, .. } => {
                if let SessionEvent::ModelChanged(view) = &event {
                    self.note_model(ModelRef::new(&view.provider, &view.model.id)).await;
                }
                lock(&self.state).translator.tell(event)
            }
            _ => return,
        };
        self.tell(updates).await;
    }

    pub(crate) fn claim(self: Arc<Self>) -> Result<PromptTurn, Error> {
        let cancel = self.closing.child_token();
        match &mut lock(&self.state).cancel {
            Some(_) => {
                return Err(with_message(
                    Error::invalid_request(),
                    "the session is busy; wait for its turn, or cancel it",
                ));
            }
            free => *free = Some(cancel.clone()),
        }
        Ok(PromptTurn { session: self, cancel })
    }

    pub(crate) fn cancel(&self) {
        lock(&self.state).cancel.iter().for_each(CancellationToken::cancel);
    }

    pub(crate) fn close(&self) {
        self.closing.cancel();
    }
}

impl PromptTurn {
    pub(crate) async fn run(self, request: acp::PromptRequest) -> Result<acp::PromptResponse, Error> {
        let (session, cancelled) = (&self.session, Ok(acp::PromptResponse::new(StopReason::Cancelled)));
        let Some(prompt) = self.cancel.run_until_cancelled(content::prompt(session, request.prompt)).await else {
            return cancelled;
        };
        let mut outcome = self.take(prompt?).await?;
        if outcome == Outcome::Done
            && lock(&session.state).mode.plan
            && let Some(accepted) = self.cancel.run_until_cancelled(session.offer_plan()).await
            && accepted?
        {
            outcome = self.take(plan::go_ahead(None).as_str().into()).await?;
        }
        Ok(acp::PromptResponse::new(match outcome {
            // The protocol wants this answer to a cancel, whatever else has happened.
            _ if self.cancel.is_cancelled() => return cancelled,
            Outcome::Cancelled => return cancelled,
            Outcome::Done | Outcome::Denied => StopReason::EndTurn,
            // `Refusal` would tell the editor that the prompt has left the conversation.
            Outcome::Failed(failure) if failure.kind != Kind::Stop(Stop::ContentFilter) => return Err(failed(failure)),
            Outcome::Stopped(failure) if failure.kind == Kind::Stop(Stop::MaxTokens) => StopReason::MaxTokens,
            Outcome::Stopped(failure) | Outcome::Failed(failure) => {
                let notice = lock(&session.state).translator.notice(&failure.to_string());
                session.tell([notice]).await;
                StopReason::EndTurn
            }
        }))
    }

    async fn take(&self, prompt: Prompt) -> Result<Outcome, Error> {
        let (session, id) = (&self.session, || self.session.id.clone());
        if !session.is_stored() {
            session.command(Command::CreateSession { session: id(), title: String::new() }).await?;
            lock(&session.state).is_stored = true;
            session.command(Command::OpenSession { session: id() }).await?;
        }
        let (ended, mut ending) = oneshot::channel();
        lock(&session.state).ended = Some(ended);
        let mut starting =
            std::pin::pin!(session.command(Command::StartTurn { session: Some(id()), prompt, tag: None }));
        if let Some(started) = self.cancel.run_until_cancelled(&mut starting).await {
            started?;
        } else {
            // The prompt's hooks may still be running.
            let (started, _) = tokio::join!(starting, session.command(Command::CancelPrompts));
            if started.is_err() {
                return Ok(Outcome::Cancelled);
            }
        }
        if let Some(outcome) = self.cancel.run_until_cancelled(&mut ending).await.and_then(Result::ok) {
            return Ok(outcome);
        }
        session.command(Command::Cancel { session: id() }).await?;
        if !ending.is_terminated() {
            session.closing.run_until_cancelled(ending).await;
        }
        Ok(Outcome::Cancelled)
    }
}

impl Drop for PromptTurn {
    fn drop(&mut self) {
        lock(&self.session.state).cancel = None;
    }
}
