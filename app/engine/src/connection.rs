//! The protocol, for a front end in this process.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::{Failure, Kind};
use crush_ports::protocol::{
    Answer, ClientKind, Command, Connection, Event, FoundModel, ModelList, Query, SessionList,
};

use crate::agent::{self, Errand};
use crate::hub::Inbox;
use crate::lock;
use crate::patron::Patron;
use crate::prompts::WhenBusy;
use crate::workspace::Shared;

pub(crate) struct Client {
    pub shared: Arc<Shared>,
    pub inbox: Arc<Inbox>,
    pub patron: Arc<Patron>,
}

impl Drop for Client {
    fn drop(&mut self) {
        self.shared.leave(&self.inbox);
    }
}

fn in_time(was_waiting: bool) -> Result<(), Failure> {
    if was_waiting { Ok(()) } else { Err(Failure::new("that has already been answered").of(Kind::Late)) }
}

#[async_trait]
impl Connection for Client {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        let shared = &self.shared;
        match command {
            Command::Prompt { session, prompt } => shared.prompt(self, session, prompt, WhenBusy::Queue).await?,
            Command::StartTurn { session, prompt, tag } => {
                shared.prompt(self, session, prompt, WhenBusy::Refuse { tag }).await?
            }
            Command::LeaveSession => shared.leave(&self.inbox),
            Command::CreateSession { session, title } => shared.create(session, &title).await?,
            Command::OpenSession { session } => {
                if self.patron.client_kind() == ClientKind::Person {
                    shared.offer_session_tail(&session, &self.inbox).await;
                }
                shared.open(&session, &self.inbox).await?
            }
            Command::CancelPrompts => shared.screenings.cancel_of_client(self.inbox.number),
            Command::Cancel { session } => {
                shared.screenings.cancel_of_session(&session);
                if let Some(live) = shared.live(&session) {
                    live.cancel();
                }
            }
            Command::Abandon { session } => shared.live(&session).iter().for_each(|live| live.abandon(&self.patron)),
            Command::Decide { request, decision } => {
                in_time(shared.all_live().iter().any(|live| live.decide(&request, &decision)))?;
            }
            Command::SelectModel { slot, model, remember: false, .. }
                if matches!(self.patron.client_kind(), ClientKind::Script | ClientKind::Editor) =>
            {
                shared.model_view(&model)?;
                self.patron.choose(slot, model);
            }
            Command::SelectModel { slot, model, session, remember } => {
                shared.select_model(slot, model, session.as_ref(), remember).await?;
            }
            Command::RenameSession { session, title } => shared.revise(&session, Some(title), None, None).await?,
            Command::DeleteSession { session } => shared.delete(&session).await?,
            Command::SettleInitialization => shared.extensions.mark_asked()?,
            Command::RunShell { session, command } => shared.run_shell(self, session, command).await?,
            Command::Summarize { session } => {
                shared.start_errand(self, &session, Errand::Summary { focus: String::new() }).await?
            }
            Command::Compact { session, focus } => {
                shared.start_errand(self, &session, Errand::Summary { focus }).await?
            }
            Command::Rewind { session, request, force } => shared.rewind(self, &session, &request, force).await?,
            Command::Fork { session, before } => shared.fork(self, &session, before.as_ref()).await?,
            Command::Withdraw { session, prompt } => shared.withdraw(&session, prompt).await?,
            Command::Respond { request, responses } => {
                in_time(shared.all_live().iter().any(|live| live.respond(&request, responses.as_deref())))?;
            }
            Command::SetMode { mode } if self.patron.set_mode(mode) => self.inbox.push(Event::Workspace(shared.view())),
            Command::SetMode { mode } => {
                *lock(&shared.mode) = mode;
                shared.announce();
            }
            Command::SetReasoning { model, reasoning } => shared.set_reasoning(model, reasoning).await?,
            Command::SetPreference { preference } => {
                // It holds for this run even if it cannot be saved.
                let saved = shared.settings.set_preference(preference).await;
                shared.announce();
                saved?;
            }
            Command::SaveKey { provider, key, check } => shared.save_key(&provider, key, check).await?,
            Command::SignIn { account } => drop(shared.sign_in(account)),
            Command::CancelSignIn { account } => shared.cancel_sign_in(&account),
            Command::SetDockerMcp { enabled } => {
                shared.settings.set_docker_mcp(enabled).await?;
                shared.follow_settings();
            }
            Command::StopJob { id } => shared.jobs.stop(&id).await?,
            Command::Trust => {
                shared.trust.trust().await?;
                shared.follow_settings();
            }
        }
        Ok(())
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        let settings = self.shared.settings.settings();
        Ok(match query {
            Query::Sessions => {
                self.inbox.expect_list();
                let sessions = self.shared.store.list().await?;
                let busy = self.shared.all_live().into_iter().filter(|live| live.is_busy());
                let busy = busy.map(|live| live.id.clone()).collect();
                Answer::Sessions(SessionList { sessions, busy, viewers: self.shared.hub.viewers() })
            }
            Query::LatestSession => Answer::LatestSession(self.shared.store.latest().await?),
            Query::Commands => Answer::Commands(self.shared.commands()),
            Query::Invoke { invocation } => {
                Answer::Invoke(self.shared.invoke(&invocation, self.patron.is_attended()).await?)
            }
            Query::InitializationOffer => Answer::InitializationOffer(self.shared.initialization_offer().await),
            Query::InitializationPrompt => Answer::InitializationPrompt(self.shared.initialization_prompt()),
            Query::Models => Answer::Models(ModelList {
                providers: settings.models.providers.clone(),
                recent: settings.models.recent_models.clone(),
            }),
            Query::KeylessProviders => Answer::KeylessProviders(self.shared.credentials.keyless_providers()),
            Query::PromptHistory => Answer::PromptHistory(self.shared.prompt_history().await?),
            Query::Files => Answer::Files(self.shared.mentionable().await.into()),
            Query::Attach { session, path } => Answer::Attach(self.shared.attach(session.as_ref(), path).await?),
            Query::Workspace => {
                let mut view = self.shared.view();
                view.mode = self.patron.own_mode().unwrap_or(view.mode);
                Answer::Workspace(view.into())
            }
            Query::Session { session } => Answer::Session(self.shared.peek(&session, self.inbox.number).await?.into()),
            Query::Rewind { session, request } => Answer::Rewind(self.shared.preview_rewind(&session, &request).await?),
            Query::Changes { session } => Answer::Changes(self.shared.changes(&session).await?),
            Query::Context { session } => Answer::Context(agent::breakdown(self, &session).await?),
            Query::Recall { text } => Answer::Recall(self.shared.search_sessions(&text).await?),
            Query::Jobs => Answer::Jobs(self.shared.jobs.list()),
            Query::FindModel { slot, name } => {
                let model = self.shared.find_model(slot, &name).await?;
                let settings = self.shared.settings.settings();
                Answer::FindModel(FoundModel { small: settings.models.small_model_for(&model), model })
            }
        })
    }

    async fn events(&self) -> Vec<Event> {
        let mut events = self.inbox.take().await;
        for event in &mut events {
            if let Event::Workspace(view) = event {
                view.mode = self.patron.own_mode().unwrap_or(view.mode);
            }
        }
        events
    }
}
