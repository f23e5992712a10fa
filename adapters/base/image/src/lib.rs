//! Reads images, and scales them down to a size that providers accept.
//!
//! This crate depends on no other crate of ours.

use std::fmt;
use std::io::Cursor;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};

/// The largest image file that is read.
pub const MAX_FILE_BYTES: u64 = 50 << 20;
/// The longest side, in pixels, of an image that is sent. Providers scale a larger image down themselves, or refuse it
/// in a conversation with many images.
const MAX_SENT_SIDE: u32 = 2000;

/// An image that is ready for a provider.
#[derive(Debug)]
pub struct Sendable {
    pub mime_type: String,
    pub base64: String,
    pub size: Size,
    /// The size that the image had before, if it has been scaled down.
    pub scaled_from: Option<Size>,
}

/// The width and the height of an image in pixels. It is shown as `640x480`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(pub u32, pub u32);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.0, self.1)
    }
}

impl Sendable {
    /// Describes the size. A model needs both sizes to turn a point that it sees into one on the original.
    pub fn describe_size(&self) -> String {
        match self.scaled_from {
            Some(original) => format!("{original} pixels, shown at {}", self.size),
            None => format!("{} pixels", self.size),
        }
    }
}

/// Whether a file that begins with these bytes is an image in a format that models accept.
pub fn is_image(start: &[u8]) -> bool {
    image::guess_format(start).is_ok_and(|format| format.reading_enabled())
}

/// Decodes an image and turns it upright. One that would take more than 512 MiB of memory is refused.
pub fn decode(bytes: &[u8]) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    let mut limits = Limits::default();
    limits.reserve(decoder.total_bytes())?;
    decoder.set_limits(limits)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Prepares the bytes of an image file for a provider that takes up to `max_bytes`. An image that is small enough is
/// sent as it is, and a larger one is scaled down and encoded again. This can take a second, and blocks meanwhile.
pub fn prepare(bytes: &[u8], max_bytes: usize) -> Result<Sendable, String> {
    let image = decode(bytes).map_err(|error| error.to_string())?;
    let format = image::guess_format(bytes).map_err(|error| error.to_string())?;
    let original = Size(image.width(), image.height());
    if image.width() == 0 || image.height() == 0 {
        return Err("it has no pixels".into());
    }
    let has_long_side = image.width().max(image.height()) > MAX_SENT_SIDE;
    if bytes.len() <= max_bytes && !has_long_side {
        return Ok(sendable(format, bytes, original, original));
    }

    let scaled = if has_long_side { image.thumbnail(MAX_SENT_SIDE, MAX_SENT_SIDE) } else { image };
    let size = Size(scaled.width(), scaled.height());
    // PNG is tried first, because it keeps the text in a screenshot sharp. A photograph fits only as JPEG.
    for format in [ImageFormat::Png, ImageFormat::Jpeg] {
        let encoded = encode(&scaled, format).map_err(|error| error.to_string())?;
        if encoded.len() <= max_bytes {
            return Ok(sendable(format, &encoded, size, original));
        }
    }
    Err("it is too large even when scaled down".into())
}

/// Scales down an image that a client has sent in base64. Returns `None` if it needs no scaling or cannot be read, and
/// it is then the provider's to judge. Like [`prepare`], this blocks.
pub fn scale_down(base64: &str, max_bytes: usize) -> Option<Sendable> {
    let image = prepare(&BASE64_STANDARD.decode(base64).ok()?, max_bytes).ok()?;
    image.scaled_from.is_some().then_some(image)
}

/// Transparency is kept where the format has it. Without it, dark lines on a clear ground would be black on black.
fn encode(image: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let keeps_alpha = format == ImageFormat::Png && image.color().has_alpha();
    let pixels: DynamicImage = if keeps_alpha { image.to_rgba8().into() } else { image.to_rgb8().into() };
    let mut encoded = Cursor::new(Vec::new());
    pixels.write_to(&mut encoded, format)?;
    Ok(encoded.into_inner())
}

fn sendable(format: ImageFormat, bytes: &[u8], size: Size, original: Size) -> Sendable {
    Sendable {
        mime_type: format.to_mime_type().into(),
        base64: BASE64_STANDARD.encode(bytes),
        size,
        scaled_from: (size != original).then_some(original),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clear_png(width: u32, height: u32) -> Vec<u8> {
        encode(&DynamicImage::new_rgba8(width, height), ImageFormat::Png).unwrap()
    }

    #[test]
    fn an_image_that_fits_is_sent_as_it_is() {
        let bytes = clear_png(2000, 3);
        let sent = prepare(&bytes, bytes.len()).unwrap();
        assert_eq!(sent.describe_size(), "2000x3 pixels");
        assert_eq!(sent.base64, BASE64_STANDARD.encode(bytes));
    }

    #[test]
    fn a_long_image_is_scaled_down_and_stays_transparent() {
        let sent = prepare(&clear_png(1, 9000), 1 << 20).unwrap();
        assert_eq!(sent.describe_size(), "1x9000 pixels, shown at 1x2000");
        let image = decode(&BASE64_STANDARD.decode(sent.base64).unwrap()).unwrap();
        assert_eq!(image.into_rgba8().get_pixel(0, 1999).0, [0; 4]);
    }

    #[test]
    fn a_damaged_or_enormous_image_is_refused() {
        assert!(prepare(&clear_png(9, 9)[..40], 1 << 20).is_err());
        let enormous = b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
        assert!(prepare(enormous, 1 << 20).unwrap_err().contains("limit"));
    }
}
