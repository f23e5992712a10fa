//! Images on the user's machine.

use std::io::{Cursor, Read};
use std::path::Path;

use base64::Engine;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent, MAX_IMAGE_BYTES, Media};
use crush_ports::desktop::{LocalEntry, LocalFiles, Pixels};
use image::{DynamicImage, ImageFormat, ImageReader};

const MAX_FILE_BYTES: u64 = 50 << 20;
/// Providers scale anything larger down themselves, and refuse it in a conversation of many images.
const MAX_SENT_SIDE: u32 = 2000;
const MAX_LISTED: usize = 10_000;

pub(crate) struct Images;

impl LocalFiles for Images {
    fn list(&self, folder: &Path) -> Result<Vec<LocalEntry>, Failure> {
        let entries =
            folder.read_dir().map_err(|error| Failure::new(format!("cannot list {}: {error}", folder.display())))?;
        let visible = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let entries = visible.map(|entry| LocalEntry { is_folder: entry.path().is_dir(), path: entry.path() });
        let mut entries: Vec<_> =
            entries.filter(|entry| entry.is_folder || is_image(&entry.path)).take(MAX_LISTED).collect();
        entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.path.to_string_lossy().to_lowercase()));
        Ok(entries)
    }

    fn image(&self, path: &Path) -> Result<Attachment, Failure> {
        image(path)
    }

    fn thumbnail(&self, path: &Path, width: u32, height: u32) -> Result<Pixels, Failure> {
        let image = read(path).and_then(|bytes| decode(&bytes)).map_err(|cause| unusable(path, &cause))?;
        let small = image.thumbnail(width.max(1), height.max(1)).into_rgb8();
        Ok(Pixels { width: small.width(), rgb: small.pixels().map(|pixel| pixel.0).collect() })
    }
}

/// By its name.
pub fn is_image(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

/// Scaled down if providers would refuse its size.
pub fn image(path: &Path) -> Result<Attachment, Failure> {
    let media = read(path).and_then(fit_to_send).map_err(|cause| unusable(path, &cause))?;
    Ok(Attachment { path: path.to_string_lossy().into(), content: AttachmentContent::Media(media) })
}

fn unusable(path: &Path, cause: &str) -> Failure {
    Failure::new(format!("cannot use {} as an image: {cause}", path.display()))
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(format!("it is not a file of at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    Ok(bytes)
}

/// The reader's own limit refuses an image that would take over 512 MiB.
fn decode(bytes: &[u8]) -> Result<DynamicImage, String> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(|error| error.to_string())?;
    reader.decode().map_err(|error| error.to_string())
}

/// An image that is small enough is sent as it is.
pub(crate) fn fit_to_send(bytes: Vec<u8>) -> Result<Media, String> {
    let (image, format) = (decode(&bytes)?, image::guess_format(&bytes).map_err(|error| error.to_string())?);
    let media = |format: ImageFormat, bytes: &[u8]| Media {
        mime_type: format.to_mime_type().into(),
        base64: base64::prelude::BASE64_STANDARD.encode(bytes),
    };
    let side = image.width().max(image.height());
    if bytes.len() <= MAX_IMAGE_BYTES && side <= MAX_SENT_SIDE {
        return Ok(media(format, &bytes));
    }
    let smaller = image.thumbnail(side.min(MAX_SENT_SIDE), side.min(MAX_SENT_SIDE)).into_rgb8();
    // PNG keeps a screenshot's text sharp; a photograph fits only as JPEG.
    for format in [ImageFormat::Png, ImageFormat::Jpeg] {
        let mut encoded = Cursor::new(Vec::new());
        smaller.write_to(&mut encoded, format).map_err(|error| error.to_string())?;
        if encoded.get_ref().len() <= MAX_IMAGE_BYTES {
            return Ok(media(format, encoded.get_ref()));
        }
    }
    Err("it is too large even when scaled down".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_are_listed_scaled_to_fit_and_checked() {
        let dir = tempfile::tempdir().unwrap();
        let [folder, fake, wide] = ["z", "Fake.png", "wide.PNG"].map(|name| dir.path().join(name));
        std::fs::create_dir(&folder).unwrap();
        ["Fake.png", "notes.txt"].iter().for_each(|name| std::fs::write(dir.path().join(name), "text").unwrap());
        image::RgbImage::new(4000, 20).save_with_format(&wide, ImageFormat::Png).unwrap();

        let listed: Vec<_> = Images.list(dir.path()).unwrap().into_iter().map(|entry| entry.path).collect();
        assert_eq!(listed, [folder, fake.clone(), wide.clone()]);
        assert!(Images.image(&fake).unwrap_err().message.contains("Fake.png"));
        let AttachmentContent::Media(sent) = Images.image(&wide).unwrap().content else { panic!("not an image") };
        let sent = decode(&base64::prelude::BASE64_STANDARD.decode(sent.base64).unwrap()).unwrap();
        assert_eq!((sent.width(), sent.height()), (2000, 10));
        assert_eq!(Images.thumbnail(&wide, 200, 200).unwrap().rgb.len(), 200);
    }
}
