//! Starting the user's own commands and summaries, and taking prompts back.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::message::MessageId;
use crush_domain::session::{Session, SessionId};
use crush_domain::{history, title};
use crush_ports::store::Change;

use crate::agent::{self, Errand};
use crate::hub::Inbox;
use crate::new_id;
use crate::workspace::Shared;

impl Shared {
    pub(crate) async fn run_shell(
        self: &Arc<Self>,
        id: Option<SessionId>,
        command: String,
        inbox: &Inbox,
    ) -> Result<(), Failure> {
        if command.trim().is_empty() {
            return Err(Failure::new("no command provided"));
        }
        let id = match id {
            Some(id) => id,
            None => {
                let session =
                    Session::new(SessionId(new_id()), title::provisional(&format!("! {command}")), self.clock.now());
                self.store.create(session.clone(), Vec::new()).await?;
                self.open(&session.id, inbox).await?;
                session.id
            }
        };
        self.start_errand(&id, Errand::Shell(command)).await
    }

    pub(crate) async fn start_errand(self: &Arc<Self>, id: &SessionId, errand: Errand) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        live.load().await?;
        if live.is_busy() {
            return Err(Failure::new("the session is busy").hint("wait for the turn, or cancel it"));
        }
        let has_steps =
            |state: &crate::live::State| history::has_steps(&state.messages, state.session.summary.as_ref());
        if matches!(errand, Errand::Summary) && !has_steps(&live.state()) {
            return Err(Failure::new("there is nothing new to summarise"));
        }
        agent::start(self.clone(), live.clone(), Some(errand));
        Ok(())
    }

    pub(crate) async fn withdraw(&self, id: &SessionId, prompt: MessageId) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        if live.state().queue.iter().all(|queued| queued.id != prompt) {
            return Err(Failure::new("that prompt has already been sent"));
        }
        live.commit(vec![Change::Dequeue(prompt)]).await
    }
}
