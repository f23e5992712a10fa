//! Which tools, or which kinds of an event, a hook is for.

use regex_lite::Regex;

/// What Claude Code calls our tools.
const CLAUDE_NAMES: [(&str, &str); 11] = [
    ("bash", "Bash"),
    ("edit", "Edit"),
    ("glob", "Glob"),
    ("grep", "Grep"),
    ("job_kill", "KillShell"),
    ("job_output", "BashOutput"),
    ("ls", "LS"),
    ("multiedit", "MultiEdit"),
    ("todos", "TodoWrite"),
    ("view", "Read"),
    ("write", "Write"),
];

/// A regular expression. The default matches everything.
#[derive(Debug, Clone, Default)]
pub struct Matcher(Option<Patterns>);

#[derive(Debug, Clone)]
struct Patterns {
    anywhere: Regex,
    /// Claude Code takes `Write` to mean that tool and not `TodoWrite`.
    whole: Regex,
}

impl Matcher {
    pub fn parse(pattern: &str) -> Result<Self, String> {
        if matches!(pattern.trim(), "" | "*") {
            return Ok(Self(None));
        }
        let compile = |text: &str| Regex::new(text).map_err(|error| format!("invalid matcher {pattern:?}: {error}"));
        Ok(Self(Some(Patterns { anywhere: compile(pattern)?, whole: compile(&format!("^(?:{pattern})$"))? })))
    }

    /// Empty for one that matches everything.
    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or("", |patterns| patterns.anywhere.as_str())
    }

    /// The name by which it matches `subject`: our own, or else Claude Code's.
    pub(super) fn matched<'a>(&self, subject: &'a str) -> Option<&'a str> {
        let Some(Patterns { anywhere, whole }) = &self.0 else { return Some(subject) };
        // Claude Code has folded `MultiEdit` into `Edit`, so a guard on edits must see both.
        let also = (subject == "multiedit").then_some("Edit");
        let theirs = CLAUDE_NAMES.iter().filter(|(ours, _)| *ours == subject).map(|(_, theirs)| *theirs);
        Some(subject)
            .filter(|subject| anywhere.is_match(subject))
            .or_else(|| theirs.chain(also).find(|name| whole.is_match(name)))
    }
}
