//! Turns a server's content into what a model or a prompt can take: text, and images that providers accept.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::session::message::{Attachment, AttachmentContent, MAX_IMAGE_BYTES, Media};
use crush_image::Sendable;
use crush_ports::mcp::McpResource;
use crush_ports::tool::{ToolError, ToolOutput};
use rmcp::model::Role;
use serde_json::Value;

use crate::messages::{CallToolResult, ContentBlock, GetPromptResult};

const IMAGE_NOT_TAKEN: &str = "[An image is left out, since this model takes none]";

/// A block in a form that a model can take.
enum Content {
    Text(String),
    /// The bytes of an image file, which may yet turn out to be damaged.
    Image(Vec<u8>),
}

/// Runs a conversion on another thread, since scaling an image can take a second.
pub(crate) async fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| format!("The server's answer cannot be read: {error}"))
}

/// Converts a block. One that is neither text nor an image becomes a note that describes it.
fn convert(mut block: ContentBlock) -> Content {
    if let Some(embedded) = block.resource.take() {
        block = *embedded;
    }
    if let Some(text) = block.text {
        return Content::Text(text);
    }
    let uri = block.uri.unwrap_or_default();
    let Some(data) = block.data.or(block.blob) else {
        return Content::Text(format!("[Resource {uri}] {} {}", block.name, block.description));
    };
    match BASE64_STANDARD.decode(&data) {
        Ok(bytes) if crush_image::is_image(&bytes) => Content::Image(bytes),
        _ => Content::Text(format!("[{} bytes of {} cannot be shown] {uri}", data.len() / 4 * 3, block.mime_type)),
    }
}

/// Scales an image down if need be. The error is the note that takes the place of one that providers would refuse.
fn prepare_image(bytes: &[u8]) -> Result<Sendable, String> {
    crush_image::prepare(bytes, MAX_IMAGE_BYTES).map_err(|cause| format!("[An image cannot be shown: {cause}]"))
}

fn into_media(image: Sendable) -> Media {
    Media { mime_type: image.mime_type, base64: image.base64 }
}

/// Joins blocks into a tool's output, which holds one image at most.
pub(crate) fn tool_output(blocks: Vec<ContentBlock>, model_takes_images: bool) -> ToolOutput {
    let mut lines = Vec::new();
    let mut media = None;
    for block in blocks {
        match convert(block) {
            Content::Text(text) => lines.push(text),
            Content::Image(_) if !model_takes_images => lines.push(IMAGE_NOT_TAKEN.into()),
            Content::Image(_) if media.is_some() => lines.push("[A further image is left out]".into()),
            Content::Image(bytes) => match prepare_image(&bytes) {
                Ok(image) => {
                    if image.scaled_from.is_some() {
                        lines.push(format!("[The image has {}]", image.describe_size()));
                    }
                    media = Some(into_media(image));
                }
                Err(note) => lines.push(note),
            },
        }
    }
    ToolOutput { text: lines.join("\n"), media, ..ToolOutput::default() }
}

/// Converts the result of a tool call.
pub(crate) fn call_result(result: CallToolResult, model_takes_images: bool) -> Result<ToolOutput, ToolError> {
    // Servers are meant to repeat structured content as text, and most do. It is added only for those that do not.
    let structured = result.structured_content.filter(|structured| !is_repeated_as_json(structured, &result.content));
    let mut output = tool_output(result.content, model_takes_images);
    // A server may also wrap its plain text as `{"result": TEXT}`, which adds nothing.
    if let Some(structured) = structured
        && structured["result"] != output.text
    {
        output.text = format!("{}\n{structured}", output.text).trim_start().into();
    }
    if !result.is_error {
        return Ok(output);
    }
    if output.text.is_empty() {
        return Err("The tool failed, and gave no reason.".into());
    }
    Err(output.text.into())
}

fn is_repeated_as_json(structured: &Value, blocks: &[ContentBlock]) -> bool {
    let mut texts = blocks.iter().filter_map(|block| block.text.as_deref());
    texts.any(|text| text.parse::<Value>().is_ok_and(|json| json == *structured))
}

/// Returns the text of the messages that a prompt gives to the user's role.
pub(crate) fn prompt_text(result: GetPromptResult) -> String {
    let mut lines = Vec::new();
    for message in result.messages {
        if message.role != Some(Role::User) {
            continue;
        }
        match convert(message.content) {
            Content::Text(text) => lines.push(text),
            Content::Image(_) => lines.push(IMAGE_NOT_TAKEN.into()),
        }
    }
    lines.join("\n")
}

/// Converts one part of a resource. A part with a URI of its own is named by that, and any other by the resource.
pub(crate) fn attachment(block: ContentBlock, resource: &McpResource) -> Attachment {
    let path = match &block.uri {
        Some(uri) if *uri != resource.uri => uri.clone(),
        _ => resource.mention(),
    };
    let mime_type = if block.mime_type.starts_with("text/") { block.mime_type.clone() } else { "text/plain".into() };
    let content = match convert(block) {
        Content::Text(text) => AttachmentContent::Text { mime_type, text },
        Content::Image(bytes) => match prepare_image(&bytes) {
            Ok(image) => AttachmentContent::Media(into_media(image)),
            Err(text) => AttachmentContent::Text { mime_type, text },
        },
    };
    Attachment { path, content }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::messages;

    #[test]
    fn an_image_that_a_provider_would_refuse_becomes_a_note() {
        for data in ["not base64!", "data:image/png;base64,AAAA", "AAAA", "iVBORw0KGgoAAAANSUhEUgAAH0AAAAACCAIAAAA="] {
            let block = messages::parse(json!({"type": "image", "mimeType": "image/png", "data": data}));
            let output = tool_output(vec![block], true);
            assert!(output.media.is_none() && output.text.contains("cannot be shown"), "{data}");
        }
    }

    #[test]
    fn a_faulty_block_does_not_spoil_a_result() {
        let content = json!([
            {"text": "has no type"},
            {"type": "resource", "resource": {"text": "has no uri"}},
            {"type": "resource_link", "uri": "rail://map", "name": "Map", "description": 7},
        ]);
        let result = json!({"content": content, "structuredContent": {"free": 3}, "isError": "no"});
        let result = messages::parse_result(serde_json::from_value(result).unwrap());
        let text = call_result(result, true).ok().unwrap().text;
        assert_eq!(text, "has no type\nhas no uri\n[Resource rail://map] Map \n{\"free\":3}");
    }
}
