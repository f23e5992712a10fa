//! What pasted text is meant as.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent};

use crate::widgets::text::BaseDirs;

const MAX_LINES: usize = 10;
const MAX_LINE_BYTES: usize = 1000;
const MAX_ATTACHED_BYTES: usize = 5 << 20;
const IMAGE_ENDINGS: [&str; 5] = ["gif", "jpeg", "jpg", "png", "webp"];

/// Whether it would bury the rest of the draft.
pub(crate) fn is_long(text: &str) -> bool {
    text.lines().enumerate().any(|(index, line)| index >= MAX_LINES || line.len() > MAX_LINE_BYTES)
}

pub(crate) fn as_attachment(text: &str, path: String) -> Result<Attachment, Failure> {
    if text.len() > MAX_ATTACHED_BYTES {
        return Err(Failure::new(format!("not pasted: an attachment holds at most {} MiB", MAX_ATTACHED_BYTES >> 20))
            .hint("save it to a file and name the file in the prompt"));
    }
    Ok(Attachment { path, content: AttachmentContent::Text { mime_type: "text/plain".into(), text: text.to_owned() } })
}

/// The paths in `text` if it holds nothing but those of images, as it does when files are dropped on a terminal.
pub(crate) fn image_paths(text: &str, base_dirs: &BaseDirs) -> Option<Vec<PathBuf>> {
    let image = |word: &str| {
        let word = word.strip_prefix("file://").map_or_else(|| word.to_owned(), |path| path.replace("%20", " "));
        let ending = Path::new(&word).extension()?.to_str()?.to_lowercase();
        let (base, path) = word.strip_prefix("~/").map_or((&base_dirs.cwd, &*word), |below| (&base_dirs.home, below));
        IMAGE_ENDINGS.contains(&&*ending).then(|| base.clone().unwrap_or_default().join(path))
    };
    let of_line = |line: &str| {
        let words = shlex::split(line).and_then(|words| words.iter().map(|word| image(word)).collect());
        words.or_else(|| image(line).filter(|_| line.starts_with(['/', '~'])).map(|path| vec![path]))
    };
    let lines = text.lines().map(str::trim).map(of_line).collect::<Option<Vec<Vec<_>>>>()?;
    Some(lines.concat()).filter(|paths| !paths.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_images_are_known_however_the_terminal_writes_them() {
        let base_dirs = BaseDirs { cwd: Some("/app".into()), home: Some("/me".into()) };
        let paths = |text| image_paths(text, &base_dirs).map(|paths| format!("{paths:?}"));
        for text in [
            r"/me/a\ b.PNG c.jpg ",
            "'/me/a b.PNG' \"c.jpg\"",
            "~/a b.PNG\n\n/app/c.jpg\n",
            "file:///me/a%20b.PNG c.jpg",
        ] {
            assert_eq!(paths(text).unwrap(), r#"["/me/a b.PNG", "/app/c.jpg"]"#, "{text}");
        }
        assert_eq!(["", "look at a.png", "a.png b.txt"].map(paths), [None, None, None]);
    }
}
