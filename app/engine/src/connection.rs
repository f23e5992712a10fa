//! The protocol, for a front end in this process.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::selection;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query};

use crate::hub::Inbox;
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
            Command::Trust => {
                shared.config.trust().await?;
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
            Query::Invoke { invocation } => self.shared.invoke(&invocation)?,
            Query::InitializationOffer => self.shared.initialization_offer().await,
            Query::InitializationPrompt => self.shared.initialization_prompt(),
            Query::Models => {
                Answer::Models { providers: settings.providers.clone(), recent: settings.recent_models.clone() }
            }
            Query::FindModel { slot, name } => {
                let model = selection::find(&settings, slot, &name)?;
                Answer::Model { small: selection::companion(&settings, &model), model }
            }
        })
    }

    async fn events(&self) -> Vec<Event> {
        self.inbox.take().await
    }
}
