//! Turns the content blocks of an editor's prompt into one of our prompts.

use agent_client_protocol_schema::v1::{ContentBlock, EmbeddedResourceResource as Resource, Error};
use crush_domain::extension::command::Invocation;
use crush_domain::session::message::{Attachment, AttachmentContent, MAX_IMAGE_BYTES, Media};
use crush_ports::protocol::{Connection, Prompt};

use crate::rpc::errors::{from_failure, invalid_params};

/// The part of a file URI that comes before the path. On Windows the third slash comes before the drive letter.
const FILE_URI_PREFIX: &str = if cfg!(windows) { "file:///" } else { "file://" };

/// Joins the blocks into a prompt. If its text invokes a custom command or a skill, that is expanded.
pub(super) async fn build_prompt(connection: &dyn Connection, blocks: Vec<ContentBlock>) -> Result<Prompt, Error> {
    let mut prompt = Prompt::default();
    for block in blocks {
        match block {
            ContentBlock::Text(block) => prompt.text += &block.text,
            ContentBlock::Image(image) => {
                let content = scaled(Media { mime_type: image.mime_type, base64: image.data }).await?;
                prompt.attachments.push(Attachment { path: "image".into(), content });
            }
            ContentBlock::ResourceLink(link) => {
                let path = append_mention(&mut prompt.text, &link.uri);
                // A file that cannot be attached is still mentioned, so the model can ask to open it.
                if let Ok(file) = connection.attach(None, path).await {
                    prompt.attachments.extend(file.attachments);
                }
            }
            ContentBlock::Resource(embedded) => append_resource(&mut prompt, embedded.resource).await?,
            _ => return Err(unsupported_content()),
        }
    }
    let Some(invocation) = Invocation::parse(std::slice::from_ref(&prompt.text)) else { return Ok(prompt) };
    let expansion = connection.invoke(invocation).await.map_err(from_failure)?;
    let Some(mut expanded) = expansion.into_prompt().map_err(invalid_params)? else { return Ok(prompt) };
    expanded.attachments.extend(prompt.attachments);
    Ok(expanded)
}

/// Scales an image down to the size that providers take in any conversation.
async fn scaled(media: Media) -> Result<AttachmentContent, Error> {
    let scale = move || match crush_image::scale_down(&media.base64, MAX_IMAGE_BYTES) {
        Some(image) => Media { mime_type: image.mime_type, base64: image.base64 },
        None => media,
    };
    let media = tokio::task::spawn_blocking(scale).await.map_err(|_| invalid_params("an image cannot be read"))?;
    Ok(AttachmentContent::Media(media))
}

/// Attaches a resource whose content the editor has sent along.
async fn append_resource(prompt: &mut Prompt, resource: Resource) -> Result<(), Error> {
    let (uri, content) = match resource {
        Resource::TextResourceContents(file) => {
            (file.uri, AttachmentContent::Text { mime_type: "text/plain".into(), text: file.text })
        }
        Resource::BlobResourceContents(blob) => {
            let mime_type = blob.mime_type.unwrap_or_default();
            if !mime_type.starts_with("image/") {
                return Err(unsupported_content());
            }
            (blob.uri, scaled(Media { mime_type, base64: blob.blob }).await?)
        }
        _ => return Err(unsupported_content()),
    };
    let path = append_mention(&mut prompt.text, &uri);
    prompt.attachments.push(Attachment { path, content });
    Ok(())
}

fn unsupported_content() -> Error {
    invalid_params("a prompt holds text, images and files of text")
}

/// Appends `@name` to the text, so that the model sees where the user put the resource. Returns the name, which is a
/// path for a file and the URI for anything else.
fn append_mention(text: &mut String, uri: &str) -> String {
    let name = match uri.strip_prefix(FILE_URI_PREFIX) {
        Some(path) => percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned(),
        None => uri.to_owned(),
    };
    if text.ends_with(|c: char| !c.is_whitespace()) {
        text.push(' ');
    }
    text.push_str(&format!("@{name} "));
    name
}
