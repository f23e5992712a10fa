//! Turns an image file into what a model is sent.

use crush_domain::session::message::{MAX_IMAGE_BYTES, Media};
use crush_image::MAX_FILE_BYTES;
use crush_ports::tool::{ToolContext, ToolError};

/// Makes the checks that need no content, so that an image that cannot be sent is never read.
pub(crate) fn check_allowed(name: &str, length: u64, context: &ToolContext) -> Result<(), ToolError> {
    if !context.images {
        return Err(format!("{name} is an image, and this model cannot see images.").into());
    }
    if length > MAX_FILE_BYTES {
        return Err(format!("{name} is an image of over {} MiB. View a smaller copy.", MAX_FILE_BYTES >> 20).into());
    }
    Ok(())
}

/// Returns the image, scaled down if need be, and its size as text, such as `640x480 pixels`.
pub(crate) fn prepare(bytes: &[u8]) -> Result<(Media, String), String> {
    let image = crush_image::prepare(bytes, MAX_IMAGE_BYTES)?;
    let size = image.describe_size();
    Ok((Media { mime_type: image.mime_type, base64: image.base64 }, size))
}
