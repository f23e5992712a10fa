//! Keeps what the user has written but not sent, so that it comes back after a crash or an exit.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_ports::desktop::Drafts;
use crush_ports::protocol::Prompt;

use crate::effect::{Effect, Effects, RootEffect, RootResult};
use crate::pane::Banner;

const SAVE_DELAY: Duration = Duration::from_millis(400);

/// Saves the draft a moment after it changes. It runs one save at a time, so that none can overtake another.
pub(super) struct DraftAutosave {
    /// Only the save on exit uses this. The others are effects.
    drafts: Arc<dyn Drafts>,
    saved: Prompt,
    phase: Phase,
    /// The user is warned about the first failure only.
    has_warned: bool,
}

#[derive(PartialEq)]
enum Phase {
    /// The draft of an earlier run is being looked for.
    Recovering,
    Idle,
    /// A save is planned or under way.
    Saving,
}

impl DraftAutosave {
    /// Nothing is saved in the background until recovery has ended with a first call of [`Self::save`].
    pub(super) fn new(drafts: Arc<dyn Drafts>) -> Self {
        Self { drafts, saved: Prompt::default(), phase: Phase::Recovering, has_warned: false }
    }

    /// Records that `draft` needs no saving.
    pub(super) fn mark_saved(&mut self, draft: Prompt) {
        self.saved = draft;
    }

    pub(super) fn draft_changed(&mut self, effects: &mut Effects) {
        if self.phase == Phase::Idle {
            self.phase = Phase::Saving;
            effects.push(Effect::after(SAVE_DELAY, RootResult::DraftSaveDue));
        }
    }

    pub(super) fn save(&mut self, draft: Prompt, effects: &mut Effects) {
        if draft == self.saved {
            self.phase = Phase::Idle;
        } else {
            self.phase = Phase::Saving;
            effects.push(RootEffect::SaveDraft(draft));
        }
    }

    pub(super) fn save_finished(
        &mut self,
        draft: Prompt,
        result: Result<(), Failure>,
        banner: &mut Banner,
        effects: &mut Effects,
    ) {
        if let Err(failure) = result
            && !self.has_warned
        {
            self.has_warned = true;
            banner.warn(&failure.message);
        }
        self.saved = draft;
        // The draft may have changed while it was being saved.
        effects.push(Effect::after(SAVE_DELAY, RootResult::DraftSaveDue));
    }

    /// Saves on this thread. A save that is under way may hold an older draft, so it is never relied on.
    pub(super) fn save_on_exit(&self, draft: &Prompt) {
        if self.phase != Phase::Saving && *draft == self.saved {
            return;
        }
        if let Err(failure) = self.drafts.save(draft) {
            tracing::warn!("{}", failure.message);
        }
    }
}
