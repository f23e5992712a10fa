//! The YAML between two `---` lines at the top of a Markdown file.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;

use std::path::Path;

use crush_domain::text;
use serde::de::DeserializeOwned;

use crate::file;

/// Nearly all front matter fits, and the body behind it may be large.
const USUAL_BYTES: u64 = 2 << 10;
const MAX_BYTES: u64 = 64 << 10;
/// The keys that have an effect.
const KEYS: [&str; 9] = [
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

/// Reads only the start of the file. An error is a clause about "it".
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, String> {
    for limit in [USUAL_BYTES, MAX_BYTES] {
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

/// The text after the front matter. Prose between two rules is not front matter.
pub(super) fn body(text: &str) -> &str {
    let is_yaml = |yaml: &str| {
        let first = yaml.lines().skip(1).map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        first.is_none_or(|line| line.split_once(':').is_some_and(|(key, _)| !key.trim_end().contains(' ')))
    };
    split(text).filter(|(yaml, _)| is_yaml(yaml)).map_or(text, |(_, body)| body)
}

/// The YAML keeps its opening line, so that an error's line number is the file's.
fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let mut lines = text.split_inclusive('\n');
    let mut end = lines.next().filter(|line| line.trim_end() == "---")?.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Some((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn parse<T: DeserializeOwned>(yaml: &str) -> Result<T, String> {
    serde_saphyr::from_str(yaml).or_else(|error| {
        serde_saphyr::from_str(&essentials(yaml)).map_err(|_| {
            format!("its front matter is not valid: {}", text::one_line(&error.without_snippet().to_string(), 200))
        })
    })
}

/// Published skills hold what YAML forbids and other agents accept, such as `argument-hint: [a] [b]`
/// and `description: Use when: …`. This drops the keys without effect and takes a description literally.
fn essentials(yaml: &str) -> String {
    let (mut kept, mut is_kept) = (String::new(), false);
    for line in yaml.lines() {
        if line.starts_with(|c: char| !c.is_whitespace()) {
            is_kept = line.split_once(':').is_some_and(|(key, _)| KEYS.contains(&key.trim_end()));
        }
        match line.strip_prefix("description:").map(str::trim) {
            Some(value) if value.starts_with(|c| !"\"'|>[{".contains(c)) => {
                kept.extend(["description: |\n ", value, "\n"]);
            }
            _ if is_kept => kept.extend([line, "\n"]),
            _ => {}
        }
    }
    kept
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
