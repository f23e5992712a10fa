//! Reads front matter: the YAML between two `---` lines at the top of a Markdown file. An error calls the file "it",
//! because the caller puts the file's name in front.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;

use std::path::Path;

use crush_domain::extension::front_matter::FrontMatter;
use serde_json::Value;

use crate::file;
use crate::json::Object;

/// The size of the first read. Nearly all front matter fits, and the body behind it may be large.
const FIRST_READ_BYTES: u64 = 4 << 10;
const MAX_BYTES: usize = 64 << 10;

/// A Markdown text in its two parts.
pub(crate) struct Document<'a> {
    /// It has no keys if the text has no front matter.
    pub front: FrontMatter,
    pub has_front_matter: bool,
    pub body: &'a str,
}

/// Reads only as much of a file as holds its front matter.
pub(crate) fn read_start(path: &Path) -> Result<String, String> {
    let read = |limit| match file::read_start(path, limit) {
        Ok(start) => start.ok_or_else(|| "it is not a regular file".to_owned()),
        Err(error) => Err(format!("it cannot be read: {error}")),
    };
    let start = read(FIRST_READ_BYTES)?;
    if is_unclosed(&start) || start.trim().is_empty() { read(MAX_BYTES as u64) } else { Ok(start) }
}

/// Splits a text, and parses its front matter.
pub(crate) fn parse(text: &str) -> Result<Document<'_>, String> {
    let parts = split(text);
    if is_unclosed(text) || parts.is_some_and(|(yaml, _)| yaml.len() > MAX_BYTES && looks_like_yaml(yaml)) {
        return Err(format!("its front matter has no closing --- line in the first {} KiB", MAX_BYTES >> 10));
    }
    let mut front = FrontMatter::default();
    if let Some((yaml, body)) = parts {
        if looks_like_yaml(yaml) {
            return Ok(Document { front: parse_keys(yaml), has_front_matter: true, body });
        }
        front.note_unused("its front matter", "it does not start with a key, and so counts as text");
    }
    Ok(Document { front, has_front_matter: false, body: text })
}

/// The text after the front matter. Prose between two `---` lines is not front matter, and stays.
pub(crate) fn body(text: &str) -> &str {
    match split(text) {
        Some((yaml, body)) if looks_like_yaml(yaml) => body,
        _ => text,
    }
}

fn is_unclosed(text: &str) -> bool {
    after_opening(text).is_some_and(looks_like_yaml) && split(text).is_none()
}

/// Whether the first line, apart from comments, starts with a key.
fn looks_like_yaml(yaml: &str) -> bool {
    let mut lines = yaml.lines().map(str::trim);
    let Some(first) = lines.find(|line| !line.is_empty() && !line.starts_with('#')) else { return true };
    first.split_once(':').is_some_and(|(key, _)| !key.trim_end().contains(' '))
}

fn after_opening(text: &str) -> Option<&str> {
    let (opening, rest) = text.trim_start().split_once('\n')?;
    if opening.trim_end() == "---" { Some(rest) } else { None }
}

/// Splits a text into what is between its `---` lines and what follows them.
fn split(text: &str) -> Option<(&str, &str)> {
    let rest = after_opening(text)?;
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return Some((&rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

/// Published files hold what YAML forbids and other agents accept, such as `argument-hint: [a] [b]` and `globs: *.rs`.
/// If the whole is not valid, each key is therefore parsed by itself, and an invalid value is taken as it is written.
fn parse_keys(yaml: &str) -> FrontMatter {
    if let Some(object) = parse_yaml(yaml) {
        return object.into_iter().collect();
    }
    let mut entries = Vec::new();
    for block in blocks(yaml) {
        match parse_yaml(&block) {
            Some(object) => entries.extend(object),
            None => entries.push(literal_entry(&block)),
        }
    }
    entries.into_iter().collect()
}

fn parse_yaml(yaml: &str) -> Option<Object> {
    // Otherwise an argument named `n` or `y` would become a boolean.
    let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true };
    serde_saphyr::from_str_with_options(yaml, options).ok()
}

/// Cuts YAML before each line that starts a key of the top level.
fn blocks(yaml: &str) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    let mut top_indent = 0;
    for line in yaml.lines() {
        let content = line.trim_start();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let indent = line.len() - content.len();
        match blocks.last_mut() {
            Some(block) if indent > top_indent || content.starts_with(['-', ']', '}']) => block.extend(["\n", line]),
            _ => {
                top_indent = indent;
                blocks.push(line.to_owned());
            }
        }
    }
    blocks
}

fn literal_entry(block: &str) -> (String, Value) {
    let (key, value) = block.split_once(':').unwrap_or((block, ""));
    let key = key.trim().trim_matches(['"', '\'']).to_owned();
    let lines: Vec<_> = value.trim().lines().map(str::trim).collect();
    let items: Option<Vec<_>> = lines.iter().map(|line| line.strip_prefix("- ")).collect();
    match items {
        Some(items) if !items.is_empty() => (key, items.into()),
        _ => (key, lines.join("\n").into()),
    }
}

#[cfg(test)]
mod tests {
    use crush_domain::text;

    use super::*;

    #[test]
    fn what_other_agents_accept_is_read() {
        let cases = [
            ("description: >-\n  One\n  two\nmetadata:\n  a: {b: [1, 2]}\nallowed-tools: [Read]", "One two"),
            ("description: Use when: asked\n  twice\nargument-hint: [a] [b]\nhooks:\n- x: y", "Use when: asked twice"),
            ("description: 'Quoted: too'\nglobs: *.rs", "Quoted: too"),
            ("name: 2048\n\nDescription: 1.0", "1.0"),
            ("description: no", "no"),
        ];
        for (yaml, description) in cases {
            let mut front = parse(&format!("---\n{yaml}\nuser-invocable: true\n---\n")).unwrap().front;
            assert_eq!(text::one_line(&front.take_text("description").unwrap().unwrap(), 99), description);
            assert_eq!(front.take_flag("user-invocable"), Ok(Some(true)));
        }
    }

    #[test]
    fn a_list_survives_invalid_yaml() {
        for yaml in ["paths: *.rs, a/**", "paths:\n  - *.rs\n  - \"a/**\"", "paths: [*.rs, 'a/**']", "paths:*.rs,a/**"]
        {
            let mut front = parse(&format!("---\n{yaml}\n---\n")).unwrap().front;
            assert_eq!(front.take_globs("paths").unwrap(), ["*.rs", "a/**"], "{yaml}");
        }
    }

    #[test]
    fn only_front_matter_is_left_out_of_a_body() {
        assert_eq!(body("\n--- \ndescription: d\n---\nGo\n---\nOn"), "Go\n---\nOn");
        for text in ["---\nDo this: now\n---\nThen that", "---\nkey: never closed", "Plain"] {
            assert_eq!(body(text), text);
        }
        assert!(parse("---\nkey: never closed").is_err());
    }
}
