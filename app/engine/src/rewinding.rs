//! The timeline's use cases, for sessions that clients may have open.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::message::{Message, MessageId};
use crush_domain::session::SessionId;
use crush_domain::undo::{self, Wish};
use crush_ports::protocol::{Answer, Event, SessionEvent};

use crate::connection::Client;
use crate::timeline::Timeline;
use crate::workspace::Shared;

/// Of the text in one answer.
const SHOWN_BYTES: usize = 4 << 20;

impl Shared {
    pub(crate) fn timeline(&self) -> Timeline {
        Timeline {
            store: self.store.clone(),
            checkpoints: self.checkpoints.clone(),
            cwd: self.config.settings().cwd.clone(),
        }
    }

    pub(crate) async fn preview_rewind(&self, id: &SessionId, wish: &Wish) -> Result<Answer, Failure> {
        let (view, timeline) = (self.peek(id, 0).await?, self.timeline());
        let proposal = timeline.propose(&view.session, &view.messages, wish, false).await?;
        Ok(Answer::Rewind { view: timeline.view(&proposal, SHOWN_BYTES).await? })
    }

    pub(crate) async fn rewind(&self, id: &SessionId, wish: &Wish, is_forced: bool) -> Result<(), Failure> {
        let (live, timeline) = (self.known(id).await?, self.timeline());
        let gate = live.gate.lock().await;
        let claim = live.claim().await?;
        let (session, messages) = live.state().conversation();
        let set_aside = timeline.carry_out(timeline.propose(&session, &messages, wish, is_forced).await?).await?;
        live.refresh().await?;

        if !set_aside.is_empty() {
            live.notice(format!("Your own versions are kept as {}", undo::listed(&set_aside)));
        }
        drop((claim, gate));
        live.unload_if_unused();
        Ok(())
    }

    pub(crate) async fn fork(
        &self,
        client: &Client,
        id: &SessionId,
        before: Option<&MessageId>,
    ) -> Result<(), Failure> {
        let view = self.peek(id, 0).await?;
        let is_whole =
            |message: &&Arc<Message>| view.activity.is_none() || message.model.is_none() || message.finish.is_some();
        let messages: Vec<_> = view.messages.iter().filter(is_whole).cloned().collect();
        let fork = self.timeline().fork(&view.session, &messages, before, self.clock.now()).await?;
        self.hub.broadcast(Event::Session { session: fork.id.clone(), event: SessionEvent::Created(fork.clone()) });
        self.open(&fork.id, &client.inbox).await
    }

    pub(crate) async fn changes(&self, id: &SessionId) -> Result<Answer, Failure> {
        let (files, caveats) = self.timeline().changes(id, &self.peek(id, 0).await?.messages, SHOWN_BYTES).await?;
        Ok(Answer::Changes { files, caveats })
    }
}
