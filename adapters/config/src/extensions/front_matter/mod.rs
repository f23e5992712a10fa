//! Reads front matter: the YAML between two `---` lines at the top of a Markdown file.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;

use std::path::Path;

use crush_domain::text;
use serde::de::DeserializeOwned;

use crate::file;

/// The size of the first read. Nearly all front matter fits, and the body behind it may be large.
const FIRST_READ_BYTES: u64 = 2 << 10;
const MAX_BYTES: u64 = 64 << 10;
/// The keys that have an effect in Crush.
const KNOWN_KEYS: [&str; 9] = [
    "name",
    "description",
    "tools",
    "disallowedTools",
    "model",
    "hooks",
    "permissionMode",
    "user-invocable",
    "disable-model-invocation",
];

/// Parses the front matter of a file, and reads only the file's start to do so. An error calls the file "it", because
/// the caller puts the file's name in front.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, String> {
    for limit in [FIRST_READ_BYTES, MAX_BYTES] {
        let start = file::read_start(path, limit).map_err(|error| format!("it cannot be read: {error}"))?;
        let start = start.ok_or("it is not a regular file")?;
        if !start.trim_start().starts_with("---") {
            return Err("it must start with front matter: a name and a description between two --- lines".into());
        }
        if let Some((yaml, _)) = split(&start) {
            return parse(yaml);
        }
    }
    Err(format!("its front matter has no closing --- line in the first {} KiB", MAX_BYTES >> 10))
}

/// The text after the front matter. Prose between two `---` lines is not front matter, and stays.
pub(super) fn body(text: &str) -> &str {
    match split(text) {
        Some((yaml, body)) if looks_like_yaml(yaml) => body,
        _ => text,
    }
}

/// Whether the first line after the opening `---`, apart from comments, starts with a key.
fn looks_like_yaml(yaml: &str) -> bool {
    let mut lines = yaml.lines().skip(1).map(str::trim);
    let Some(first) = lines.find(|line| !line.is_empty() && !line.starts_with('#')) else { return true };
    first.split_once(':').is_some_and(|(key, _)| !key.trim_end().contains(' '))
}

/// Splits a text into its front matter and its body. The front matter keeps its opening line, so that the line number
/// in an error is the file's.
fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next()?;
    if opening.trim_end() != "---" {
        return None;
    }
    let mut end = opening.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Some((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

/// Parses YAML, and tries again with a repaired version if it is not valid. An error is about the original.
fn parse<T: DeserializeOwned>(yaml: &str) -> Result<T, String> {
    let error = match serde_saphyr::from_str(yaml) {
        Ok(front) => return Ok(front),
        Err(error) => error,
    };
    serde_saphyr::from_str(&repair(yaml)).map_err(|_| {
        format!("its front matter is not valid: {}", text::one_line(&error.without_snippet().to_string(), 200))
    })
}

/// Drops the keys that have no effect, and takes a description literally. Published skills hold what YAML forbids and
/// other agents accept, such as `argument-hint: [a] [b]` and `description: Use when: …`.
fn repair(yaml: &str) -> String {
    let mut repaired = String::new();
    let mut is_in_known_key = false;
    for line in yaml.lines() {
        if line.starts_with(|c: char| !c.is_whitespace()) {
            is_in_known_key = line.split_once(':').is_some_and(|(key, _)| KNOWN_KEYS.contains(&key.trim_end()));
        }
        if let Some(description) = line.strip_prefix("description:").map(str::trim)
            && description.starts_with(|c| !"\"'|>[{".contains(c))
        {
            repaired.extend(["description: |\n ", description, "\n"]);
        } else if is_in_known_key {
            repaired.extend([line, "\n"]);
        }
    }
    repaired
}

#[cfg(test)]
mod tests {
    use crush_domain::extension::skill::FrontMatter;

    use super::*;

    #[test]
    fn what_other_agents_accept_is_read() {
        let cases = [
            ("description: >-\n  One\n  two\nmetadata:\n  a: {b: [1, 2]}\nallowed-tools: [Read]", "One two"),
            ("description: Use when: asked\n  twice\nargument-hint: [a] [b]\nhooks:\n- x: y", "Use when: asked twice"),
            ("description: 'Quoted: too'\nglobs: *.rs", "Quoted: too"),
            ("name: 2048\ndescription: 1.0", "1.0"),
        ];
        for (yaml, description) in cases {
            let front: FrontMatter = parse(&format!("---\n{yaml}\nuser-invocable: true\n")).unwrap();
            assert_eq!(text::one_line(&front.description.unwrap(), 99), description);
            assert_eq!(front.user_invocable, Some(true));
        }
        let error = parse::<FrontMatter>("---\nname: a\nuser-invocable: perhaps\n").unwrap_err();
        assert!(error.contains("line 3"), "{error}");
    }

    #[test]
    fn only_front_matter_is_left_out_of_a_body() {
        assert_eq!(body("\n--- \ndescription: d\n---\nGo\n---\nOn"), "Go\n---\nOn");
        for text in ["---\nDo this: now\n---\nThen that", "---\nkey: never closed", "Plain"] {
            assert_eq!(body(text), text);
        }
    }
}
