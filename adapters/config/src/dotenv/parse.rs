//! The syntax of a `.env`, as the dotenv libraries of Node, Python, Ruby and Go share it.
//!
//! Rust's `dotenvy` reads it as shell words instead, and so drops quotes inside a value and ends a name at `_`.

use std::collections::HashMap;

use crush_domain::environment::Environment;

/// References can double a value on each line.
const MAX_VALUE_BYTES: usize = 128 << 10;
/// A quote that is still open after this many bytes is taken for a mistake.
const MAX_QUOTED_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Parsed {
    /// In the order of the file. Of two with one name, the later holds.
    pub variables: Vec<(String, String)>,
    /// Counted from 1.
    pub bad_lines: Vec<usize>,
}

/// One `NAME=value`, with its value as it is written.
struct Assignment<'a> {
    name: &'a str,
    value: &'a str,
    quote: Option<char>,
    /// How many lines it takes.
    lines: usize,
}

/// A reference to a variable is looked up in `env` first, and then in the lines above it.
pub(super) fn parse(text: &str, env: &Environment) -> Parsed {
    let mut parsed = Parsed::default();
    let mut earlier: HashMap<&str, String> = HashMap::new();
    let mut rest = text;
    let mut number = 1;
    while !rest.is_empty() {
        let line = first_line(rest).trim();
        let mut lines = 1;
        if !line.is_empty() && !line.starts_with('#') {
            let lookup = |name: &str| env.get(name).or_else(|| earlier.get(name).map(String::as_str));
            match assignment(rest).and_then(|found| Some((found.expand(&lookup)?, found))) {
                Some((value, found)) => {
                    lines = found.lines;
                    earlier.insert(found.name, value.clone());
                    parsed.variables.push((found.name.to_owned(), value));
                }
                None => parsed.bad_lines.push(number),
            }
        }
        number += lines;
        rest = rest.splitn(lines + 1, '\n').nth(lines).unwrap_or_default();
    }
    parsed
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

/// Reads the assignment at the start of `text`.
fn assignment(text: &str) -> Option<Assignment<'_>> {
    let line = first_line(text);
    let separator = line.find(['=', ':'])?;
    let after = &text[separator + 1..];
    // Only `NAME: value` is an assignment, and `https://example.com` is not.
    if line[separator..].starts_with(':') && !after.starts_with(' ') {
        return None;
    }
    let name = match line[..separator].split_whitespace().collect::<Vec<_>>()[..] {
        ["export", name] | [name] => name,
        _ => return None,
    };
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return None;
    }

    let start = after.trim_start_matches([' ', '\t']);
    let Some(quote) = start.chars().next().filter(|c| "\"'`".contains(*c)) else {
        let value = first_line(after);
        let end = [" #", "\t#"].iter().filter_map(|mark| value.find(mark)).min().unwrap_or(value.len());
        return Some(Assignment { name, value: value[..end].trim(), quote: None, lines: 1 });
    };
    let quoted = &start[1..];
    let end = closing_quote(quoted, quote)?;
    // Text after the quote shows that it was left open, and that this one starts a later value.
    let trailer = first_line(&quoted[end + 1..]).trim();
    if !trailer.is_empty() && !trailer.starts_with('#') {
        return None;
    }
    let value = &quoted[..end];
    Some(Assignment { name, value, quote: Some(quote), lines: 1 + value.matches('\n').count() })
}

fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    for (at, c) in text.char_indices().take_while(|(at, _)| *at < MAX_QUOTED_BYTES) {
        if c == quote && !is_escaped {
            return Some(at);
        }
        is_escaped = quote == '"' && c == '\\' && !is_escaped;
    }
    None
}

impl Assignment<'_> {
    /// The value with its escapes and references replaced. `None` if no variable could hold it.
    fn expand<'v>(&self, lookup: &impl Fn(&str) -> Option<&'v str>) -> Option<String> {
        if self.value.contains('\0') {
            return None;
        }
        if matches!(self.quote, Some('\'' | '`')) {
            return Some(self.value.to_owned());
        }
        let mut value = String::new();
        let mut rest = self.value;
        while let Some(at) = rest.find(['\\', '$']) {
            value.push_str(&rest[..at]);
            rest = &rest[at..];
            let (replacement, length) =
                self.escape(rest).or_else(|| reference(rest, lookup)).unwrap_or((&rest[..1], 1));
            value.push_str(replacement);
            rest = &rest[length..];
            if value.len() > MAX_VALUE_BYTES {
                return None;
            }
        }
        Some(value + rest)
    }

    /// What the escape at the start of `text` stands for, and its length.
    fn escape(&self, text: &str) -> Option<(&'static str, usize)> {
        let replacement = match text.get(..2)? {
            "\\$" => "$",
            _ if self.quote.is_none() => return None,
            "\\n" => "\n",
            "\\r" => "\r",
            "\\t" => "\t",
            "\\\"" => "\"",
            "\\\\" => "\\",
            _ => return None,
        };
        Some((replacement, 2))
    }
}

/// What the reference at the start of `text` stands for, and its length. A `$NAME` without braces that names no
/// variable is no reference, because it is most likely part of a password.
fn reference<'t, 'v: 't>(text: &'t str, lookup: &impl Fn(&str) -> Option<&'v str>) -> Option<(&'t str, usize)> {
    let rest = text.strip_prefix('$')?;
    let Some(braced) = rest.strip_prefix('{') else {
        let name = leading_name(rest);
        return Some((lookup(name)?, 1 + name.len()));
    };
    let name = leading_name(braced);
    let value = lookup(name).unwrap_or_default();
    let after_name = &braced[name.len()..];
    if after_name.starts_with('}') {
        return Some((value, "${}".len() + name.len()));
    }
    let (default, _) = after_name.strip_prefix(":-")?.split_once('}')?;
    Some((if value.is_empty() { default } else { value }, "${:-}".len() + name.len() + default.len()))
}

fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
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
