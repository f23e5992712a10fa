//! The timeline's use cases, for sessions that clients may have open.

use std::sync::Arc;

use crush_domain::context::compaction::Breakdown;
use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::OnConflict;
use crush_domain::project::undo::{self, UndoRequest};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Message, MessageId};
use crush_ports::protocol::{Event, RewindView, SessionChanges, SessionEvent};
use crush_ports::store::Change;

use crate::agent;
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
            cwd: self.settings.settings().cwd.clone(),
        }
    }

    pub(crate) async fn preview_rewind(&self, id: &SessionId, request: &UndoRequest) -> Result<RewindView, Failure> {
        let (view, timeline) = (self.peek(id, 0).await?, self.timeline());
        let proposal = timeline.propose(&view.session, &view.messages, request, OnConflict::Stop).await?;
        timeline.view(&proposal, SHOWN_BYTES).await
    }

    pub(crate) async fn rewind(
        &self,
        client: &Client,
        id: &SessionId,
        request: &UndoRequest,
        is_forced: bool,
    ) -> Result<(), Failure> {
        let (live, timeline) = (self.known(id).await?, self.timeline());
        let gate = live.gate.lock().await;
        let claim = live.claim().await?;
        let (session, messages) = live.state().conversation();
        let on_conflict = if is_forced { OnConflict::SetAside } else { OnConflict::Stop };
        timeline.end_orphans(id, &messages, request).await?;
        let salvaged = timeline.carry_out(timeline.propose(&session, &messages, request, on_conflict).await?).await?;
        let set_aside: Vec<_> = salvaged.set_aside.iter().map(|path| path.display().to_string()).collect();
        live.refresh().await?;

        if !set_aside.is_empty() {
            live.notice(format!("Your own versions are kept as {}", undo::listed(&set_aside)));
        }
        if let Some(folder) = &salvaged.replaced {
            live.notice(format!("The replaced files are kept in {}", folder.display()));
        }
        drop((claim, gate));
        self.guess_tokens(client, id).await
    }

    /// No provider has counted a conversation that was cut short. Without a model there is no window to fill.
    async fn guess_tokens(&self, client: &Client, id: &SessionId) -> Result<(), Failure> {
        let session = self.known(id).await?.state().session.clone();
        let Ok(Breakdown { used, .. }) = agent::breakdown(client, id).await else { return Ok(()) };
        if session.context_tokens() == 0 && session.message_count > 0 {
            self.amend(id, vec![Change::Tokens { prompt: used, completion: 0 }]).await?;
            self.live_or_new(id).emit(SessionEvent::TokensEstimated);
        }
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
        self.open(&fork.id, &client.inbox).await?;
        self.guess_tokens(client, &fork.id).await
    }

    pub(crate) async fn changes(&self, id: &SessionId) -> Result<SessionChanges, Failure> {
        let (files, caveats) = self.timeline().changes(id, &self.peek(id, 0).await?.messages, SHOWN_BYTES).await?;
        Ok(SessionChanges { files, caveats })
    }
}
