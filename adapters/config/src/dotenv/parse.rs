//! Parses a `.env` file in the syntax that the dotenv libraries of Node, Python, Ruby and Go share.
//!
//! Rust's `dotenvy` is not used, because it reads values as shell words: it drops quotes inside a value, and ends a
//! name at `_`.

use std::collections::HashMap;

use crush_domain::environment::Environment;

use crate::expand::leading_name;

/// A value's size is limited because references can double it on each line.
const MAX_VALUE_BYTES: usize = 128 << 10;
/// A quote that is still open after this many bytes is taken for a mistake.
const MAX_QUOTED_BYTES: usize = 64 << 10;

/// The content of a `.env` file.
#[derive(Default)]
pub(super) struct Parsed {
    /// The names and values, in the order of the file. Of two with one name, the later one counts.
    pub variables: Vec<(String, String)>,
    /// The numbers of the lines that could not be parsed, counted from 1.
    pub bad_lines: Vec<usize>,
}

/// One `NAME=value`, with its value as it is written.
struct Assignment<'a> {
    name: &'a str,
    value: &'a str,
    quote: Option<char>,
}

/// The variables that a value can refer to.
struct Scope<'a> {
    /// The environment, which is looked at first.
    env: &'a Environment,
    /// The variables of the lines above.
    earlier: HashMap<&'a str, String>,
}

/// What an escape or a reference stands for.
struct Replacement<'a> {
    text: &'a str,
    /// How many bytes of the written value it replaces.
    length: usize,
}

/// Parses the text of a file. A reference such as `$USER` is looked up in `env` first, and then in the lines above it.
pub(super) fn parse(text: &str, env: &Environment) -> Parsed {
    let mut parsed = Parsed::default();
    let mut scope = Scope { env, earlier: HashMap::new() };
    let mut rest = text;
    let mut line_number = 1;
    while !rest.is_empty() {
        let line = first_line(rest).trim();
        let mut lines_read = 1;
        if !line.is_empty() && !line.starts_with('#') {
            if let Some(assignment) = Assignment::parse(rest)
                && let Some(value) = assignment.expand(&scope)
            {
                lines_read += assignment.value.matches('\n').count();
                scope.earlier.insert(assignment.name, value.clone());
                parsed.variables.push((assignment.name.to_owned(), value));
            } else {
                parsed.bad_lines.push(line_number);
            }
        }
        line_number += lines_read;
        rest = skip_lines(rest, lines_read);
    }
    parsed
}

impl<'a> Assignment<'a> {
    /// Reads the assignment at the start of `text`. A quoted value may go on over several lines.
    fn parse(text: &'a str) -> Option<Self> {
        let line = first_line(text);
        let separator = line.find(['=', ':'])?;
        let after_separator = &text[separator + 1..];
        // `NAME: value` is an assignment, but `https://example.com` is not.
        if line[separator..].starts_with(':') && !after_separator.starts_with(' ') {
            return None;
        }
        let name = parse_name(&line[..separator])?;

        let start = after_separator.trim_start_matches([' ', '\t']);
        let Some(quote @ ('"' | '\'' | '`')) = start.chars().next() else {
            return Some(Self { name, value: without_comment(first_line(after_separator)).trim(), quote: None });
        };
        let quoted = &start[1..];
        let end = closing_quote(quoted, quote)?;
        // Text after the quote shows that the value was left open, and that this quote starts a later one.
        let trailer = first_line(&quoted[end + 1..]).trim();
        if !trailer.is_empty() && !trailer.starts_with('#') {
            return None;
        }
        Some(Self { name, value: &quoted[..end], quote: Some(quote) })
    }

    /// The value with its escapes and references replaced. It is `None` if no variable could hold it.
    fn expand(&self, scope: &Scope<'_>) -> Option<String> {
        if self.value.contains('\0') {
            return None;
        }
        if matches!(self.quote, Some('\'' | '`')) {
            return Some(self.value.to_owned());
        }
        let mut value = String::new();
        let mut rest = self.value;
        while let Some(start) = rest.find(['\\', '$']) {
            value.push_str(&rest[..start]);
            rest = &rest[start..];
            let unchanged = Replacement { text: &rest[..1], length: 1 };
            let replacement = self.escape(rest).or_else(|| scope.reference(rest)).unwrap_or(unchanged);
            value.push_str(replacement.text);
            rest = &rest[replacement.length..];
            if value.len() > MAX_VALUE_BYTES {
                return None;
            }
        }
        Some(value + rest)
    }

    /// The replacement for an escape at the start of `text`. Outside quotes, only a dollar sign can be escaped.
    fn escape(&self, text: &str) -> Option<Replacement<'static>> {
        let text = match text.get(..2)? {
            "\\$" => "$",
            _ if self.quote.is_none() => return None,
            "\\n" => "\n",
            "\\r" => "\r",
            "\\t" => "\t",
            "\\\"" => "\"",
            "\\\\" => "\\",
            _ => return None,
        };
        Some(Replacement { text, length: 2 })
    }
}

impl Scope<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.env.get(name).or_else(|| self.earlier.get(name).map(String::as_str))
    }

    /// The replacement for a reference at the start of `text`. A `$NAME` without braces that names no variable is not
    /// a reference, because it is most likely part of a password.
    fn reference<'a>(&'a self, text: &'a str) -> Option<Replacement<'a>> {
        let rest = text.strip_prefix('$')?;
        let Some(braced) = rest.strip_prefix('{') else {
            let name = leading_name(rest);
            return Some(Replacement { text: self.get(name)?, length: "$".len() + name.len() });
        };
        let name = leading_name(braced);
        let value = self.get(name).unwrap_or_default();
        let after_name = &braced[name.len()..];
        if after_name.starts_with('}') {
            return Some(Replacement { text: value, length: "${}".len() + name.len() });
        }
        let (default, _) = after_name.strip_prefix(":-")?.split_once('}')?;
        let text = if value.is_empty() { default } else { value };
        Some(Replacement { text, length: "${:-}".len() + name.len() + default.len() })
    }
}

/// The name in `NAME` or `export NAME`, if it is a valid one.
fn parse_name(text: &str) -> Option<&str> {
    let words: Vec<_> = text.split_whitespace().collect();
    let (["export", name] | [name]) = words[..] else { return None };
    let is_valid = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    is_valid.then_some(name)
}

/// An unquoted value up to its comment. A `#` starts a comment only after a space or a tab.
fn without_comment(value: &str) -> &str {
    let comment_start = [" #", "\t#"].iter().filter_map(|mark| value.find(mark)).min();
    &value[..comment_start.unwrap_or(value.len())]
}

/// The position of the first `quote` in `text`. Only a double quote can be escaped.
fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    for (position, c) in text.char_indices().take_while(|(position, _)| *position < MAX_QUOTED_BYTES) {
        if c == quote && !is_escaped {
            return Some(position);
        }
        is_escaped = quote == '"' && c == '\\' && !is_escaped;
    }
    None
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

fn skip_lines(text: &str, count: usize) -> &str {
    text.splitn(count + 1, '\n').nth(count).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Parsed {
        parse(text, &[("USER", "ada")].into_iter().collect())
    }

    #[test]
    fn values_are_those_that_dotenv_libraries_give() {
        for (line, value) in [
            ("X=pg://$DB_HOST/shop", "pg://db/shop"),
            ("X=${USER}_${UNSET}${UNSET:-none}", "ada_none"),
            (r#"X={"a":"b"}"#, r#"{"a":"b"}"#),
            ("X=Joe's", "Joe's"),
            ("  export X = two words  # a comment", "two words"),
            ("X=a#b=c", "a#b=c"),
            ("X= # nothing", ""),
            (r"X=C:\new\é", r"C:\new\é"),
            (r"X=pa$$word$1\$USER", "pa$$word$1$USER"),
            (r"X='$USER\n' # a comment", r"$USER\n"),
            (r#"X="$USER said \"a # b\"\n""#, "ada said \"a # b\"\n"),
            ("X=\"one\n\nY=two\"", "one\n\nY=two"),
            ("X: yaml", "yaml"),
        ] {
            let Parsed { variables, bad_lines } = parsed(&format!("DB_HOST=db\n\n# It's a comment\n{line}\nLAST=1"));
            assert_eq!(variables[1..], [("X".into(), value.into()), ("LAST".into(), "1".into())], "{line}");
            assert!(bad_lines.is_empty(), "{line}");
        }
    }

    #[test]
    fn a_bad_line_is_named_and_the_rest_are_read() {
        let Parsed { variables, bad_lines } = parsed("A='1\n2'\nB=\"open\nC=\"3\"\nsome words\nD='open\nE=5\n");
        assert_eq!(variables.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(), ["A", "C", "E"]);
        assert_eq!(bad_lines, [3, 5, 6]);
    }

    #[test]
    fn a_value_cannot_grow_without_bound() {
        let doubling = parsed(&format!("A=x\n{}", "A=$A$A\n".repeat(100)));
        assert_eq!(doubling.variables.last().unwrap().1.len(), MAX_VALUE_BYTES);
    }
}
