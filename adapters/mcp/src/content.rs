//! A server's content, as a model or a prompt takes it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::json::{items, str_of};
use crush_domain::session::message::{Attachment, AttachmentContent, MAX_IMAGE_BYTES, MAX_IMAGE_SIDE, Media};
use crush_ports::mcp::McpResource;
use crush_ports::tool::{ToolError, ToolOutput};
use serde_json::Value;

enum Piece {
    Text(String),
    Image(Media),
}

/// A block of content, or the contents of a resource.
fn piece(block: &Value) -> Piece {
    let block = block.get("resource").unwrap_or(block);
    let (mime_type, uri) = (str_of(&block["mimeType"]), str_of(&block["uri"]));
    match (block["text"].as_str(), block["data"].as_str().or(block["blob"].as_str())) {
        (Some(text), _) => Piece::Text(text.into()),
        (_, Some(data)) if let Some(media) = image(data) => Piece::Image(media),
        (_, Some(data)) => Piece::Text(format!("[{} bytes of {mime_type} cannot be shown] {uri}", data.len() / 4 * 3)),
        _ => Piece::Text(format!("[Resource {uri}] {} {}", str_of(&block["name"]), str_of(&block["description"]))),
    }
}

/// Only one that providers take, since it stays in the history.
fn image(base64: &str) -> Option<Media> {
    let bytes = BASE64_STANDARD.decode(Some(base64).filter(|it| it.len() <= MAX_IMAGE_BYTES / 3 * 4)?).ok()?;
    imagesize::blob_size(&bytes)
        .ok()
        .filter(|it| [it.width, it.height].iter().all(|side| (1..=MAX_IMAGE_SIDE).contains(side)))?;
    let mime_type = format!("image/{:?}", imagesize::image_type(&bytes).ok()?).to_lowercase();
    Some(Media { mime_type, base64: base64.into() })
}

/// A result holds one image at most.
pub(crate) fn output(blocks: &Value, takes_images: bool) -> ToolOutput {
    let (mut output, mut lines) = (ToolOutput::default(), Vec::new());
    for piece in items(blocks).map(piece) {
        match piece {
            Piece::Text(text) => lines.push(text),
            Piece::Image(media) if takes_images && output.media.is_none() => output.media = Some(media),
            Piece::Image(_) if takes_images => lines.push("[A further image is left out]".into()),
            Piece::Image(_) => lines.push("[An image is left out, since this model takes none]".into()),
        }
    }
    ToolOutput { text: lines.join("\n"), ..output }
}

pub(crate) fn result(result: &Value, takes_images: bool) -> Result<ToolOutput, ToolError> {
    let mut output = output(&result["content"], takes_images);
    // Servers are meant to repeat it as text, and most do.
    let repeats = |structured: &Value| {
        items(&result["content"]).any(|it| str_of(&it["text"]).parse::<Value>().is_ok_and(|it| it == *structured))
    };
    if let Some(structured) = result.get("structuredContent").filter(|it| !it.is_null() && !repeats(it))
        && structured["result"] != output.text
    {
        output.text = format!("{}\n{structured}", output.text).trim_start().into();
    }
    match result["isError"] == true {
        true if output.text.is_empty() => Err("The tool failed, and gave no reason.".into()),
        true => Err(output.text.into()),
        false => Ok(output),
    }
}

pub(crate) fn prompt(answer: &Value) -> String {
    let said = items(&answer["messages"]).filter(|message| message["role"] == "user");
    output(&said.map(|message| message["content"].clone()).collect(), false).text
}

/// A part with an address of its own goes by that.
pub(crate) fn attachments(answer: &Value, resource: &McpResource) -> Vec<Attachment> {
    let attachment = |block: &Value| {
        let mime_type =
            block["mimeType"].as_str().filter(|kind| kind.starts_with("text/")).unwrap_or("text/plain").into();
        let content = match piece(block) {
            Piece::Text(text) => AttachmentContent::Text { mime_type, text },
            Piece::Image(media) => AttachmentContent::Media(media),
        };
        let own = block["uri"].as_str().filter(|uri| *uri != resource.uri);
        Attachment { path: own.map_or_else(|| resource.mention(), str::to_owned), content }
    };
    items(&answer["contents"]).map(attachment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_that_a_provider_would_refuse_becomes_a_note() {
        for data in ["not base64!", "data:image/png;base64,AAAA", "AAAA"] {
            let output = output(&serde_json::json!([{"type": "image", "mimeType": "image/png", "data": data}]), true);
            assert!(output.media.is_none() && output.text.contains("cannot be shown"), "{data}");
        }
    }
}
