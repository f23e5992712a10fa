//! Starting the user's own commands and summaries, and taking prompts back.

use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::message::MessageId;
use crush_domain::session::{Session, SessionId, title};
use crush_ports::store::Change;

use crate::agent::{self, Errand};
use crate::connection::Client;
use crate::new_id;
use crate::workspace::Shared;

impl Shared {
    pub(crate) async fn run_shell(
        self: &Arc<Self>,
        client: &Client,
        id: Option<SessionId>,
        command: String,
    ) -> Result<(), Failure> {
        if command.trim().is_empty() {
            return Err(Failure::new("no command provided").of(Kind::Invalid));
        }
        let id = match id {
            Some(id) => id,
            None => {
                let session =
                    Session::new(SessionId(new_id()), title::provisional(&format!("! {command}")), self.clock.now());
                self.store.create(session.clone(), Vec::new()).await?;
                self.open(&session.id, &client.inbox).await?;
                session.id
            }
        };
        self.worktrees.admit(&id)?;
        self.start_errand(client, &id, Errand::Shell(command)).await
    }

    pub(crate) async fn start_errand(
        self: &Arc<Self>,
        client: &Client,
        id: &SessionId,
        errand: Errand,
    ) -> Result<(), Failure> {
        let live = self.known(id).await?;
        let _gate = live.gate.lock().await;
        let claim = live.claim().await?;
        if matches!(errand, Errand::Summary { .. }) && !live.state().has_new_steps() {
            return Err(Failure::new("there is nothing new to summarise").of(Kind::Invalid));
        }
        agent::start(self.clone(), live.clone(), client.patron.clone(), claim, Some(errand));
        Ok(())
    }

    pub(crate) async fn withdraw(&self, id: &SessionId, prompt: MessageId) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        if live.state().queue.iter().all(|queued| queued.id != prompt) {
            return Err(Failure::new("that prompt has already been sent").of(Kind::Conflict));
        }
        live.commit(vec![Change::Dequeue(prompt)]).await
    }
}
