//! The reply that is streaming in.

use std::sync::Arc;

use crush_domain::session::message::{Delta, Message, Part};
use crush_ports::protocol::SessionEvent;
use crush_ports::store::Change;
use futures_util::FutureExt;

use super::Live;

impl Live {
    /// Works on the draft. Clients first hear of it here, so a request that fails outright leaves no trace.
    pub(crate) fn draft(&self, blank: &Message, change: impl FnOnce(&mut Message)) {
        let mut state = self.state();
        change(state.draft.get_or_insert_with(|| {
            self.emit(SessionEvent::Message(Arc::new(blank.clone())));
            blank.clone()
        }));
    }

    pub(crate) fn extend_draft(&self, blank: &Message, delta: Delta) {
        self.draft(blank, |draft| {
            draft.append(&delta, self.clock.now());
            self.emit(SessionEvent::Delta { message: draft.id.clone(), delta });
        });
    }

    /// Empties the draft for another attempt, so that no text is doubled.
    pub(crate) fn restart_draft(&self, blank: &Message) {
        if let Some(draft) = &mut self.state().draft {
            draft.clone_from(blank);
            self.emit(SessionEvent::Message(Arc::new(draft.clone())));
        }
    }

    pub(crate) fn copy_draft(&self) -> Option<Message> {
        self.state().draft.clone()
    }

    /// The draft without its calls, which will never run.
    pub(crate) fn unfinished_draft(&self) -> Option<Message> {
        let mut draft = self.copy_draft()?;
        draft.parts.retain(|part| !matches!(part, Part::ToolCall(_)));
        Some(draft)
    }

    /// Keeps the text so far in case of a crash. The finished reply takes its place.
    pub(crate) fn save_draft(&self) {
        let Some(draft) = self.unfinished_draft() else { return };
        let (store, id) = (self.store.clone(), self.id.clone());
        let mut saving = Box::pin(async move {
            if let Err(failure) = store.commit(&id, vec![Change::Message(Arc::new(draft))]).await {
                tracing::warn!(error = %failure.message, "could not save a partial reply");
            }
        });
        // Started here, so that it comes before any later write, but not awaited, so that the reply streams on.
        if (&mut saving).now_or_never().is_none() {
            tokio::spawn(saving);
        }
    }

    /// Forgets a draft that could not be stored.
    pub(crate) fn drop_draft(&self) {
        self.state().draft = None;
    }
}
