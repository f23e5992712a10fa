//! The lines of a crushrc that set guards, as far as its text shows without running it.

use crush_domain::permission::Rule;
use crush_domain::text;

use super::change::{Action, Change, applied};
use super::table;
use crate::json::Object;

/// The first two words of each kind of line that sets a guard.
const GUARDS: [(&str, &str); 4] =
    [("permissions", "deny"), ("permissions", "ask"), ("hook", "add"), ("option", "sandbox")];

/// Each line with the number of its start. A backslash at a line's end joins it with the next.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut is_continued = false;
    for (index, line) in text.lines().enumerate() {
        let content = line.strip_suffix('\\').unwrap_or(line);
        match lines.last_mut() {
            Some((_, earlier)) if is_continued => earlier.push_str(content),
            _ if line.trim_start().starts_with('#') => continue,
            _ => lines.push((index + 1, content.to_owned())),
        }
        is_continued = line.ends_with('\\');
    }
    lines
}

/// Whether the line is meant to set a guard, even if it has a stray character or a misspelt builtin.
fn is_meant_as_guard(line: &str) -> bool {
    let words: Vec<_> =
        line.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|it| !it.is_empty()).collect();
    let starts_guard = |pair: &[&str]| {
        let builtin = text::nearest(pair[0], table::BUILTINS);
        GUARDS.iter().any(|(name, verb)| builtin == Some(name) && pair[1].eq_ignore_ascii_case(verb))
    };
    // A rule on a line of its own has lost the backslash before it.
    let first_word = shlex::Shlex::new(line).next().unwrap_or_default();
    let is_stray_rule = first_word.ends_with(')') && Rule::parse(&first_word).is_ok();
    is_stray_rule || words.first() == Some(&"deny") || words.windows(2).any(starts_guard)
}

/// The numbers of the lines that are meant to set a guard.
pub(super) fn lines_of_guards(text: &str) -> Vec<usize> {
    logical_lines(text).into_iter().filter(|(_, line)| is_meant_as_guard(line)).map(|(number, _)| number).collect()
}

/// The key and the rules of a line that is just `permissions deny` or `permissions ask` with plain words.
fn literal_restriction(line: &str) -> Option<(&'static str, Vec<String>)> {
    let words = shlex::split(line)?;
    let [builtin, verb, rules @ ..] = &words[..] else { return None };
    let (_, key, _) = table::PERMISSIONS.iter().find(|(name, ..)| name == verb && verb != "allow")?;
    let is_plain = |rule: &String| !rule.contains(['$', '`']) && Rule::parse_restriction(rule).is_ok();
    (builtin == "permissions" && rules.iter().all(is_plain)).then(|| (*key, rules.to_vec()))
}

/// The deny and ask rules that the script spells out, in the shape of a `crush.json`.
pub(crate) fn literal_restrictions(text: &str) -> Object {
    let mut changes = Vec::new();
    for (key, rules) in logical_lines(text).iter().filter_map(|(_, line)| literal_restriction(line)) {
        changes.extend(rules.into_iter().map(|rule| Change::new(&[], key, Action::Append(rule.into()))));
    }
    applied(&changes)
}

/// Whether the script may set a guard that [`literal_restrictions`] does not find.
pub(crate) fn needs_running_for_guards(text: &str) -> bool {
    logical_lines(text).iter().any(|(_, line)| {
        let sources_a_file = line.split_whitespace().any(|word| word == "source" || word == ".");
        sources_a_file || (is_meant_as_guard(line) && literal_restriction(line).is_none())
    })
}
