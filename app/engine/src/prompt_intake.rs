//! Taking what a user sends: a prompt, a `!` command or a request to compact. Each starts a turn or joins a queue.

use std::sync::Arc;

use crush_domain::extension::command::Invocation;
use crush_domain::failure::{Failure, Kind};
use crush_domain::model::ModelRef;
use crush_domain::project::undo;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::session::{Session, SessionId, title};
use crush_ports::clock::Clock;
use crush_ports::protocol::{Prompt, SessionEvent};
use crush_ports::store::{Change, SessionStore};
use crush_ports::worktrees::Worktrees;

use crate::attachments::Attachments;
use crate::client::ClientContext;
use crate::config_changes::ConfigChanges;
use crate::event_bus::Inbox;
use crate::models::ModelResolver;
use crate::new_id;
use crate::services::Services;
use crate::session::active::SessionGuard;
use crate::session::hooks::{SessionHooks, Submitter, apply_results};
use crate::session::registry::SessionRegistry;
use crate::turn::runner::TurnKind;
use crate::turn::supervisor::{NewTurn, TurnSupervisor};

pub(crate) struct PromptIntake {
    store: Arc<dyn SessionStore>,
    clock: Arc<dyn Clock>,
    worktrees: Arc<dyn Worktrees>,
    config: Arc<ConfigChanges>,
    models: Arc<ModelResolver>,
    attachments: Arc<Attachments>,
    hooks: Arc<SessionHooks>,
    sessions: Arc<SessionRegistry>,
    supervisor: Arc<TurnSupervisor>,
}

/// The client that a prompt comes from.
#[derive(Clone, Copy)]
pub(crate) struct Sender<'a> {
    pub client: &'a Arc<ClientContext>,
    pub inbox: &'a Inbox,
}

/// What happens to a prompt if its session is running a turn.
pub(crate) enum WhenBusy {
    Queue,
    /// The prompt must have a turn of its own, which gets this tag.
    Refuse {
        tag: Option<String>,
    },
}

impl WhenBusy {
    fn into_tag(self) -> Option<String> {
        match self {
            Self::Queue => None,
            Self::Refuse { tag } => tag,
        }
    }
}

impl PromptIntake {
    pub(crate) fn new(
        services: &Services,
        config: Arc<ConfigChanges>,
        models: Arc<ModelResolver>,
        attachments: Arc<Attachments>,
        hooks: Arc<SessionHooks>,
        sessions: Arc<SessionRegistry>,
        supervisor: Arc<TurnSupervisor>,
    ) -> Self {
        Self {
            store: services.store.clone(),
            clock: services.clock.clone(),
            worktrees: services.worktrees.clone(),
            config,
            models,
            attachments,
            hooks,
            sessions,
            supervisor,
        }
    }

    /// Stores a prompt, and has the model answer it. Without a session, it starts one.
    pub(crate) async fn submit(
        &self,
        sender: Sender<'_>,
        session: Option<SessionId>,
        prompt: Prompt,
        when_busy: WhenBusy,
    ) -> Result<(), Failure> {
        if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
            return Err(Failure::new("no prompt provided").of(Kind::Invalid));
        }
        self.supervisor.ensure_open()?;
        self.config.reload_if_changed().await?;
        let mut parts = vec![Part::Text(prompt.text)];
        parts.extend(prompt.attachments.into_iter().map(Part::Attachment));
        let message = Message::new(MessageId(new_id()), Role::User, parts, self.clock.now());
        match session {
            Some(id) => self.continue_session(sender, &id, message, prompt.invocation, when_busy).await,
            None => self.start_session(sender, message, prompt.invocation, when_busy).await,
        }
    }

    async fn start_session(
        &self,
        sender: Sender<'_>,
        mut prompt: Message,
        invocation: Option<Invocation>,
        when_busy: WhenBusy,
    ) -> Result<(), Failure> {
        let model = self.choose_model(sender.client, None, &prompt)?;
        let row = Session::new(SessionId(new_id()), title::provisional(prompt.text()), prompt.created_at);
        let questions = self.supervisor.factory().questions_before_session(&row.id, sender.client);
        let submitter = Submitter { id: sender.inbox.client(), client: sender.client, model: &questions };
        let hook_results = self.hooks.submit_first_prompt(submitter, &row.id, &mut prompt).await?;
        let prompt_id = prompt.id.clone();
        let mut changes = self.attachments.with_reads(vec![Change::Message(Arc::new(prompt))]);
        changes.extend(questions.take_costs());
        let claim = self.store.claim(&row.id).await?;
        self.worktrees.admit(&row.id)?;

        let session = self.sessions.get_or_insert(&row.id).lock().await;
        self.store.create(row.clone(), changes.clone()).await?;
        session.begin(row, model);
        session.terms().expect_prompt(prompt_id, invocation);
        session.state().needs_title = true;
        self.sessions.open_locked(&session, sender.inbox);
        session.apply_stored(changes);
        for results in &hook_results {
            apply_results(&session, results);
        }
        let turn = NewTurn { kind: TurnKind::Prompt, client: sender.client.clone(), claim, tag: when_busy.into_tag() };
        self.supervisor.start(&session, turn);
        Ok(())
    }

    async fn continue_session(
        &self,
        sender: Sender<'_>,
        id: &SessionId,
        mut prompt: Message,
        invocation: Option<Invocation>,
        when_busy: WhenBusy,
    ) -> Result<(), Failure> {
        let may_queue = matches!(when_busy, WhenBusy::Queue);
        // The hooks run without the turn lock, so that a slow one cannot keep a turn from ending.
        let unlocked = Arc::clone(&*self.sessions.lock_loaded(id).await?);
        if !may_queue {
            unlocked.ensure_idle()?;
        }
        let questions = self.supervisor.factory().questions_in_session(unlocked.clone(), sender.client);
        let submitter = Submitter { id: sender.inbox.client(), client: sender.client, model: &questions };
        let submitted = self.hooks.submit_prompt(submitter, &unlocked, &mut prompt).await;
        let costs = questions.take_costs();
        if !costs.is_empty() {
            unlocked.commit(costs).await?;
        }
        submitted?;

        let session = unlocked.lock().await;
        session.terms().expect_prompt(prompt.id.clone(), invocation);
        if may_queue && session.is_busy() {
            let change = session.state().queue.enqueue_change(prompt, sender.inbox.client())?;
            return session.commit(vec![change]).await;
        }
        let claim = session.claim().await?;
        self.worktrees.admit(id)?;
        let previous_model = session.state().model.clone();
        let model = self.choose_model(sender.client, previous_model.clone(), &prompt)?;
        self.store_prompt(&session, prompt).await?;
        if self.models.large(previous_model).is_ok_and(|shown| shown.model != model) {
            session.emit(SessionEvent::ModelChanged(self.models.view(&model)?));
        }
        session.state().model = Some(model);
        let turn = NewTurn { kind: TurnKind::Prompt, client: sender.client.clone(), claim, tag: when_busy.into_tag() };
        self.supervisor.start(&session, turn);
        Ok(())
    }

    /// Returns the model for a client's turn, if that model can take the prompt.
    fn choose_model(
        &self,
        client: &ClientContext,
        session_model: Option<ModelRef>,
        prompt: &Message,
    ) -> Result<ModelRef, Failure> {
        let model = self.models.large(client.large_model(session_model))?.model;
        client.check_prompt(prompt, &model)?;
        Ok(model)
    }

    /// Adds a prompt to an idle session.
    async fn store_prompt(&self, session: &SessionGuard, mut prompt: Message) -> Result<(), Failure> {
        // The queue holds prompts after a crash, or if their sender was not there to take them back. They go first.
        let mut changes = session.drain_queue_changes();
        let undos = self.store.undos(session.id()).await?;
        let messages = session.state().history.messages().clone();
        if let Some(reminder) = undo::reminder(&messages, &undos) {
            prompt.parts.push(Part::Attachment(reminder));
        }
        // Holding on to the messages would make the commit copy them.
        drop(messages);
        let row = session.state().history.session().clone();
        let needs_title = row.message_count == 0 && title::is_placeholder(&row.title);
        if needs_title {
            changes.push(Change::Title(title::provisional(prompt.text())));
        }
        changes.push(Change::Message(Arc::new(Message { created_at: session.now(), ..prompt })));
        session.commit(self.attachments.with_reads(changes)).await?;
        session.state().needs_title |= needs_title;
        Ok(())
    }

    /// Takes a prompt out of a session's queue.
    pub(crate) async fn withdraw(&self, id: &SessionId, prompt: MessageId) -> Result<(), Failure> {
        let session = self.sessions.get_stored(id).lock().await;
        if !session.state().queue.ids().contains(&prompt) {
            return Err(Failure::new("that prompt has already been sent").of(Kind::Conflict));
        }
        session.commit(vec![Change::Dequeue(prompt)]).await
    }

    /// Runs the user's own command, as a turn that asks no model. Without a session, it starts one.
    pub(crate) async fn run_shell(
        &self,
        sender: Sender<'_>,
        session: Option<SessionId>,
        command: String,
    ) -> Result<(), Failure> {
        if command.trim().is_empty() {
            return Err(Failure::new("no command provided").of(Kind::Invalid));
        }
        let id = match session {
            Some(id) => id,
            None => self.create_for_command(sender.inbox, &command).await?,
        };
        self.worktrees.admit(&id)?;
        let session = self.sessions.lock_loaded(&id).await?;
        let claim = session.claim().await?;
        let turn = NewTurn { kind: TurnKind::Shell { command }, client: sender.client.clone(), claim, tag: None };
        self.supervisor.start(&session, turn);
        Ok(())
    }

    async fn create_for_command(&self, inbox: &Inbox, command: &str) -> Result<SessionId, Failure> {
        let id = SessionId(new_id());
        let row = Session::new(id.clone(), title::provisional(&format!("! {command}")), self.clock.now());
        self.store.create(row, Vec::new()).await?;
        self.sessions.open(&id, inbox).await?;
        Ok(id)
    }

    /// Runs the project's check in an idle session, as a turn of its own.
    pub(crate) async fn verify(&self, sender: Sender<'_>, id: &SessionId) -> Result<(), Failure> {
        let Some(command) = sender.client.settings().verify_command.clone() else {
            let failure = Failure::new("the project has no check").hint("set `option verify-command`");
            return Err(failure.of(Kind::NotFound));
        };
        let session = self.sessions.lock_loaded(id).await?;
        let claim = session.claim().await?;
        let turn = NewTurn { kind: TurnKind::Verify { command }, client: sender.client.clone(), claim, tag: None };
        self.supervisor.start(&session, turn);
        Ok(())
    }

    /// Summarises an idle session, as a turn of its own. `focus` says what the summary should dwell on, or is empty.
    pub(crate) async fn compact(&self, sender: Sender<'_>, id: &SessionId, focus: String) -> Result<(), Failure> {
        let session = self.sessions.lock_loaded(id).await?;
        let claim = session.claim().await?;
        if !session.state().history.has_new_steps() {
            return Err(Failure::new("there is nothing new to summarise").of(Kind::Invalid));
        }
        let turn = NewTurn { kind: TurnKind::Summary { focus }, client: sender.client.clone(), claim, tag: None };
        self.supervisor.start(&session, turn);
        Ok(())
    }
}
