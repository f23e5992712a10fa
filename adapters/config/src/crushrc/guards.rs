//! Finds the lines of a crushrc that set guards, from its text alone.
//!
//! A guard is a setting that restrains the agent: a deny rule, an ask rule, a hook or the sandbox. It must not be lost
//! silently when a script fails, or when it may not be run.

use crush_domain::permission::Rule;
use crush_domain::text;

use super::change::{self, Action, Change};
use super::table;
use crate::json::Object;

/// The builtin and the next word of each kind of line that sets a guard.
const GUARD_COMMANDS: [(&str, &str); 4] =
    [("permissions", "deny"), ("permissions", "ask"), ("hook", "add"), ("option", "sandbox")];

/// A line of a script, joined with the following ones for as long as it ends with a backslash.
struct LogicalLine {
    /// The number of the line on which it starts, counted from 1.
    number: usize,
    text: String,
}

/// The numbers of the lines that are meant to set a guard.
pub(super) fn guard_line_numbers(script: &str) -> Vec<usize> {
    logical_lines(script).iter().filter(|line| is_meant_as_guard(&line.text)).map(|line| line.number).collect()
}

/// The deny and ask rules that a script spells out, in the shape of a `crush.json`.
pub(crate) fn literal_restrictions(script: &str) -> Object {
    let mut changes = Vec::new();
    for line in logical_lines(script) {
        if let Some(restrictions) = parse_literal_restrictions(&line.text) {
            changes.extend(restrictions);
        }
    }
    change::to_layer(&changes)
}

/// Whether a script may set a guard that [`literal_restrictions`] does not find.
pub(crate) fn needs_running_for_guards(script: &str) -> bool {
    logical_lines(script).iter().any(|line| {
        let sources_a_file = line.text.split_whitespace().any(|word| word == "source" || word == ".");
        sources_a_file || (is_meant_as_guard(&line.text) && parse_literal_restrictions(&line.text).is_none())
    })
}

/// The lines of a script, without those that are comments.
fn logical_lines(script: &str) -> Vec<LogicalLine> {
    let mut lines: Vec<LogicalLine> = Vec::new();
    let mut is_continued = false;
    for (index, line) in script.lines().enumerate() {
        let content = line.strip_suffix('\\').unwrap_or(line);
        if is_continued && let Some(previous) = lines.last_mut() {
            previous.text.push_str(content);
        } else if line.trim_start().starts_with('#') {
            continue;
        } else {
            lines.push(LogicalLine { number: index + 1, text: content.to_owned() });
        }
        is_continued = line.ends_with('\\');
    }
    lines
}

/// Whether a line is meant to set a guard, even if it has a stray character or a misspelt builtin.
fn is_meant_as_guard(line: &str) -> bool {
    // A rule on a line of its own has lost the backslash before it.
    let first_word = shlex::Shlex::new(line).next().unwrap_or_default();
    if first_word.ends_with(')') && Rule::parse(&first_word).is_ok() {
        return true;
    }
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let words: Vec<_> = line.split(is_separator).filter(|word| !word.is_empty()).collect();
    words.first() == Some(&"deny") || words.windows(2).any(|pair| is_guard_command(pair[0], pair[1]))
}

fn is_guard_command(first_word: &str, second_word: &str) -> bool {
    let builtin = text::nearest(first_word, table::BUILTINS);
    GUARD_COMMANDS.iter().any(|(name, verb)| builtin == Some(name) && second_word.eq_ignore_ascii_case(verb))
}

/// The changes of a line that is just `permissions deny` or `permissions ask`, followed by valid rules that need no
/// expansion. It is `None` for any other line.
fn parse_literal_restrictions(line: &str) -> Option<Vec<Change>> {
    let words = shlex::split(line)?;
    let [builtin, verb, rules @ ..] = &words[..] else { return None };
    if builtin != "permissions" || verb == "allow" {
        return None;
    }
    let list = table::PERMISSIONS.iter().find(|list| list.name == verb)?;
    let mut changes = Vec::new();
    for rule in rules {
        if rule.contains(['$', '`']) || Rule::parse_restriction(rule).is_err() {
            return None;
        }
        changes.push(Change::new(&[], list.key, Action::Append(rule.as_str().into())));
    }
    Some(changes)
}
