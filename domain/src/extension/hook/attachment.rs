//! How a hook's text for the model is stored in a message. These methods live here because sessions know nothing of hooks.

use super::HookEvent;
use crate::session::message::{Attachment, AttachmentContent};

impl Attachment {
    /// A hook's words for the model, kept as an attachment because Go Crush can read that. `None` if there are none.
    pub fn from_hook(event: HookEvent, text: &str) -> Option<Self> {
        let content = AttachmentContent::Text { mime_type: "text/plain".into(), text: text.to_owned() };
        (!text.is_empty()).then(|| Self { path: format!("hook:{event}"), content })
    }

    pub fn hook_event(&self) -> Option<HookEvent> {
        HookEvent::parse(self.path.strip_prefix("hook:")?).ok()
    }
}
