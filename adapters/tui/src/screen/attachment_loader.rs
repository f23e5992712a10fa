//! Keeps track of the files, images and clipboard contents that are on their way into a prompt. Loading takes time,
//! and the user may send the draft meanwhile, so each load remembers which draft it was for.

use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent};
use crush_ports::protocol::Prompt;

use super::draft::Draft;
use super::outbox::Outbox;
use crate::effect::{ChatEffect, DraftNumber};
use crate::pane::Banner;

/// Starts loads, and delivers what they bring.
#[derive(Default)]
pub(super) struct AttachmentLoader {
    drafts_sent: usize,
    loads_under_way: usize,
}

/// The places that a finished load may have to reach.
pub(super) struct Destination<'a> {
    pub draft: &'a mut Draft,
    pub outbox: &'a mut Outbox,
    pub banner: &'a mut Banner,
    /// Whether the model that will get the prompt can see images.
    pub accepts_images: bool,
}

impl AttachmentLoader {
    /// Whether a load is under way. Prompts wait for it, since it may belong to one of them.
    pub(super) fn is_loading(&self) -> bool {
        self.loads_under_way > 0
    }

    pub(super) fn draft_sent(&mut self) {
        self.drafts_sent += 1;
    }

    pub(super) fn load_file(&mut self, path: String) -> ChatEffect {
        ChatEffect::AttachFile { draft: self.start(), path }
    }

    pub(super) fn load_images(&mut self, paths: Vec<PathBuf>, pasted: Option<String>) -> ChatEffect {
        ChatEffect::AttachImages { draft: self.start(), paths, pasted }
    }

    pub(super) fn load_clipboard(&mut self) -> ChatEffect {
        ChatEffect::ReadClipboard(self.start())
    }

    fn start(&mut self) -> DraftNumber {
        self.loads_under_way += 1;
        DraftNumber(self.drafts_sent)
    }

    /// Ends a load that has nothing to deliver.
    pub(super) fn finish(&mut self) {
        self.loads_under_way = self.loads_under_way.saturating_sub(1);
    }

    /// Ends a load, and adds what it brought to its draft. If that draft has been sent, it is waiting in the outbox.
    pub(super) fn deliver(&mut self, number: DraftNumber, result: Result<Prompt, Failure>, to: Destination) {
        self.finish();
        let Some(Prompt { text, mut attachments, .. }) = to.banner.ok_or_show(result) else { return };
        if !to.accepts_images && attachments.iter().any(is_image) {
            attachments.retain(|attachment| !is_image(attachment));
            to.banner.warn("This model does not take images.");
        }
        if let Some(prompt) = to.outbox.recent_prompt_mut(self.drafts_sent.saturating_sub(number.0)) {
            prompt.text += &text;
            prompt.attachments.append(&mut attachments);
            return;
        }
        to.draft.attach(attachments);
        if let Err(failure) = to.draft.insert(&text) {
            to.banner.fail(failure);
        }
    }
}

fn is_image(attachment: &Attachment) -> bool {
    matches!(attachment.content, AttachmentContent::Media(_))
}
