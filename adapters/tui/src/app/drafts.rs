//! Keeps what is unsent through a crash or an exit.

use std::sync::Arc;
use std::time::Duration;

use crush_ports::protocol::Prompt;

use super::App;

const SAVE_DELAY: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct DraftAutosave {
    saved: Prompt,
    /// From when a save is planned until it is done, and during recovery, so that none overtakes another.
    is_busy: bool,
    has_recovered: bool,
    has_failed: bool,
}

impl App {
    pub(super) fn recover_draft(&mut self) {
        let drafts = Arc::clone(&self.desktop.drafts);
        self.autosave.is_busy = true;
        self.background(
            move || drafts.recover(),
            |app, draft| {
                if let Some(draft) = draft {
                    app.autosave.saved = draft.clone();
                    app.composer.restore(draft);
                    app.info("Your unsent draft is back.");
                }
                app.autosave.has_recovered = true;
                app.save_draft();
            },
        );
    }

    pub(super) fn draft_changed(&mut self) {
        if !std::mem::replace(&mut self.autosave.is_busy, true) {
            self.after(SAVE_DELAY, App::save_draft);
        }
    }

    /// Ends without saving what is unsent, since another has been given it.
    pub(crate) fn hand_over(mut self) {
        self.autosave.saved = self.unsent();
    }

    /// The draft, after the prompts that have not gone out.
    fn unsent(&self) -> Prompt {
        let draft = self.composer.draft();
        let all = || self.outbox.prompts.iter().chain([&draft]);
        let texts: Vec<_> = all().map(|prompt| &*prompt.text).filter(|text| !text.is_empty()).collect();
        Prompt { text: texts.join("\n"), attachments: all().flat_map(|prompt| prompt.attachments.clone()).collect() }
    }

    fn save_draft(&mut self) {
        let (drafts, draft) = (Arc::clone(&self.desktop.drafts), self.unsent());
        self.autosave.is_busy = draft != self.autosave.saved;
        if !self.autosave.is_busy {
            return;
        }
        self.background(
            move || (drafts.save(&draft), draft),
            |app, (result, draft)| {
                if let Err(failure) = result
                    && !std::mem::replace(&mut app.autosave.has_failed, true)
                {
                    app.warn(&failure.message);
                }
                app.autosave.saved = draft;
                // It may have changed meanwhile.
                app.after(SAVE_DELAY, App::save_draft);
            },
        );
    }
}

/// Also runs after a signal, a panic or a lost terminal.
impl Drop for App {
    fn drop(&mut self) {
        let draft = self.unsent();
        let may_be_saving = self.autosave.is_busy && self.autosave.has_recovered;
        if (may_be_saving || draft != self.autosave.saved)
            && let Err(failure) = self.desktop.drafts.save(&draft)
        {
            tracing::warn!("{}", failure.message);
        }
    }
}
