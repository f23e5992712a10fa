//! Output that is too long to show. The model gets its two ends, and the path of a file that holds all of it.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::session::SessionId;
use crate::text;

/// A command's output of up to this size is shown whole.
pub const MAX_WHOLE_BYTES: usize = 16_000;
/// This much of a longer output is shown.
const BRIEF_BYTES: usize = 6300;
/// This much of a result's limit is kept free for the notes and the exit code that go with the output.
const FRAME_BYTES: usize = 600;
const GAP_START: &str = "[… ";
const GAP_END: &str = " …]";

/// How much of an output is shown.
#[derive(Debug, Clone, Copy)]
pub struct Room {
    /// An output of up to this many bytes is shown whole.
    pub whole: usize,
    /// This many bytes of a longer one are shown.
    pub brief: usize,
}

impl Room {
    /// The room for an output in a result of at most `max_bytes`.
    pub fn within(max_bytes: usize) -> Self {
        let available = max_bytes.saturating_sub(FRAME_BYTES);
        Self { whole: available.min(MAX_WHOLE_BYTES), brief: available.min(BRIEF_BYTES) }
    }
}

/// Where the part of an output that is left out can be read.
#[derive(Debug, Clone)]
pub enum Saved {
    Whole {
        path: PathBuf,
        lines: u64,
    },
    /// The file has reached its limit, or the disk is full.
    Start {
        path: PathBuf,
        lines: u64,
    },
    Nowhere {
        reason: String,
    },
}

/// The two ends of a text of any length, which arrives in pieces.
#[derive(Debug, Clone, Default)]
pub struct Excerpt {
    start: String,
    end: String,
    bytes: u64,
    newlines: u64,
}

impl Excerpt {
    pub fn push(&mut self, piece: &str) {
        if self.whole().is_some() {
            self.start += text::head(piece, MAX_WHOLE_BYTES - self.start.len());
        }
        if piece.len() > MAX_WHOLE_BYTES {
            self.end.clear();
        }
        self.end += text::tail(piece, MAX_WHOLE_BYTES);
        if self.end.len() > 2 * MAX_WHOLE_BYTES {
            self.end = text::tail(&self.end, MAX_WHOLE_BYTES).to_owned();
        }
        self.bytes += piece.len() as u64;
        self.newlines += count_newlines(piece);
    }

    /// Returns the text, unless it is longer than [`MAX_WHOLE_BYTES`].
    pub fn whole(&self) -> Option<&str> {
        if self.bytes == self.start.len() as u64 { Some(&self.start) } else { None }
    }

    pub fn end(&self) -> &str {
        &self.end
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn newlines(&self) -> u64 {
        self.newlines
    }

    /// Returns a little of the start and more of the end, `max_bytes` in all, around a line that says where the rest
    /// is. The saved file has `lines_before` lines before this text.
    pub fn brief(&self, max_bytes: usize, lines_before: u64, saved: &Saved) -> String {
        // A cut falls between lines, unless a long line would then take most of that end with it.
        let mut start = text::head(&self.start, max_bytes / 6);
        if let Some(newline) = start.rfind('\n')
            && newline >= start.len() / 2
        {
            start = &start[..=newline];
        }
        let mut end = text::tail(&self.end, max_bytes - max_bytes / 6);
        if let Some(newline) = end.find('\n')
            && newline <= end.len() / 2
        {
            end = &end[newline + 1..];
        }
        let omitted = self.bytes.saturating_sub((start.len() + end.len()) as u64);
        let line = lines_before + count_newlines(start) + 1;
        let place = match saved {
            Saved::Whole { path, lines: 1 } => format!("The whole line is in {}", path.display()),
            Saved::Whole { path, lines } => format!("All {lines} lines are in {}", path.display()),
            Saved::Start { path, lines } => format!("Only the first {lines} lines fitted in {}", path.display()),
            Saved::Nowhere { reason } => format!("They could not be saved ({reason}), so ask for less"),
        };
        let start = start.strip_suffix('\n').unwrap_or(start);
        format!("{start}\n{GAP_START}{omitted} bytes left out, from line {line}. {place}{GAP_END}\n{end}")
    }
}

pub fn count_newlines(text: &str) -> u64 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
}

/// Whether `line` is the one that [`Excerpt::brief`] puts in place of what it leaves out.
pub(crate) fn is_gap(line: &str) -> bool {
    line.starts_with(GAP_START) && line.ends_with(GAP_END)
}

/// The folder below `root` for the saved output of the project whose sessions are in `data_dir`.
pub fn project_folder(root: &Path, data_dir: &Path) -> PathBuf {
    root.join(short_name(data_dir.as_os_str().as_encoded_bytes()))
}

/// The folder for a session's saved output. A client may choose a session's id, so the id itself is not used as a name.
pub fn session_folder(project_folder: &Path, session: &SessionId) -> PathBuf {
    project_folder.join(short_name(session.0.as_bytes()))
}

fn short_name(bytes: &[u8]) -> String {
    format!("{:010x}", xxh3_64(bytes) >> 24)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_has_whole_lines_however_the_text_arrives() {
        let text: String = (1..=20_000).map(|number| format!("{number}\n")).collect();
        for size in [7, 5000, text.len()] {
            let mut excerpt = Excerpt::default();
            for piece in text.as_bytes().chunks(size) {
                excerpt.push(str::from_utf8(piece).unwrap());
            }
            let brief = excerpt.brief(30, 10, &Saved::Whole { path: "/a.log".into(), lines: 20_010 });
            let gap = "[… 108866 bytes left out, from line 13. All 20010 lines are in /a.log …]";
            assert_eq!(brief, format!("1\n2\n{gap}\n19997\n19998\n19999\n20000\n"));
            assert!(is_gap(gap));
        }
    }

    #[test]
    fn a_long_line_between_short_ones_keeps_its_ends() {
        let mut excerpt = Excerpt::default();
        excerpt.push(&format!("a\n{}\nz", "x".repeat(20_000)));
        let brief = excerpt.brief(36, 0, &Saved::Nowhere { reason: "no disk".into() });
        assert!(brief.starts_with("a\nxxxx\n[…") && brief.ends_with("xxxx\nz"), "{brief}");
    }

    #[test]
    fn one_long_line_is_cut_between_characters() {
        let mut excerpt = Excerpt::default();
        excerpt.push(&"한".repeat(10_000));
        let brief = excerpt.brief(24, 0, &Saved::Nowhere { reason: "no disk".into() });
        assert!(brief.starts_with("한\n[… 29979 bytes") && brief.ends_with("…]\n한한한한한한"), "{brief}");
    }
}
