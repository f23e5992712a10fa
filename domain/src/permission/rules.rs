//! The allow, ask and deny rules of a workspace.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::access::ShellCommand;
use super::command_pattern::Match;
use super::path_pattern::Anchors;
use super::rule::{PathUse, Rule};
use super::word::Word;
use crate::failure::Failure;
use crate::tool::builtin;

/// What is known of a call before its tool has worked out its effects.
#[derive(Debug, Clone, Copy)]
pub struct NamedCall<'a> {
    pub tool: &'a str,
    pub action: &'a str,
    pub input: &'a Map<String, Value>,
}

impl NamedCall<'_> {
    fn is_restricted_by(self, rule: &Rule) -> bool {
        rule.restricts_tool(self.tool, self.action) || rule.restricts_input(self.tool, self.input)
    }
}

/// The configured rules. Deny rules outrank ask rules, which outrank allow rules.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub allow: Vec<Rule>,
    /// A call that matches one of these asks, even if something else allows it.
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// What `~` means in a pattern.
    pub home: Option<PathBuf>,
}

impl Rules {
    pub fn parse(allow: &[&str], deny: &[&str]) -> Result<Self, Failure> {
        let parse = |texts: &[&str]| texts.iter().map(|text| Rule::parse(text)).collect::<Result<_, _>>();
        Ok(Self { allow: parse(allow)?, deny: parse(deny)?, ..Self::default() })
    }

    /// Returns the deny rule that covers every call of a tool. Such a tool is not offered to the model.
    pub fn disabling(&self, tool: &str, action: &str) -> Option<&Rule> {
        self.deny.iter().find(|rule| rule.restricts_tool(tool, action))
    }

    /// Whether an allow rule names the tool as a whole, and no ask rule does.
    pub fn allows_every(&self, tool: &str, action: &str) -> bool {
        self.allow.iter().any(|rule| rule.allows_tool(tool, action))
            && !self.ask.iter().any(|rule| rule.restricts_tool(tool, action))
    }

    /// Whether a deny or ask rule covers a call as it was `written`, and would no longer once it is `repaired`.
    pub fn restricts_only(&self, written: NamedCall<'_>, repaired: NamedCall<'_>) -> bool {
        let was_patch_command = written.tool == "bash" && repaired.tool == builtin::PATCH;
        let patch_command = ShellCommand { words: vec![Word::Literal(builtin::PATCH.into())], ..Default::default() };
        self.deny.iter().chain(&self.ask).any(|rule| {
            let covers_command = was_patch_command
                && rule.command_pattern().is_some_and(|pattern| pattern.denies(&patch_command) != Match::No);
            (covers_command || written.is_restricted_by(rule)) && !repaired.is_restricted_by(rule)
        })
    }

    /// Whether a deny or ask rule names the tool as a whole.
    pub fn restricts_every(&self, tool: &str, action: &str) -> bool {
        self.deny.iter().chain(&self.ask).any(|rule| rule.restricts_tool(tool, action))
    }

    /// Whether a search or a listing by `tool` must leave out `path`, because a deny rule covers it.
    pub fn hides(&self, tool: &str, path: &Path, cwd: &Path) -> bool {
        self.restricts_reading(&self.deny, tool, path, cwd)
    }

    /// Returns the paths that deny rules keep from every tool, as far as they are named without a wildcard.
    pub fn unreadable_paths(&self, cwd: &Path) -> Vec<PathBuf> {
        let patterns = self.deny.iter().filter_map(|rule| rule.path_pattern("bash", PathUse::Read));
        patterns.flat_map(|pattern| pattern.plain_paths(self.anchors(cwd))).collect()
    }

    /// Whether one of `rules` covers `tool` reading `path`.
    pub(super) fn restricts_reading(&self, rules: &[Rule], tool: &str, path: &Path, cwd: &Path) -> bool {
        let mut patterns = rules.iter().filter_map(|rule| rule.path_pattern(tool, PathUse::Read));
        patterns.any(|pattern| pattern.denies(path, self.anchors(cwd)))
    }

    pub(super) fn anchors<'a>(&'a self, cwd: &'a Path) -> Anchors<'a> {
        Anchors { cwd, home: self.home.as_deref() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_denial_disables_a_tool_and_a_pattern_does_not() {
        let rules = Rules::parse(&[], &["Bash", "mcp_github_*", "edit(x)", "view:read", "ls:write"]).unwrap();
        let disabled = |tool| rules.disabling(tool, "read").is_some();
        assert!(disabled("bash") && disabled("mcp_GitHub_create_issue") && disabled("view"));
        assert!(!disabled("edit") && !disabled("ls") && !disabled("mcp_gitlab_x"));
    }

    #[test]
    fn claude_codes_names_disable_our_tools() {
        for (rule, disabled, enabled) in [
            ("Read", "view grep", "edit"),
            ("Edit", "edit write apply_patch lsp_rename", "view"),
            ("WebFetch", "fetch download agentic_fetch", "web_search"),
            ("agentic_fetch", "agentic_fetch web_search", "fetch"),
            ("Bash(*)", "bash", "view"),
            ("Task", "agent", "agentic_fetch"),
            ("mcp__db__drop", "mcp_db_drop", "mcp_db_query"),
            ("mcp__db", "mcp_db_drop", "mcp_dbx_drop"),
            ("mcp__db__*", "mcp_db_drop", "mcp_dbx_drop"),
            ("mcp__*", "mcp_db_drop", "bash"),
        ] {
            let rules = Rules::parse(&[], &[rule]).unwrap();
            assert!(disabled.split(' ').all(|tool| rules.disabling(tool, "read").is_some()), "{rule}");
            assert!(rules.disabling(enabled, "read").is_none(), "{rule}");
        }
    }
}
