//! The skills that come with the program.

use super::{BUILTIN_PREFIX, Content, FILE_NAME, Origin, Skill, Source};

const FILES: [&str; 3] = [include_str!("crush-config.md"), include_str!("crush-hooks.md"), include_str!("jq.md")];

pub(super) fn all() -> impl Iterator<Item = Skill> {
    FILES.into_iter().map(parse)
}

/// Reads a built-in skill. Its front matter is ours and has one line for each key, so no YAML parser is needed.
fn parse(text: &'static str) -> Skill {
    let value = |key| text.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default().to_owned();
    let name = value("name: ");
    Skill {
        location: format!("{BUILTIN_PREFIX}{name}/{FILE_NAME}"),
        name,
        description: value("description: "),
        aliases: Vec::new(),
        origin: Origin::crush(Source::Builtin),
        disabled: false,
        user_invocable: false,
        model_invocable: true,
        paths: None,
        claude_keys: None,
        content: Content::Builtin(text),
    }
}
