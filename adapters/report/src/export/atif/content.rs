//! The content of a message or a result, which ATIF holds as one text, or as a list of parts if it has an image.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use crush_domain::session::Digest;
use crush_domain::session::message::{AttachmentContent, Media, Message, Part, ToolResult};
use serde_json::{Value, json};

/// The image files that a trajectory refers to.
pub(super) struct Images {
    folder: Option<String>,
    files: BTreeMap<String, Vec<u8>>,
}

impl Images {
    pub(super) fn new(folder: Option<String>) -> Self {
        Self { folder, files: BTreeMap::new() }
    }

    pub(super) fn into_files(self) -> BTreeMap<String, Vec<u8>> {
        self.files
    }

    /// Keeps `media` as a file, and returns the part that refers to it. If it cannot be one, the part is a note.
    fn add(&mut self, media: &Media) -> Value {
        let note = text_part(&format!("[Content of the type {} is left out.]", media.mime_type));
        let Some(folder) = &self.folder else { return note };
        if !media.is_image() {
            return note;
        }
        let Ok(bytes) = BASE64_STANDARD.decode(&media.base64) else { return note };
        let extension = media.mime_type.trim_start_matches("image/");
        // A file is named by its content, so an image that is seen twice is written once.
        let path = format!("{folder}/{:016x}.{extension}", Digest::of(&bytes).0);
        let part = json!({"type": "image", "source": {"media_type": media.mime_type, "path": path}});
        self.files.insert(path, bytes);
        part
    }
}

/// The content of a message from the user, with its attachments.
pub(super) fn of_prompt(message: &Message, images: &mut Images) -> Value {
    let mut parts = Vec::new();
    for part in &message.parts {
        match part {
            Part::Text(text) => parts.push(text_part(text)),
            Part::ShellCommand(run) => parts.push(text_part(&run.as_text())),
            Part::Attachment(attachment) => parts.push(match &attachment.content {
                AttachmentContent::Text { text, .. } => text_part(&format!("[{}]\n{text}", attachment.path)),
                AttachmentContent::Media(media) => images.add(media),
            }),
            Part::Reasoning(_) | Part::ToolCall(_) | Part::ToolResult(_) => {}
        }
    }
    joined_if_all_text(parts)
}

pub(super) fn of_result(result: &ToolResult, images: &mut Images) -> Value {
    let mut parts = vec![text_part(&result.content)];
    if let Some(media) = &result.media {
        parts.push(images.add(media));
    }
    joined_if_all_text(parts)
}

fn text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn joined_if_all_text(parts: Vec<Value>) -> Value {
    let texts: Option<Vec<_>> = parts.iter().map(|part| part["text"].as_str()).collect();
    match texts {
        Some(texts) => texts.join("\n\n").into(),
        None => parts.into(),
    }
}
