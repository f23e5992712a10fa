//! Expands braces and wildcards as bash does by default.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

pub(super) const MAX_PATTERN_BYTES: usize = 4096;
const MAX_ALTERNATIVES: usize = 256;
const MAX_MATCHES: usize = 10_000;
const SPECIAL: [char; 8] = ['\\', '*', '?', '[', ']', '{', '}', ','];

/// Returns a pattern that matches exactly `text`.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if SPECIAL.contains(&c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn unescape(pattern: &str) -> String {
    let mut text = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            text.push(c);
        } else if let Some(escaped) = chars.next() {
            text.push(escaped);
        }
    }
    text
}

/// Returns the characters of `pattern` that no backslash precedes, with their offsets.
fn unescaped_chars(pattern: &str) -> Vec<(usize, char)> {
    let mut found = Vec::new();
    let mut chars = pattern.char_indices();
    while let Some((index, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else {
            found.push((index, c));
        }
    }
    found
}

/// Returns the words that `pattern` becomes in `dir`, or `None` if they are too many or cannot be worked out.
/// As in bash, a pattern that matches nothing stays as it is.
pub(super) fn expand(pattern: &str, dir: &Path) -> Option<Vec<String>> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return None;
    }
    let mut words = Vec::new();
    for alternative in expand_braces(pattern)? {
        let matches = expand_wildcards(&alternative, dir)?;
        if matches.is_empty() {
            words.push(unescape(&alternative));
        }
        words.extend(matches);
        if words.len() > MAX_MATCHES {
            return None;
        }
    }
    Some(words)
}

/// Turns `a{b,c}` into `ab` and `ac`. Returns `None` if there would be too many alternatives.
fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    let mut done = Vec::new();
    let mut pending = vec![pattern.to_owned()];
    while let Some(pattern) = pending.pop() {
        let Some(delimiters) = find_brace_list(&pattern) else {
            done.push(pattern);
            continue;
        };
        let before = &pattern[..delimiters[0]];
        let after = &pattern[delimiters[delimiters.len() - 1] + 1..];
        // The alternatives are pushed in reverse, so that they are popped in order.
        for pair in delimiters.windows(2).rev() {
            pending.push([before, &pattern[pair[0] + 1..pair[1]], after].concat());
        }
        if done.len() + pending.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    Some(done)
}

/// Returns the offsets of the braces and commas of the first list to close, such as `{a,b}`.
fn find_brace_list(pattern: &str) -> Option<Vec<usize>> {
    let mut open_lists: Vec<Vec<usize>> = Vec::new();
    for (index, c) in unescaped_chars(pattern) {
        if c == '{' {
            open_lists.push(vec![index]);
        } else if c == ','
            && let Some(list) = open_lists.last_mut()
        {
            list.push(index);
        } else if c == '}'
            && let Some(mut list) = open_lists.pop()
            && list.len() > 1
        {
            list.push(index);
            return Some(list);
        }
    }
    None
}

fn has_wildcard(pattern: &str) -> bool {
    unescaped_chars(pattern).iter().any(|(_, c)| "*?[".contains(*c))
}

/// Returns the existing paths that match, sorted. There are none for a pattern without wildcards.
fn expand_wildcards(pattern: &str, dir: &Path) -> Option<Vec<String>> {
    if !has_wildcard(pattern) {
        return Some(Vec::new());
    }
    let mut paths = vec![String::new()];
    for (depth, part) in pattern.split('/').enumerate() {
        let separator = if depth == 0 { "" } else { "/" };
        let wanted = if has_wildcard(part) { Some(NamePattern::new(part)?) } else { None };
        let mut longer = Vec::new();
        for path in &paths {
            let folder = format!("{path}{separator}");
            let names = match &wanted {
                Some(wanted) => wanted.names_in(&dir.join(&folder))?,
                None => vec![unescape(part)],
            };
            longer.extend(names.into_iter().map(|name| format!("{folder}{name}")));
            if longer.len() > MAX_MATCHES {
                return None;
            }
        }
        paths = longer;
    }
    paths.retain(|path| dir.join(path).symlink_metadata().is_ok());
    paths.sort();
    Some(paths)
}

/// One part of a glob, between two slashes.
struct NamePattern {
    matcher: GlobMatcher,
    starts_with_dot: bool,
    /// Whether the pattern has `?` or `[…]`. The matcher compares bytes and would not match those to a character
    /// beyond ASCII, so every name with such a character is then assumed to match.
    counts_characters: bool,
}

impl NamePattern {
    fn new(part: &str) -> Option<Self> {
        let mut pattern = part.to_owned();
        // Braces that are left are plain text, and `**` means what `*` does.
        let special = unescaped_chars(part);
        for &(index, c) in special.iter().rev() {
            if c == '{' || c == '}' {
                pattern.insert(index, '\\');
            } else if c == '*' && special.contains(&(index + 1, '*')) {
                pattern.remove(index);
            }
        }
        let glob = GlobBuilder::new(&pattern).backslash_escape(true).allow_unclosed_class(true).build().ok()?;
        Some(Self {
            matcher: glob.compile_matcher(),
            starts_with_dot: part.starts_with('.'),
            counts_characters: part.contains(['?', '[']),
        })
    }

    /// Returns the matching names in `folder`, or `None` if a name that matches cannot be written as text.
    fn names_in(&self, folder: &Path) -> Option<Vec<String>> {
        let mut names = Vec::new();
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        // Before version 5.2, bash lets `.*` match the parent folder.
        for name in entries.chain(["..".into()]) {
            if name.as_encoded_bytes().starts_with(b".") && !self.starts_with_dot {
                continue;
            }
            let may_match = self.counts_characters && !name.is_ascii();
            if may_match || self.matcher.is_match(&name) {
                names.push(name.into_string().ok()?);
            }
        }
        Some(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_expand_as_in_bash() {
        let temp = tempfile::tempdir().unwrap();
        std::fs::create_dir(temp.path().join("src")).unwrap();
        for file in [".env", "a.rs", "b*.rs", "src/c.rs"] {
            std::fs::write(temp.path().join(file), "").unwrap();
        }
        for (pattern, words) in [
            ("*", "a.rs b*.rs src"),
            (".en?", ".env"),
            ("**/*.rs", "src/c.rs"),
            ("*/", "src/"),
            (r"?\*.rs", "b*.rs"),
            ("[!b].rs", "a.rs"),
            ("{a,src/c}.rs", "a.rs src/c.rs"),
            ("--include=*.{js,ts}", "--include=*.js --include=*.ts"),
        ] {
            assert_eq!(expand(pattern, temp.path()).unwrap().join(" "), words, "{pattern}");
        }
        assert_eq!(expand(&"{a,b}".repeat(20), temp.path()), None);
    }
}
