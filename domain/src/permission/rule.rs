//! Allow and deny rules, as users write them.

use std::fmt;
use std::path::{Path, PathBuf};

use super::command_pattern::{CommandPattern, wildcard_matches};
use super::host_pattern::HostPattern;
use super::path_pattern::{Anchors, PathPattern};
use crate::failure::Failure;
use crate::{text, tools};

const READERS: [&str; 4] = ["view", "ls", "glob", "grep"];
const WRITERS: [&str; 4] = ["edit", "multiedit", "write", "download"];
const FETCHERS: [&str; 2] = ["fetch", "agentic_fetch"];

/// `tool`, `tool:action` or `tool(pattern)`. The name may hold `*`, and its case does not matter.
#[derive(Debug, Clone)]
pub struct Rule {
    text: String,
    tool: String,
    scope: Scope,
}

#[derive(Debug, Clone)]
enum Scope {
    Every,
    Action(String),
    Command(CommandPattern),
    Path(PathPattern),
    Host(HostPattern),
}

/// Whether a path is read or written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
}

impl Use {
    /// The tool whose patterns cover every tool of its kind.
    pub(super) fn lead_tool(self) -> &'static str {
        match self {
            Self::Read => "view",
            Self::Write => "edit",
        }
    }
}

impl Rule {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let text = text.trim();
        Self::split(text).map(|(tool, scope)| Self { text: text.to_owned(), tool, scope }).map_err(|cause| {
            Failure::new(format!("invalid permission rule {text:?}: {cause}"))
                .hint("write a rule like view, bash:execute, mcp_github_*, bash(cargo test *) or edit(src/**)")
        })
    }

    fn split(text: &str) -> Result<(String, Scope), String> {
        let (name, rest) = text.split_at(text.find(['(', ':']).unwrap_or(text.len()));
        let tool = name.trim().to_lowercase();
        if tool.is_empty() || (tool.contains([' ', ',', ')']) && !tool.starts_with("mcp_")) {
            return Err("it must start with one tool's name".into());
        }
        let Some(pattern) = rest.strip_prefix('(') else {
            let action = rest.strip_prefix(':').map(|action| Scope::Action(action.trim().to_lowercase()));
            return Ok((tool, action.unwrap_or(Scope::Every)));
        };
        let scope = match (tool.as_str(), pattern.strip_suffix(')').ok_or("it lacks the closing parenthesis")?.trim()) {
            (_, "") => return Err("the pattern is empty".into()),
            ("bash", pattern) => Scope::Command(CommandPattern::parse(pattern)?),
            (tool, pattern) if READERS.contains(&tool) || WRITERS.contains(&tool) => {
                Scope::Path(PathPattern::parse(pattern)?)
            }
            (tool, pattern) if FETCHERS.contains(&tool) => Scope::Host(HostPattern::parse(pattern)?),
            (tool, _) => return Err(format!("{tool} takes no pattern; bash, view, edit and fetch do")),
        };
        Ok((tool, scope))
    }

    pub fn warning(&self) -> Option<String> {
        self.misspelt_tool().map(|tool| format!("the rule {self} names no tool; did you mean {tool}?"))
    }

    /// The tool that this rule most likely misspells, if it names none.
    fn misspelt_tool(&self) -> Option<&'static str> {
        let is_family = self.tool.contains('*') || self.tool.starts_with(tools::MCP_PREFIX);
        text::nearest(&self.tool, tools::built_in()).filter(|near| *near != self.tool && !is_family)
    }

    /// Whether the rule names the tool as a whole, with no pattern.
    pub(super) fn names(&self, tool: &str, action: &str) -> bool {
        let in_scope = match &self.scope {
            Scope::Every => true,
            Scope::Action(wanted) => wanted == action,
            _ => false,
        };
        let is_named = |tool: &str| wildcard_matches(&self.tool, &tool.to_lowercase());
        in_scope && (is_named(tool) || (tool == tools::PATCH && is_named("edit")))
    }

    pub(super) fn command_pattern(&self) -> Option<&CommandPattern> {
        if let Scope::Command(pattern) = &self.scope { Some(pattern) } else { None }
    }

    /// A `fetch(…)` rule covers every tool that fetches.
    pub(super) fn host_pattern(&self, tool: &str) -> Option<&HostPattern> {
        match &self.scope {
            Scope::Host(pattern) if self.tool == tool || self.tool == "fetch" => Some(pattern),
            _ => None,
        }
    }

    pub(super) fn path_pattern(&self, tool: &str, usage: Use) -> Option<&PathPattern> {
        match &self.scope {
            Scope::Path(pattern) if self.tool == tool || self.tool == usage.lead_tool() => Some(pattern),
            _ => None,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// What `~` means in a pattern.
    pub home: Option<PathBuf>,
}

impl Rules {
    pub fn parse(allow: &[&str], deny: &[&str]) -> Result<Self, Failure> {
        let parse = |texts: &[&str]| texts.iter().map(|text| Rule::parse(text)).collect::<Result<_, _>>();
        Ok(Self { allow: parse(allow)?, deny: parse(deny)?, home: None })
    }

    /// The deny rule that keeps a tool from the model altogether.
    pub fn disabling(&self, tool: &str, action: &str) -> Option<&Rule> {
        self.deny.iter().find(|rule| rule.names(tool, action))
    }

    pub fn allows_every(&self, tool: &str, action: &str) -> bool {
        self.allow.iter().any(|rule| rule.names(tool, action))
    }

    /// Whether a search or a listing by `tool` must leave out `path`, because a deny rule covers it.
    pub fn hides(&self, tool: &str, path: &Path, cwd: &Path) -> bool {
        self.denying(tool, Use::Read, path, cwd).is_some()
    }

    pub(super) fn denying(&self, tool: &str, usage: Use, path: &Path, cwd: &Path) -> Option<&Rule> {
        let anchors = self.anchors(cwd);
        self.deny
            .iter()
            .find(|rule| rule.path_pattern(tool, usage).is_some_and(|pattern| pattern.denies(path, anchors)))
    }

    pub(super) fn anchors<'a>(&'a self, cwd: &'a Path) -> Anchors<'a> {
        Anchors { cwd, home: self.home.as_deref() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_rule_names_its_fault() {
        for (rule, fault) in [
            ("bash(cargo test", "closing parenthesis"),
            ("bash()", "empty"),
            ("bash(echo 'x)", "quote"),
            ("view edit", "one tool's name"),
            ("todos(x)", "takes no pattern"),
            ("edit(src/[)", "unclosed"),
        ] {
            let message = Rule::parse(rule).unwrap_err().message;
            assert!(message.contains(fault), "{rule}: {message}");
        }
    }

    #[test]
    fn a_bare_denial_disables_a_tool_and_a_pattern_does_not() {
        let rules = Rules::parse(&[], &["Bash", "mcp_github_*", "edit(x)", "view:read", "ls:write"]).unwrap();
        let disabled = |tool| rules.disabling(tool, "read").is_some();
        assert!(disabled("bash") && disabled("mcp_GitHub_create_issue") && disabled("view"));
        assert!(!disabled("edit") && !disabled("ls") && !disabled("mcp_gitlab_x"));
    }
}
