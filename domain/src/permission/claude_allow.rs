//! Translates Claude Code's allow rules into ours. A translation never allows more than the rule does there.

use std::path::Path;

use super::rule::{Rule, is_foreign_tool};

/// Returns the rules of ours that together allow what `text` allows. A path such as `/src` starts at `slash_base`, or
/// else where the rule's other relative paths start. The error says why there is no such rule.
pub fn translate(text: &str, slash_base: Option<&Path>) -> Result<Vec<String>, String> {
    let text = text.trim();
    let (name, pattern) = match text.split_once('(') {
        Some((name, rest)) => (name.trim(), Some(rest.strip_suffix(')').ok_or("it lacks the closing parenthesis")?)),
        None => (text, None),
    };
    let rules = match (name.to_lowercase().as_str(), pattern.map(str::trim)) {
        ("bash", None | Some("*")) => vec!["bash".to_owned()],
        ("bash", Some(command)) => match command.strip_suffix(":*") {
            Some(prefix) => vec![format!("bash({prefix} *)")],
            None => vec![format!("bash({command})")],
        },
        ("read", None) => ["view", "grep", "glob", "ls"].map(str::to_owned).to_vec(),
        ("read", Some(path)) => vec![format!("view({})", path_pattern(path, slash_base))],
        ("edit" | "multiedit", None) => vec!["edit(**)".to_owned()],
        ("edit", Some(path)) => vec![format!("edit({})", path_pattern(path, slash_base))],
        ("write" | "multiedit" | "glob" | "grep", Some(_)) => {
            return Err("only Read and Edit take a path, as in Claude Code".into());
        }
        ("webfetch", Some(pattern)) => {
            vec![format!("fetch({})", pattern.strip_prefix("domain:").ok_or("its pattern must start with domain:")?)]
        }
        // These tools need no permission here.
        ("agent" | "task" | "skill" | "slashcommand" | "todowrite" | "askuserquestion", _) => Vec::new(),
        ("mcp__*", _) => return Err("it would allow every server, as it does not in Claude Code".into()),
        _ if name.is_empty() || is_foreign_tool(name) => return Err("Crush has no such tool".into()),
        _ => vec![text.to_owned()],
    };
    for rule in &rules {
        Rule::parse(rule).map_err(|failure| failure.message)?;
    }
    Ok(rules)
}

/// Whether a rule is for a tool of Claude Code's that has no counterpart here.
pub fn names_missing_tool(text: &str) -> bool {
    is_foreign_tool(text.split('(').next().unwrap_or_default().trim())
}

/// The rule that lets all files in a folder be read. The folder is absolute, or starts at `~` or the project.
pub fn for_reading_folder(folder: &str) -> String {
    let folder = folder.trim().trim_end_matches('/');
    let start = if folder.starts_with(['/', '~', '.']) { "" } else { "./" };
    format!("view({start}{}/**)", globset::escape(folder))
}

fn path_pattern(path: &str, slash_base: Option<&Path>) -> String {
    if let Some(absolute) = path.strip_prefix("//") {
        return format!("/{absolute}");
    }
    match (path.strip_prefix('/'), slash_base) {
        (Some(below), Some(base)) => format!("{}/{below}", globset::escape(&base.to_string_lossy())),
        (Some(below), None) => format!("./{below}"),
        (None, _) => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_keep_their_meaning() {
        for (theirs, ours) in [
            ("Bash(npm run test:*)", "bash(npm run test *)"),
            ("Bash(*)", "bash"),
            ("Read(//tmp/**)", "view(/tmp/**)"),
            ("Edit(/src/**)", "edit(./src/**)"),
            ("Edit", "edit(**)"),
            ("WebFetch(domain:docs.rs)", "fetch(docs.rs)"),
            ("mcp__db__query", "mcp__db__query"),
        ] {
            assert_eq!(translate(theirs, None).unwrap(), [ours]);
        }
        assert_eq!(
            translate("Read(/notes)", Some("/home/me/.claude".as_ref())).unwrap(),
            ["view(/home/me/.claude/notes)"]
        );
    }

    #[test]
    fn a_rule_that_allows_nothing_there_allows_nothing_here() {
        for rule in ["Write(src/**)", "mcp__*", "NotebookEdit", "Bash(make", "git log", ""] {
            assert!(translate(rule, None).is_err(), "{rule}");
        }
    }
}
