//! The protocol, for a front end in this process.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::selection;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query};

use crate::agent::Errand;
use crate::hub::Inbox;
use crate::lock;
use crate::workspace::Shared;

pub(crate) struct Client {
    pub shared: Arc<Shared>,
    pub inbox: Arc<Inbox>,
}

#[async_trait]
impl Connection for Client {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        let shared = &self.shared;
        match command {
            Command::Prompt { session, prompt } => shared.prompt(session, prompt, &self.inbox).await?,
            Command::OpenSession { session } => shared.open(&session, &self.inbox).await?,
            Command::Cancel { session } => shared.live(&session).iter().for_each(|live| live.cancel()),
            Command::Decide { request, decision } => {
                shared.all_live().iter().for_each(|live| live.decide(&request, &decision));
            }
            Command::SelectModel { slot, model, session, remember } => {
                shared.select_model(slot, model, session.as_ref(), remember).await?;
            }
            Command::RenameSession { session, title } => shared.rename(&session, &title).await?,
            Command::DeleteSession { session } => shared.delete(&session).await?,
            Command::SettleInitialization => shared.extensions.mark_asked()?,
            Command::RunShell { session, command } => shared.run_shell(session, command, &self.inbox).await?,
            Command::Summarize { session } => shared.start_errand(&session, Errand::Summary).await?,
            Command::Withdraw { session, prompt } => shared.withdraw(&session, prompt).await?,
            Command::Respond { request, responses } => {
                shared.all_live().iter().for_each(|live| live.respond(&request, responses.as_deref()));
            }
            Command::SetMode { mode } => {
                *lock(&shared.mode) = mode;
                shared.announce();
            }
            Command::SetReasoning { model, reasoning } => shared.set_reasoning(model, reasoning).await?,
            Command::SetPreference { preference } => {
                // It holds for this run even if it cannot be saved.
                let saved = shared.config.set_preference(preference).await;
                shared.announce();
                saved?;
            }
            Command::SaveKey { provider, key, check } => shared.save_key(&provider, key, check).await?,
            Command::SignIn { account } => drop(shared.sign_in(account)),
            Command::CancelSignIn { account } => shared.cancel_sign_in(&account),
            Command::SetDockerMcp { enabled } => {
                shared.config.set_docker_mcp(enabled).await?;
                shared.mcp.start();
                shared.announce();
            }
            Command::StopJob { id } => shared.jobs.stop(&id).await?,
            Command::Trust => {
                shared.config.trust().await?;
                shared.mcp.start();
                shared.announce();
            }
        }
        Ok(())
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        let settings = self.shared.config.settings();
        Ok(match query {
            Query::Sessions => {
                let sessions = self.shared.store.list().await?;
                let busy = self.shared.all_live().into_iter().filter(|live| live.is_busy());
                Answer::Sessions { sessions, busy: busy.map(|live| live.id.clone()).collect() }
            }
            Query::Commands => Answer::Commands { commands: self.shared.commands() },
            Query::Invoke { invocation } => self.shared.invoke(&invocation).await?,
            Query::InitializationOffer => self.shared.initialization_offer().await,
            Query::InitializationPrompt => self.shared.initialization_prompt(),
            Query::Models => {
                Answer::Models { providers: settings.providers.clone(), recent: settings.recent_models.clone() }
            }
            Query::KeylessProviders => {
                Answer::Models { providers: self.shared.config.keyless_providers(), recent: Vec::new() }
            }
            Query::PromptHistory => Answer::PromptHistory { prompts: self.shared.prompt_history().await? },
            Query::Files => Answer::Files { paths: self.shared.mentionable().await.into() },
            Query::Attach { session, path } => {
                Answer::Prompt { prompt: self.shared.attach(session.as_ref(), path).await? }
            }
            Query::Jobs => Answer::Jobs { jobs: self.shared.jobs.list() },
            Query::FindModel { slot, name } => {
                let model = self.shared.find_model(slot, &name).await?;
                let settings = self.shared.config.settings();
                Answer::Model { small: selection::companion(&settings, &model), model }
            }
        })
    }

    async fn events(&self) -> Vec<Event> {
        self.inbox.take().await
    }
}
