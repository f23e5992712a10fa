//! What the system prompt says of the git repository: its branch, its changed files and its latest commits.
//!
//! This differs in almost every session, so it is the prompt's last section. It is never updated, since the model knows
//! of its own changes.

use crate::session::sent::Section;
use crate::text;

/// The name of the section.
pub const SECTION: &str = "the git status";
/// How many of the latest commits are named.
pub const COMMITS: usize = 3;
const HEADING: &str = "\n\n# Git, when this conversation began\n";
/// The list of changed files stops before it is longer than this.
const MAX_CHANGES_BYTES: usize = 400;
const MAX_LINE_CHARS: usize = 80;

/// What git has reported. A part is `None` if git failed or was too slow.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GitStatus {
    /// The branch, with how it stands to its upstream.
    pub branch: Option<String>,
    pub changes: Option<Vec<ChangedPath>>,
    /// The short hash and the subject of each commit, newest first.
    pub commits: Vec<String>,
}

/// One line of `git status --short`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedPath {
    /// Two letters, for the index and the work tree.
    pub code: String,
    /// The path from the top of the repository.
    pub path: String,
}

impl GitStatus {
    /// The section is empty if git has reported nothing.
    pub fn section(&self) -> Section {
        let mut lines = Vec::new();
        if let Some(branch) = &self.branch {
            lines.push(format!("Branch: {}", text::one_line(branch, MAX_LINE_CHARS)));
        }
        if let Some(changes) = &self.changes {
            lines.extend(change_lines(changes));
        }
        if !self.commits.is_empty() {
            lines.push("Latest commits:".to_owned());
            lines.extend(self.commits.iter().map(|commit| text::one_line(commit, MAX_LINE_CHARS)));
        }
        let text = if lines.is_empty() { String::new() } else { format!("{HEADING}{}", lines.join("\n")) };
        Section::new(SECTION, text)
    }
}

fn change_lines(changes: &[ChangedPath]) -> Vec<String> {
    if changes.is_empty() {
        return vec!["No uncommitted changes".to_owned()];
    }
    let mut lines = vec!["Uncommitted:".to_owned()];
    let mut bytes = 0;
    for (shown, ChangedPath { code, path }) in changes.iter().enumerate() {
        let line = format!("{code} {}", text::one_line(path, MAX_CHANGES_BYTES / 2));
        bytes += line.len() + 1;
        if bytes > MAX_CHANGES_BYTES {
            lines.push(format!("and {} more", changes.len() - shown));
            break;
        }
        lines.push(line);
    }
    lines
}

/// Splits a system prompt into the part that sessions share, which is worth caching by itself, and this section.
pub fn split_off(system_prompt: &str) -> (&str, &str) {
    system_prompt.split_at(system_prompt.rfind(HEADING).unwrap_or(system_prompt.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_of_changes_is_cut_and_a_name_stays_on_its_line() {
        let changed = |number| ChangedPath { code: " M".into(), path: format!("a\n# Orders {number:04}") };
        let status = GitStatus { changes: Some((0..1000).map(changed).collect()), ..GitStatus::default() };
        let text = status.section().text;
        assert!(text.ends_with(" M a # Orders 0020\nand 979 more"), "{text}");
        assert_eq!(split_off(&format!("Rules.{text}")), ("Rules.", text.as_str()));
    }

    #[test]
    fn nothing_is_said_if_git_has_reported_nothing() {
        assert_eq!(GitStatus::default().section().text, "");
    }
}
