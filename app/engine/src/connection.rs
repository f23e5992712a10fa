//! The protocol for a front end in this process. Each request is routed to the component that handles it.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::{Failure, Kind};
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Mode;
use crush_domain::project::checkpoint::OnConflict;
use crush_domain::session::SessionId;
use crush_domain::session::question::Response;
use crush_ports::config::{CredentialStore, SettingsStore};
use crush_ports::jobs::Jobs;
use crush_ports::protocol::{Answer, Command, Connection, Decision, Event, ModelList, Query, RequestId, WorkspaceView};
use crush_ports::rest_api::SessionRevision;

use crate::accounts::Accounts;
use crate::attachments::Attachments;
use crate::client::{ClientContext, ModeOwner};
use crate::config_changes::ConfigChanges;
use crate::custom_commands::CustomCommands;
use crate::event_bus::Inbox;
use crate::model_switcher::ModelSwitcher;
use crate::models::ModelResolver;
use crate::prompt_intake::{PromptIntake, Sender, WhenBusy};
use crate::publisher::AgentPublisher;
use crate::rewinder::Rewinder;
use crate::session::hooks::SessionHooks;
use crate::session::registry::SessionRegistry;
use crate::session_queries::SessionQueries;
use crate::status::WorkspaceStatus;
use crate::turn::factory::TurnFactory;
use crate::turn::supervisor::TurnSupervisor;

/// The components that requests are routed to. All connections of a workspace share them.
pub(crate) struct Handlers {
    pub settings: Arc<dyn SettingsStore>,
    pub credentials: Arc<dyn CredentialStore>,
    pub jobs: Arc<dyn Jobs>,
    pub status: Arc<WorkspaceStatus>,
    pub config: Arc<ConfigChanges>,
    pub accounts: Arc<Accounts>,
    pub models: Arc<ModelResolver>,
    pub model_switcher: Arc<ModelSwitcher>,
    pub attachments: Arc<Attachments>,
    pub commands: Arc<CustomCommands>,
    pub session_hooks: Arc<SessionHooks>,
    pub sessions: Arc<SessionRegistry>,
    pub session_queries: SessionQueries,
    pub turns: Arc<TurnFactory>,
    pub supervisor: Arc<TurnSupervisor>,
    pub publisher: Arc<AgentPublisher>,
    pub prompts: PromptIntake,
    pub rewinder: Rewinder,
}

pub(crate) struct LocalConnection {
    handlers: Arc<Handlers>,
    client: Arc<ClientContext>,
    inbox: Arc<Inbox>,
}

impl Drop for LocalConnection {
    fn drop(&mut self) {
        self.handlers.sessions.leave(&self.inbox);
    }
}

#[async_trait]
impl Connection for LocalConnection {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        let Handlers { accounts, config, prompts, publisher, rewinder, sessions, supervisor, .. } = &*self.handlers;
        let sender = Sender { client: &self.client, inbox: &self.inbox };
        let changes_agents = matches!(
            command,
            Command::StartTurn { .. } | Command::AnswerPermission { .. } | Command::AnswerQuestions { .. }
        );
        match command {
            Command::Prompt { session, prompt } => prompts.submit(sender, session, prompt, WhenBusy::Queue).await?,
            Command::StartTurn { session, prompt, tag } => {
                prompts.submit(sender, session, prompt, WhenBusy::Refuse { tag }).await?
            }
            Command::Withdraw { session, prompt } => prompts.withdraw(&session, prompt).await?,
            Command::RunShell { session, command } => prompts.run_shell(sender, session, command).await?,
            Command::Compact { session, focus } => prompts.compact(sender, &session, focus).await?,

            Command::CancelPromptHooks => self.handlers.session_hooks.cancel_prompts_of_client(self.inbox.client()),
            Command::Cancel { session } => supervisor.cancel(&session),
            Command::Abandon { session } => supervisor.abandon(&session, &self.client),
            Command::SendToBackground { session } => publisher.send_to_background(Some(&session)).await?,
            Command::Verify { session } => prompts.verify(sender, &session).await?,
            Command::Apply { session } => rewinder.apply(&session).await?,
            Command::AnswerPermission { request, decision } => self.answer_approval(&request, &decision)?,
            Command::AnswerQuestions { request, responses } => self.answer_questions(&request, responses.as_deref())?,
            Command::MoveToBackground { session } => self.handlers.jobs.move_to_background(&session)?,
            Command::StopJob { id } => self.handlers.jobs.stop(&id).await?,

            Command::OpenSession { session } => self.open_session(&session).await?,
            Command::LeaveSession => sessions.leave(&self.inbox),
            Command::CreateSession { session, title } => sessions.create(session, &title).await?,
            Command::RenameSession { session, title } => {
                sessions.revise(&session, SessionRevision { title: Some(title), ..SessionRevision::default() }).await?
            }
            Command::DeleteSession { session } => {
                sessions.delete(&session).await?;
                publisher.forget(&session).await;
            }
            Command::Rewind { session, request, force } => {
                let on_conflict = if force { OnConflict::SetAside } else { OnConflict::Stop };
                supervisor.keep_asleep(&session);
                rewinder.rewind(&self.client, &session, &request, on_conflict).await?
            }
            Command::Fork { session, before } => {
                rewinder.fork(&self.client, &self.inbox, &session, before.as_ref()).await?
            }

            Command::SetMode { mode } => self.set_mode(mode),
            Command::SelectModel { slot, model, session, remember } => {
                self.select_model(slot, model, session.as_ref(), remember).await?
            }
            Command::SetReasoning { model, reasoning } => {
                self.handlers.model_switcher.set_reasoning(model, reasoning).await?
            }
            Command::AnswerImportOffer { offered, accepted } => config.answer_import_offer(offered, accepted).await?,
            Command::SetPreference { preference } => config.set_preference(preference).await?,
            Command::SetDockerMcp { enabled } => config.set_docker_mcp(enabled).await?,
            Command::Trust => config.trust_project().await?,
            Command::EndInitializationOffers => self.handlers.commands.end_initialization_offers()?,

            Command::SaveKey { provider, key, check } => accounts.save_key(&provider, key, check).await?,
            Command::SignIn { account } => {
                accounts.start_sign_in(account);
            }
            Command::CancelSignIn { account } => accounts.cancel_sign_in(&account),
        }
        if changes_agents {
            publisher.flush().await?;
        }
        Ok(())
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        let Handlers { attachments, commands, rewinder, session_queries, sessions, .. } = &*self.handlers;
        Ok(match query {
            Query::Workspace => {
                let mut view = self.handlers.status.view();
                self.personalize(&mut view);
                Answer::Workspace(Box::new(view))
            }
            Query::Jobs => Answer::Jobs(self.handlers.jobs.list()),

            Query::Sessions => Answer::Sessions(session_queries.list(&self.inbox).await?),
            Query::LatestSession => Answer::LatestSession(session_queries.latest().await?),
            Query::PromptHistory => Answer::PromptHistory(session_queries.prompt_history().await?),
            Query::Recall { text } => Answer::Recall(session_queries.search(&text).await?),
            Query::Bill { session } => Answer::Bill(session_queries.bill(&session).await?),
            Query::Session { session } => {
                Answer::Session(Box::new(sessions.snapshot(&session, self.inbox.client()).await?))
            }
            Query::Context { session } => {
                let session = sessions.lock_loaded(&session).await?;
                let breakdown = self.handlers.turns.measure_context(&session, &self.client);
                sessions.release(session);
                Answer::Context(breakdown?)
            }
            Query::Rewind { session, request } => {
                Answer::Rewind(rewinder.preview(&self.client, &session, &request).await?)
            }
            Query::Apply { session } => Answer::Apply(rewinder.preview_apply(&session).await?),
            Query::Changes { session } => Answer::Changes(rewinder.changes(&session).await?),

            Query::Models => {
                let settings = self.handlers.settings.settings();
                Answer::Models(ModelList {
                    providers: settings.models.providers.clone(),
                    recent: settings.models.recent_models.clone(),
                })
            }
            Query::KeylessProviders => Answer::KeylessProviders(self.handlers.credentials.keyless_providers()),
            Query::FindModel { slot, name } => Answer::FindModel(self.handlers.model_switcher.find(slot, &name).await?),

            Query::Files => Answer::Files(attachments.list().await.into()),
            Query::Attach { session, path } => {
                let session = session.and_then(|id| sessions.get(&id));
                Answer::Attach(attachments.attach(session, path).await?)
            }
            Query::Commands => Answer::Commands(commands.list()),
            Query::Invoke { invocation } => Answer::Invoke(commands.expand(&invocation, self.client.behavior()).await?),
            Query::ImportOffer => Answer::ImportOffer(self.handlers.config.import_offer()),
            Query::InitializationOffer => Answer::InitializationOffer(commands.initialization_offer().await),
            Query::InitializationPrompt => Answer::InitializationPrompt(commands.initialization_prompt()),
        })
    }

    async fn events(&self) -> Vec<Event> {
        let mut events = self.inbox.take().await;
        for event in &mut events {
            if let Event::Workspace(view) = event {
                self.personalize(view);
            }
        }
        events
    }
}

impl LocalConnection {
    pub(crate) fn new(handlers: Arc<Handlers>, client: Arc<ClientContext>, inbox: Arc<Inbox>) -> Self {
        Self { handlers, client, inbox }
    }

    /// The view is the same for all clients, except that each may have a mode and rules of its own.
    fn personalize(&self, view: &mut WorkspaceView) {
        view.mode = self.client.selected_mode();
        view.warnings.extend(self.client.rule_warnings());
    }

    async fn open_session(&self, id: &SessionId) -> Result<(), Failure> {
        if self.client.behavior().shows_session_tail {
            self.handlers.sessions.send_tail(id, &self.inbox).await;
        }
        self.handlers.sessions.open(id, &self.inbox).await?;
        if self.client.behavior().shows_one_session {
            self.handlers.publisher.mark_seen(id).await;
        }
        Ok(())
    }

    fn set_mode(&self, mode: Mode) {
        match self.client.set_mode(mode) {
            ModeOwner::Client => self.inbox.push(Event::Workspace(self.handlers.status.view())),
            ModeOwner::Workspace => self.handlers.status.announce(),
        }
    }

    async fn select_model(
        &self,
        slot: Slot,
        model: ModelRef,
        session: Option<&SessionId>,
        remember: bool,
    ) -> Result<(), Failure> {
        if !remember && self.client.behavior().selects_models_privately {
            // This fails if there is no such model.
            self.handlers.models.view(&model)?;
            self.client.select_model(slot, model);
            return Ok(());
        }
        self.handlers.model_switcher.select(slot, &model, session).await?;
        if remember {
            self.handlers.model_switcher.remember(slot, &model).await?;
        }
        Ok(())
    }

    fn answer_approval(&self, request: &RequestId, decision: &Decision) -> Result<(), Failure> {
        for session in self.handlers.sessions.all() {
            let was_open = session.answer_approval(request, decision);
            if was_open {
                return Ok(());
            }
        }
        Err(already_answered())
    }

    fn answer_questions(&self, request: &RequestId, responses: Option<&[Response]>) -> Result<(), Failure> {
        for session in self.handlers.sessions.all() {
            let was_open = session.answer_questions(request, responses);
            if was_open {
                return Ok(());
            }
        }
        Err(already_answered())
    }
}

fn already_answered() -> Failure {
    Failure::new("that has already been answered").of(Kind::Late)
}
