//! Lists and reads images on the user's machine.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent, MAX_IMAGE_BYTES, Media};
use crush_image::{MAX_FILE_BYTES, Sendable};
use crush_ports::desktop::{LocalEntry, LocalFiles, Pixels};
use image::{DynamicImage, ImageFormat};

const MAX_LISTED_ENTRIES: usize = 10_000;

/// The local file system, as the image picker sees it.
pub(crate) struct LocalImages;

impl LocalFiles for LocalImages {
    fn list(&self, folder: &Path) -> Result<Vec<LocalEntry>, Failure> {
        let dir_entries =
            folder.read_dir().map_err(|error| Failure::new(format!("cannot list {}: {error}", folder.display())))?;
        let mut entries = Vec::new();
        for dir_entry in dir_entries.flatten() {
            let is_hidden = dir_entry.file_name().as_encoded_bytes().starts_with(b".");
            if is_hidden {
                continue;
            }
            let path = dir_entry.path();
            let is_folder = path.is_dir();
            if is_folder || is_image(&path) {
                entries.push(LocalEntry { path, is_folder });
            }
            if entries.len() == MAX_LISTED_ENTRIES {
                break;
            }
        }
        entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.path.to_string_lossy().to_lowercase()));
        Ok(entries)
    }

    fn image(&self, path: &Path) -> Result<Attachment, Failure> {
        image(path)
    }

    fn thumbnail(&self, path: &Path, width: u32, height: u32) -> Result<Pixels, Failure> {
        let image = read_file(path).and_then(|bytes| decode(&bytes)).map_err(|cause| unusable_image(path, &cause))?;
        let small = image.thumbnail(width.max(1), height.max(1)).into_rgb8();
        Ok(Pixels { width: small.width(), rgb: small.pixels().map(|pixel| pixel.0).collect() })
    }
}

/// Whether the extension of `path` is that of an image format that can be read. The file is not opened.
pub fn is_image(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

/// Reads an image as an attachment. It is scaled down if providers would refuse its size.
pub fn image(path: &Path) -> Result<Attachment, Failure> {
    let media =
        read_file(path).and_then(|bytes| encode_for_sending(&bytes)).map_err(|cause| unusable_image(path, &cause))?;
    Ok(Attachment { path: path.to_string_lossy().into(), content: AttachmentContent::Media(media) })
}

fn unusable_image(path: &Path, cause: &str) -> Failure {
    Failure::new(format!("cannot use {} as an image: {cause}", path.display()))
}

fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(format!("it is not a file of at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    let file = File::open(path).map_err(|error| error.to_string())?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> Result<DynamicImage, String> {
    crush_image::decode(bytes).map_err(|error| error.to_string())
}

/// Prepares the bytes of an image file for a provider, and scales the image down if need be.
pub(crate) fn encode_for_sending(bytes: &[u8]) -> Result<Media, String> {
    let Sendable { mime_type, base64, .. } = crush_image::prepare(bytes, MAX_IMAGE_BYTES)?;
    Ok(Media { mime_type, base64 })
}

#[cfg(test)]
mod tests {
    use base64::Engine;

    use super::*;

    #[test]
    fn images_are_listed_scaled_to_fit_and_checked() {
        let dir = tempfile::tempdir().unwrap();
        let folder = dir.path().join("z");
        let fake = dir.path().join("Fake.png");
        let wide = dir.path().join("wide.PNG");
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(&fake, "text").unwrap();
        std::fs::write(dir.path().join("notes.txt"), "text").unwrap();
        image::RgbImage::new(4000, 20).save_with_format(&wide, ImageFormat::Png).unwrap();

        let listed: Vec<_> = LocalImages.list(dir.path()).unwrap().into_iter().map(|entry| entry.path).collect();
        assert_eq!(listed, [folder, fake.clone(), wide.clone()]);
        assert!(LocalImages.image(&fake).unwrap_err().message.contains("Fake.png"));
        let AttachmentContent::Media(sent) = LocalImages.image(&wide).unwrap().content else { panic!("not an image") };
        let sent = decode(&base64::prelude::BASE64_STANDARD.decode(sent.base64).unwrap()).unwrap();
        assert_eq!((sent.width(), sent.height()), (2000, 10));
        assert_eq!(LocalImages.thumbnail(&wide, 200, 200).unwrap().rgb.len(), 200);
    }
}
