//! Finds the scripts that a hook's shell text names.

use std::ops::Range;
use std::path::{Path, PathBuf};

/// The extensions by which a word without a slash is recognised as a script.
pub const SCRIPT_ENDINGS: [&str; 13] =
    ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "jar"];
/// The variables that hold the folder in which a hook runs.
pub(super) const PROJECT_VARIABLES: [&str; 2] = ["CLAUDE_PROJECT_DIR", "CRUSH_PROJECT_DIR"];

/// A word of shell text that may name a script.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScriptWord {
    /// Where the word is in the text.
    pub range: Range<usize>,
    /// The script's path. A relative one starts at the folder in which the hook runs.
    pub path: PathBuf,
}

/// Quotes `word` so that a shell takes it literally.
pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Returns the words of `text` that have a slash or a script's extension.
pub fn script_words(text: &str, home: Option<&Path>) -> Vec<ScriptWord> {
    let mut found = Vec::new();
    for range in word_ranges(text) {
        let Some(word) = shlex::split(&text[range.clone()]).and_then(|mut words| words.pop()) else { continue };
        let has_script_ending = word.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending));
        if (word.contains('/') || has_script_ending)
            && let Some(path) = path_of(&word, home)
        {
            found.push(ScriptWord { range, path });
        }
    }
    found
}

/// Expands a leading `~` or known variable in `word`. Returns `None` if it starts with an unknown variable.
fn path_of(word: &str, home: Option<&Path>) -> Option<PathBuf> {
    let Some((start, rest)) = word.split_once('/') else { return Some(word.into()) };
    let variable = start.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
    match variable {
        Some(name) if PROJECT_VARIABLES.contains(&name) => Some(rest.into()),
        Some("HOME") => Some(home?.join(rest)),
        Some(_) => None,
        None if start == "~" => Some(home?.join(rest)),
        None => Some(word.into()),
    }
}

/// Splits `text` at the whitespace and operators that are outside quotes.
fn word_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (index, c) in text.char_indices() {
        if is_escaped {
            is_escaped = false;
        } else if c == '\\' && open_quote != Some('\'') {
            is_escaped = true;
        } else if open_quote == Some(c) {
            open_quote = None;
        } else if open_quote.is_none() && "'\"".contains(c) {
            open_quote = Some(c);
        } else if open_quote.is_none() && (c.is_whitespace() || ";&|<>()`".contains(c)) {
            ranges.push(start..index);
            start = index + c.len_utf8();
        }
    }
    ranges.push(start..text.len());
    ranges
}
