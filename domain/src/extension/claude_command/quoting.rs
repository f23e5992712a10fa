//! Puts a value into a shell line so that the shell takes it as data, whichever quotes are open at that place.

use crate::text;

/// After one of these, quotes may follow rules that the scan does not know, or quoted text may be evaluated.
const HARD_SYNTAX: [&str; 10] = ["<<", "`", "$$(", "$'", "${", "((", "$[", "[[", "case ", "case\t"];

/// The characters that separate words in a shell.
const BLANKS: &str = " \t\n";

/// What is open at a place in a shell line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    /// No quotes are open. This is also so inside `(…)` and `$(…)`.
    Nothing,
    SingleQuotes,
    DoubleQuotes,
}

/// Appends all arguments: as separate `words` outside quotes, and as one `text` inside them.
pub(super) fn push_words(line: &mut String, text: &str, words: &[String]) -> Result<(), String> {
    if open_at_end(line) != Some(Open::Nothing) {
        return push_literal(line, text);
    }
    let quoted: Vec<_> = words.iter().map(|word| if is_plain(word) { word.clone() } else { quote(word) }).collect();
    line.push_str(&quoted.join(" "));
    Ok(())
}

/// Appends one value. It fails if the value needs quotes, and it is not certain which would be right.
pub(super) fn push_literal(line: &mut String, value: &str) -> Result<(), String> {
    if value.is_empty() || (is_plain(value) && !line.ends_with('$')) {
        line.push_str(value);
        return Ok(());
    }
    let around = match open_at_end(line) {
        Some(Open::Nothing) => "",
        Some(Open::SingleQuotes) => "'",
        Some(Open::DoubleQuotes) => "\"",
        None => {
            let value = text::one_line(value, 80);
            return Err(format!("{value:?} cannot be quoted safely at its place in a shell line; use plain words"));
        }
    };
    line.extend([around, &quote(value), around]);
    Ok(())
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./:@%+,".contains(c))
}

fn quote(value: &str) -> String {
    format!("'{}'", value.replace('\'', r"'\''"))
}

/// Scans the start of a shell line. It returns `None` if it cannot tell what is open at the end.
fn open_at_end(line: &str) -> Option<Open> {
    if line.ends_with('$') {
        return None;
    }
    let mut open = Open::Nothing;
    let mut around = Vec::new();
    let mut previous = ' ';
    let mut chars = line.char_indices();
    while let Some((index, c)) = chars.next() {
        let rest = &line[index..];
        match (open, c) {
            (Open::SingleQuotes, '\'') | (Open::DoubleQuotes, '"') => open = Open::Nothing,
            (Open::SingleQuotes, _) => {}
            (_, '\\') => {
                // A continued line may join two halves of any syntax.
                if chars.next()?.1 == '\n' && !BLANKS.contains(previous) {
                    return None;
                }
                if rest.starts_with("\\\n") {
                    continue;
                }
            }
            _ if HARD_SYNTAX.iter().any(|syntax| rest.starts_with(syntax)) && !is_simple_variable(rest) => return None,
            (Open::Nothing, '\'') => open = Open::SingleQuotes,
            (Open::Nothing, '"') => open = Open::DoubleQuotes,
            (Open::Nothing, '#') if !previous.is_alphanumeric() => {
                if !BLANKS.contains(previous) {
                    return None;
                }
                chars.find(|(_, c)| *c == '\n')?;
                continue;
            }
            (Open::Nothing, '[') if previous.is_alphanumeric() || previous == '_' => return None,
            (Open::Nothing, '(') => around.push(open),
            (Open::DoubleQuotes, '(') if previous == '$' => {
                around.push(open);
                open = Open::Nothing;
            }
            (Open::Nothing, ')') => open = around.pop()?,
            _ => {}
        }
        previous = c;
    }
    Some(open)
}

/// Whether `text` starts with `${NAME}`, which opens nothing.
fn is_simple_variable(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("${") else { return false };
    rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').starts_with('}')
}
