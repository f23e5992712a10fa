//! Recognizes pastes that should become attachments instead of text: long texts, and the paths of images.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent};

use crate::widgets::text::BaseDirs;

/// A paste with more lines than this counts as long.
const MAX_LINES: usize = 10;
/// A paste with a longer line than this counts as long.
const MAX_LINE_BYTES: usize = 1000;
const MAX_ATTACHED_BYTES: usize = 5 << 20;
const IMAGE_EXTENSIONS: [&str; 5] = ["gif", "jpeg", "jpg", "png", "webp"];

/// Whether `text` is so long that it would bury the rest of the draft in the editor.
pub(crate) fn is_long(text: &str) -> bool {
    text.lines().enumerate().any(|(index, line)| index >= MAX_LINES || line.len() > MAX_LINE_BYTES)
}

/// Makes a text attachment that is named `path`, or fails if the text is too large.
pub(crate) fn as_attachment(text: &str, path: String) -> Result<Attachment, Failure> {
    if text.len() > MAX_ATTACHED_BYTES {
        return Err(Failure::new(format!("not pasted: an attachment holds at most {} MiB", MAX_ATTACHED_BYTES >> 20))
            .hint("save it to a file and name the file in the prompt"));
    }
    Ok(Attachment { path, content: AttachmentContent::Text { mime_type: "text/plain".into(), text: text.to_owned() } })
}

/// Returns the paths in `text` if it holds nothing but the paths of images. A terminal pastes such a text when files
/// are dropped on it.
pub(crate) fn image_paths(text: &str, base_dirs: &BaseDirs) -> Option<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for line in text.lines() {
        paths.extend(image_paths_in_line(line.trim(), base_dirs)?);
    }
    if paths.is_empty() { None } else { Some(paths) }
}

/// Some terminals quote the paths as a shell would. Others put each absolute path on a line of its own, with no quotes.
fn image_paths_in_line(line: &str, base_dirs: &BaseDirs) -> Option<Vec<PathBuf>> {
    if let Some(words) = shlex::split(line)
        && let Some(paths) = words.iter().map(|word| image_path(word, base_dirs)).collect()
    {
        return Some(paths);
    }
    if !line.starts_with(['/', '~']) {
        return None;
    }
    Some(vec![image_path(line, base_dirs)?])
}

/// Resolves a path or a `file://` address. Returns `None` unless its extension is that of an image.
fn image_path(word: &str, base_dirs: &BaseDirs) -> Option<PathBuf> {
    let path = match word.strip_prefix("file://") {
        Some(encoded) => encoded.replace("%20", " "),
        None => word.to_owned(),
    };
    let extension = Path::new(&path).extension()?.to_str()?.to_lowercase();
    if !IMAGE_EXTENSIONS.contains(&extension.as_str()) {
        return None;
    }
    Some(match path.strip_prefix("~/") {
        Some(in_home) => base_dirs.home.clone().unwrap_or_default().join(in_home),
        None => base_dirs.cwd.clone().unwrap_or_default().join(&path),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_images_are_recognized_however_the_terminal_writes_them() {
        let base_dirs = BaseDirs { cwd: Some("/app".into()), home: Some("/me".into()) };
        for text in [
            r"/me/a\ b.PNG c.jpg ",
            "'/me/a b.PNG' \"c.jpg\"",
            "~/a b.PNG\n\n/app/c.jpg\n",
            "file:///me/a%20b.PNG c.jpg",
        ] {
            let paths = image_paths(text, &base_dirs).unwrap();
            assert_eq!(format!("{paths:?}"), r#"["/me/a b.PNG", "/app/c.jpg"]"#, "{text}");
        }
        for text in ["", "look at a.png", "a.png b.txt"] {
            assert_eq!(image_paths(text, &base_dirs), None, "{text}");
        }
    }
}
