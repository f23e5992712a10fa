//! Decides which tools, or which kinds of an event, a hook runs for.

use regex_lite::Regex;

/// A regular expression, or a list of names. The default matches everything.
#[derive(Debug, Clone, Default)]
pub struct Matcher(Option<Pattern>);

#[derive(Debug, Clone)]
struct Pattern {
    regex: Regex,
    /// The listed names, if the pattern is only a list such as `Edit|Write` or `Edit, Write`.
    names: Vec<String>,
}

impl Matcher {
    pub fn parse(pattern: &str) -> Result<Self, String> {
        if matches!(pattern.trim(), "" | "*") {
            return Ok(Self(None));
        }
        let regex = Regex::new(pattern).map_err(|error| format!("invalid matcher {pattern:?}: {error}"))?;
        let is_separator = |c: char| c == '|' || c == ',' || c.is_whitespace();
        let is_a_list = pattern.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c) || is_separator(c));
        let names = if is_a_list { pattern.split(is_separator).map(str::to_owned).collect() } else { Vec::new() };
        Ok(Self(Some(Pattern { regex, names })))
    }

    /// Returns the pattern's text, which is empty for a matcher that matches everything.
    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or("", |pattern| pattern.regex.as_str())
    }

    /// Returns the first of Claude Code's names for a tool that matches as it would there.
    pub(super) fn matched_in_claude_code<'a>(&self, claude_names: &'a [String]) -> Option<&'a str> {
        let mut names = claude_names.iter().map(String::as_str);
        names.find(|name| self.0.as_ref().is_none_or(|pattern| pattern.matches_as_in_claude_code(name)))
    }

    /// Returns the name that matches: `subject` itself, or else one of Claude Code's names for it.
    pub(super) fn matched<'a>(&self, subject: &'a str, claude_names: &'a [String]) -> Option<&'a str> {
        let Some(pattern) = &self.0 else { return Some(subject) };
        if pattern.regex.is_match(subject) || pattern.names.iter().any(|name| name == subject) {
            return Some(subject);
        }
        self.matched_in_claude_code(claude_names)
    }
}

impl Pattern {
    /// In Claude Code the names in a list are exact, so `Write` does not match `TodoWrite`.
    fn matches_as_in_claude_code(&self, tool: &str) -> bool {
        if self.names.is_empty() {
            return self.regex.is_match(tool);
        }
        let is_its_server = |name: &str| name.starts_with("mcp__") && tool.starts_with(&format!("{name}__"));
        self.names.iter().any(|name| name == tool || is_its_server(name))
    }
}
