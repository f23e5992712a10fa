//! Parses one permission rule, written in Crush's syntax or Claude Code's, and tells which calls it names.

use std::fmt;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::claude_names;
use super::command_pattern::{CommandPattern, wildcard_matches};
use super::host_pattern::HostPattern;
use super::path_pattern::PathPattern;
use crate::failure::Failure;
use crate::text;
use crate::tool::builtin::{self, Family};

const AGENT_TYPE: &str = "subagent_type";

/// A rule of the form `tool`, `tool:action` or `tool(pattern)`. The tool's name may contain `*`.
#[derive(Debug, Clone)]
pub struct Rule {
    /// The whole rule as it was written.
    text: String,
    /// The tool's name as it was written.
    name: String,
    /// Our name for that tool, in lower case.
    tool: String,
    scope: Scope,
    /// The argument and value of `Tool(argument:value)`. Only deny and ask rules look at it.
    argument: Option<(String, String)>,
}

/// Which calls of its tool a rule covers.
#[derive(Debug, Clone)]
enum Scope {
    Every,
    Action(String),
    Command(CommandPattern),
    Path(Box<PathPattern>),
    Host(HostPattern),
    /// The rule selects calls by an argument alone.
    Argument,
}

/// Whether a path is read or written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PathUse {
    Read,
    Write,
}

impl PathUse {
    /// Returns the tool whose path patterns apply to every tool that uses paths in this way.
    pub(super) fn generic_tool(self) -> &'static str {
        match self {
            Self::Read => "view",
            Self::Write => "edit",
        }
    }
}

impl Rule {
    /// Parses a rule. One for an unknown tool is accepted; see [`Self::warning`].
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let text = text.trim();
        Self::parse_text(text).map_err(|cause| {
            Failure::new(format!("invalid permission rule {text:?}: {cause}"))
                .hint("write a rule like view, bash:execute, mcp_github_*, bash(cargo test *) or edit(src/**)")
        })
    }

    /// Parses a deny or ask rule. One that misspells its tool is refused, because it would restrict nothing.
    pub fn parse_restriction(text: &str) -> Result<Self, Failure> {
        let rule = Self::parse(text)?;
        match rule.warning() {
            Some(problem) => Err(Failure::new(problem).hint("correct the rule, or remove it")),
            None => Ok(rule),
        }
    }

    /// Parses one list of Claude Code's deny or ask rules. Rules for tools that Crush lacks are left out, and a
    /// path pattern that starts with `!` exempts paths from the rules before it.
    pub fn parse_claude_list(texts: &[String]) -> Result<Vec<Self>, Failure> {
        let mut rules: Vec<Self> = Vec::new();
        for text in texts {
            let (name, pattern) = text.split_once('(').unwrap_or((text, ""));
            if is_foreign_tool(name.trim()) {
                if let Some(meant) = claude_names::misspelt_as(name.trim()) {
                    return Err(Failure::new(format!("the rule {text} names no tool; did you mean {meant}?")));
                }
                continue;
            }
            let exempt = match pattern.strip_prefix('!') {
                Some(exempt) if name != "Bash" => exempt,
                _ => {
                    rules.push(Self::parse(text)?);
                    continue;
                }
            };
            let exemption = Self::parse(&format!("{name}({exempt}"))?;
            for earlier in rules.iter_mut().filter(|earlier| earlier.tool == exemption.tool) {
                if let (Scope::Path(pattern), Scope::Path(exempt)) = (&mut earlier.scope, &exemption.scope) {
                    pattern.exempt(PathPattern::clone(exempt));
                }
            }
        }
        Ok(rules)
    }

    fn parse_text(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_at(text.find(['(', ':']).unwrap_or(text.len()));
        let name = name.trim();
        let tool = claude_names::translate(name);
        check_name(&tool)?;
        let mut rule = Self { text: text.to_owned(), name: name.to_owned(), tool, scope: Scope::Every, argument: None };
        if let Some(action) = rest.strip_prefix(':') {
            let action = action.trim().to_lowercase();
            if action.is_empty() || !action.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
                return Err("a colon must be followed by an action, such as read or write".into());
            }
            rule.scope = Scope::Action(action);
        } else if let Some(pattern) = rest.strip_prefix('(') {
            let pattern = pattern.strip_suffix(')').ok_or("it lacks the closing parenthesis")?.trim();
            rule.argument = rule.parse_argument(pattern);
            rule.scope = rule.parse_scope(pattern)?;
        }
        Ok(rule)
    }

    /// Reads `pattern` as `argument:value`, if it has that form. For `agent`, a bare pattern names the type of
    /// sub-agent.
    fn parse_argument(&self, pattern: &str) -> Option<(String, String)> {
        let Some((key, value)) = pattern.split_once(':') else {
            if self.tool == "agent" {
                return Some((AGENT_TYPE.to_owned(), pattern.to_lowercase()));
            }
            return None;
        };
        let is_name = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // `Bash(command:*)` is about the shell builtin of that name.
        if !is_name || (self.tool == "bash" && key == "command") {
            return None;
        }
        let key = if key == "dangerouslyDisableSandbox" { "outside_sandbox" } else { key };
        Some((key.to_owned(), value.trim().to_lowercase()))
    }

    /// Reads `pattern` as a command, a path or a host, depending on the rule's tool.
    fn parse_scope(&self, pattern: &str) -> Result<Scope, String> {
        let tool = self.tool.as_str();
        if pattern.is_empty() {
            return Err("the pattern is empty".into());
        }
        if pattern.contains(is_invisible) {
            return Err("the pattern holds an invisible character; type it again".into());
        }
        if self.name == "Bash" && pattern == "*" {
            return Ok(Scope::Every);
        }
        let family = builtin::family(tool);
        if family == Family::Command {
            return Ok(Scope::Command(CommandPattern::parse(pattern, self.is_claude_syntax())?));
        }
        if matches!(family, Family::Read | Family::Write) {
            return Ok(Scope::Path(PathPattern::parse(pattern, self.is_claude_syntax())?.into()));
        }
        let names_url = self.argument.as_ref().is_some_and(|(key, _)| key == "url");
        if family == Family::Fetch && !names_url {
            return Ok(Scope::Host(HostPattern::parse(pattern)?));
        }
        if self.argument.is_none() {
            return Err(format!("{tool} takes no pattern; bash, view, edit, fetch and agent do"));
        }
        Ok(Scope::Argument)
    }

    /// Whether the tool is spelt as in Claude Code, whose deny patterns cover more than ours.
    fn is_claude_syntax(&self) -> bool {
        self.name.starts_with(char::is_uppercase)
    }

    /// Makes a relative path pattern start at each of `folders`, and no longer at the workspace.
    #[must_use]
    pub fn anchored_at(mut self, folders: &[PathBuf]) -> Self {
        if let Scope::Path(pattern) = &mut self.scope {
            pattern.anchor_at(folders);
        }
        self
    }

    /// Returns a warning if the rule seems to misspell its tool.
    pub fn warning(&self) -> Option<String> {
        self.misspelt_tool().map(|tool| format!("the rule {self} names no tool; did you mean {tool}?"))
    }

    /// Returns the tool that this rule most likely misspells, if it names no known tool.
    fn misspelt_tool(&self) -> Option<&'static str> {
        if self.tool.contains('*') || self.tool.starts_with(builtin::MCP_PREFIX) {
            return None;
        }
        text::nearest(&self.tool, builtin::names()).filter(|nearest| *nearest != self.tool)
    }

    /// Whether the rule names `tool`. A rule for `edit` also covers `apply_patch`, which some models get in its place.
    fn is_for(&self, tool: &str) -> bool {
        wildcard_matches(&self.tool, &tool.to_lowercase())
            || (tool == builtin::PATCH && wildcard_matches(&self.tool, "edit"))
    }

    /// Whether the rule is for `bash` or a tool that writes files, with or without a pattern.
    pub(super) fn is_for_changes(&self) -> bool {
        self.is_for("bash") || builtin::names().any(|tool| builtin::writes_files(tool) && self.is_for(tool))
    }

    /// Whether the rule names `tool`, or a tool of Claude Code that does the same job.
    fn is_for_family_of(&self, tool: &str) -> bool {
        self.is_for(tool) || claude_names::also_covers(&self.name, tool)
    }

    fn covers_action(&self, action: &str) -> bool {
        match &self.scope {
            Scope::Every => true,
            Scope::Action(wanted) => wanted == action,
            _ => false,
        }
    }

    /// Whether this rule, used as an allow rule, names the tool as a whole, with no pattern.
    pub(super) fn allows_tool(&self, tool: &str, action: &str) -> bool {
        self.covers_action(action) && self.is_for(tool)
    }

    /// Whether the rule matches `tool` only by accident. For example, `mcp_db_*` also matches the tools of a server
    /// named `db_prod`, but was written for the server `db`.
    pub(super) fn is_for_another_server<'a>(&self, tool: &str, servers: impl Iterator<Item = &'a String>) -> bool {
        let Some(start) = self.tool.strip_suffix("_*") else { return false };
        let prefixes: Vec<_> =
            servers.map(|server| format!("{}{server}_", builtin::MCP_PREFIX).to_lowercase()).collect();
        let own = format!("{start}_").to_lowercase();
        let tool = tool.to_lowercase();
        prefixes.contains(&own) && prefixes.iter().any(|prefix| prefix.len() > own.len() && tool.starts_with(prefix))
    }

    /// Whether this rule, used as a deny or ask rule, covers every call of the tool.
    pub(super) fn restricts_tool(&self, tool: &str, action: &str) -> bool {
        self.covers_action(action) && self.is_for_family_of(tool)
    }

    /// Whether the rule selects this call of `tool` by one of its arguments.
    pub(super) fn restricts_input(&self, tool: &str, input: &Map<String, Value>) -> bool {
        let Some((key, wanted)) = &self.argument else { return false };
        let mut value = match input.get(key) {
            Some(Value::String(text)) => text.trim().to_lowercase(),
            Some(Value::Null) | None => String::new(),
            Some(other) => other.to_string(),
        };
        if value.is_empty() && key == AGENT_TYPE {
            value = "explore".to_owned();
        }
        !value.is_empty() && self.is_for_family_of(tool) && wildcard_matches(wanted, &value)
    }

    pub(super) fn command_pattern(&self) -> Option<&CommandPattern> {
        if let Scope::Command(pattern) = &self.scope { Some(pattern) } else { None }
    }

    /// Returns the rule's host pattern, if it applies to `tool`. A `fetch(…)` rule covers every tool that fetches.
    pub(super) fn host_pattern(&self, tool: &str) -> Option<&HostPattern> {
        match &self.scope {
            Scope::Host(pattern) if self.tool == tool || self.tool == "fetch" => Some(pattern),
            _ => None,
        }
    }

    /// Returns the rule's path pattern, if it applies when `tool` uses a path in this way.
    pub(super) fn path_pattern(&self, tool: &str, usage: PathUse) -> Option<&PathPattern> {
        match &self.scope {
            Scope::Path(pattern) if self.tool == tool || self.tool == usage.generic_tool() => Some(pattern),
            _ => None,
        }
    }

    /// Whether the rule has a pattern for the paths that `tool` reads or writes.
    pub(super) fn has_path_pattern(&self, tool: &str) -> bool {
        self.path_pattern(tool, PathUse::Read).is_some() || self.path_pattern(tool, PathUse::Write).is_some()
    }

    /// Whether denying a read also denies a write, as Claude Code's `Read` rules do.
    pub(super) fn denies_writing_too(&self) -> bool {
        self.name == "Read"
    }
}

/// Rejects a name with a stray character, such as a no-break space or a curly quote, since it would match no tool.
fn check_name(tool: &str) -> Result<(), String> {
    let is_mcp_tool = tool.starts_with(builtin::MCP_PREFIX);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-*".contains(c);
    let is_server_name_char = |c: char| c.is_alphanumeric() || " ./@+".contains(c);
    if !tool.is_empty() && tool.chars().all(|c| is_plain(c) || (is_mcp_tool && is_server_name_char(c))) {
        return Ok(());
    }
    Err("it must start with one tool's name".into())
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Whether `name` is a tool of Claude Code that has no counterpart here, such as `NotebookEdit`.
pub(super) fn is_foreign_tool(name: &str) -> bool {
    let tool = claude_names::translate(name);
    name.chars().all(|c| c.is_ascii_alphanumeric()) && builtin::find(&tool).is_none()
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        let covers_same_paths = match (&self.scope, &other.scope) {
            (Scope::Path(ours), Scope::Path(theirs)) => ours.covers_same_paths(theirs),
            _ => true,
        };
        self.text == other.text && covers_same_paths
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_for_a_malformed_rule_names_the_problem() {
        for (rule, problem) in [
            ("bash(cargo test", "closing parenthesis"),
            ("bash()", "empty"),
            ("bash(echo 'x)", "quote"),
            ("view edit", "one tool's name"),
            ("view\u{a0}edit", "one tool's name"),
            ("‘view’", "one tool's name"),
            ("bash:rm *", "followed by an action"),
            ("bash(r\u{200b}m *)", "invisible"),
            ("todos(x)", "takes no pattern"),
            ("edit(src/[)", "unclosed"),
        ] {
            let message = Rule::parse(rule).unwrap_err().message;
            assert!(message.contains(problem), "{rule}: {message}");
        }
    }
}
