//! Stores a hook's text for the model in a message. These methods live here because sessions know nothing of hooks.

use super::HookEvent;
use crate::session::message::{Attachment, AttachmentContent};

impl Attachment {
    /// Wraps a hook's text for the model, or returns `None` if it is empty. It is stored as an attachment because Go
    /// Crush can read that.
    pub fn from_hook(event: HookEvent, text: &str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let content = AttachmentContent::Text { mime_type: "text/plain".into(), text: text.to_owned() };
        Some(Self { path: format!("hook:{event}"), content })
    }

    /// Returns the event whose hook made this attachment, if a hook did.
    pub fn hook_event(&self) -> Option<HookEvent> {
        HookEvent::parse(self.path.strip_prefix("hook:")?).ok()
    }
}
