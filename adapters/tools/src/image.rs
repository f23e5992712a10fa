//! Recognises images by their content, and checks them against the limits of providers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::session::message::{MAX_IMAGE_BYTES, MAX_IMAGE_SIDE, Media};
use crush_ports::tool::{ToolContext, ToolError};
use imagesize::ImageType;

/// Returns the MIME type of a file that begins with these bytes, if it is an image in a format that models accept.
pub(crate) fn mime_type(start: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(start).ok()? {
        ImageType::Gif => Some("image/gif"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Png => Some("image/png"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

pub(crate) fn encode(mime_type: &str, bytes: &[u8]) -> Media {
    Media { mime_type: mime_type.into(), base64: BASE64_STANDARD.encode(bytes) }
}

/// Makes the checks that need no content, so that an image that cannot be sent is never read.
pub(crate) fn check_allowed(name: &str, length: u64, context: &ToolContext) -> Result<(), ToolError> {
    if !context.images {
        return Err(format!("{name} is an image, and this model cannot see images.").into());
    }
    if length > MAX_IMAGE_BYTES as u64 {
        let message = format!("{name} has {length} bytes; an image may have {MAX_IMAGE_BYTES}. View a smaller copy.");
        return Err(message.into());
    }
    Ok(())
}

/// Returns the image's size as text, such as `640x480 pixels`. It fails if the image is damaged or too large.
pub(crate) fn checked_dimensions(name: &str, bytes: &[u8]) -> Result<String, ToolError> {
    let size = match imagesize::blob_size(bytes) {
        Ok(size) if size.width > 0 && size.height > 0 => size,
        _ => return Err(format!("{name} is a damaged image: its size cannot be read.").into()),
    };
    let pixels = format!("{}x{} pixels", size.width, size.height);
    if size.width.max(size.height) > MAX_IMAGE_SIDE {
        return Err(format!("{name} has {pixels}; a side may have {MAX_IMAGE_SIDE}. View a smaller copy.").into());
    }
    Ok(pixels)
}
