//! Undo, redo, fork, apply and diffs for sessions that clients may have open. The work itself is done by [`Timeline`]
//! and [`Applier`].

use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::OnConflict;
use crush_domain::project::undo::{self, UndoRequest};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_ports::checkpoints::RestoreBackups;
use crush_ports::clock::Clock;
use crush_ports::protocol::{ApplyView, RewindView, SessionChanges, SessionEvent};
use crush_ports::store::Change;

use crate::client::{ClientContext, UndoPreview};
use crate::event_bus::{Inbox, NO_CLIENT};
use crate::session::active::ActiveSession;
use crate::session::registry::SessionRegistry;
use crate::session::timeline::{Applier, Timeline};
use crate::turn::factory::TurnFactory;

/// The diffs in one answer hold at most this much text. Further files are only named.
const MAX_DIFF_BYTES: usize = 4 << 20;

pub(crate) struct Rewinder {
    timeline: Arc<Timeline>,
    applier: Applier,
    sessions: Arc<SessionRegistry>,
    turns: Arc<TurnFactory>,
    clock: Arc<dyn Clock>,
}

impl Rewinder {
    pub(crate) fn new(
        timeline: Arc<Timeline>,
        applier: Applier,
        sessions: Arc<SessionRegistry>,
        turns: Arc<TurnFactory>,
        clock: Arc<dyn Clock>,
    ) -> Self {
        Self { timeline, applier, sessions, turns, clock }
    }

    pub(crate) async fn preview(
        &self,
        client: &ClientContext,
        id: &SessionId,
        request: &UndoRequest,
    ) -> Result<RewindView, Failure> {
        let view = self.sessions.snapshot(id, NO_CLIENT).await?;
        let last_message = view.messages.last().map(|last| last.id.clone());
        client.record_preview(UndoPreview { session: id.clone(), last_message });
        let plan = self.timeline.plan(&view.session, &view.messages, request, OnConflict::Stop).await?;
        self.timeline.preview(&plan, MAX_DIFF_BYTES).await
    }

    pub(crate) async fn rewind(
        &self,
        client: &Arc<ClientContext>,
        id: &SessionId,
        request: &UndoRequest,
        on_conflict: OnConflict,
    ) -> Result<(), Failure> {
        let session = self.sessions.lock_loaded(id).await?;
        let last_message = || session.state().history.messages().last().map(|last| last.id.clone());
        let last_shown = client.take_preview(id).map_or_else(last_message, |preview| preview.last_message);
        let claim = session.claim().await?;
        // The user has confirmed a preview, which did not cover what another client or process has done since.
        if last_message() != last_shown {
            let failure = Failure::new("nothing was done, since another Crush has changed this session meanwhile");
            return Err(failure.hint("look at the session, and ask again").of(Kind::Conflict));
        }
        let row = session.state().history.session().clone();
        let messages = session.state().history.messages().clone();
        self.timeline.end_orphans(id, &messages, request).await?;
        let plan = self.timeline.plan(&row, &messages, request, on_conflict).await?;
        let backups = self.timeline.execute(plan, &claim).await?;
        session.reload().await?;
        report_backups(&session, &backups);
        drop(claim);
        drop(session);
        self.estimate_tokens(client, id).await
    }

    /// Copies the conversation before a prompt, or all of it, to a new session, and opens that for the client.
    pub(crate) async fn fork(
        &self,
        client: &Arc<ClientContext>,
        inbox: &Inbox,
        id: &SessionId,
        before: Option<&MessageId>,
    ) -> Result<(), Failure> {
        let mut view = self.sessions.snapshot(id, NO_CLIENT).await?;
        if view.activity.is_some() {
            // A reply that is still streaming in is left out.
            view.messages.retain(|message| message.model.is_none() || message.finish.is_some());
        }
        let fork = self.timeline.fork(&view.session, &view.messages, before, self.clock.now()).await?;
        self.sessions.announce_created(fork.clone());
        self.sessions.open(&fork.id, inbox).await?;
        self.estimate_tokens(client, &fork.id).await
    }

    pub(crate) async fn preview_apply(&self, id: &SessionId) -> Result<ApplyView, Failure> {
        Ok(self.applier.plan(id, None, MAX_DIFF_BYTES).await?.view)
    }

    /// Merges the work in an idle session's worktree into the main checkout.
    pub(crate) async fn apply(&self, id: &SessionId) -> Result<(), Failure> {
        let session = self.sessions.lock_loaded(id).await?;
        let claim = session.claim().await?;
        let plan = self.applier.plan(id, None, 0).await?;
        self.applier.execute(plan, session.now(), &claim).await?;
        session.reload().await?;
        self.sessions.release(session);
        Ok(())
    }

    pub(crate) async fn changes(&self, id: &SessionId) -> Result<SessionChanges, Failure> {
        let view = self.sessions.snapshot(id, NO_CLIENT).await?;
        self.timeline.changes(id, &view.messages, MAX_DIFF_BYTES).await
    }

    /// No provider has counted the tokens of a conversation that was cut short, so they are estimated.
    async fn estimate_tokens(&self, client: &Arc<ClientContext>, id: &SessionId) -> Result<(), Failure> {
        let session = self.sessions.lock_loaded(id).await?;
        let row = session.state().history.session().clone();
        // Measuring fails if there is no model, and then there is no window to show the use of.
        if row.context_tokens() == 0
            && row.message_count > 0
            && let Ok(breakdown) = self.turns.measure_context(&session, client)
        {
            session.commit(vec![Change::Tokens { prompt: breakdown.used, completion: 0 }]).await?;
            session.emit(SessionEvent::TokensEstimated);
        }
        self.sessions.release(session);
        Ok(())
    }
}

fn report_backups(session: &ActiveSession, backups: &RestoreBackups) {
    let set_aside: Vec<_> = backups.set_aside.iter().map(|path| path.display().to_string()).collect();
    if !set_aside.is_empty() {
        session.notice(format!("Your own versions are kept as {}", undo::listed(&set_aside)));
    }
    if let Some(folder) = &backups.replaced {
        session.notice(format!("The replaced files are kept in {}", folder.display()));
    }
}
