//! The body of a command: text with placeholders, and shell lines whose output takes their place. The shell lines are
//! found before any value is put in, so no value can add one.

use super::quoting;
use crate::extension::origin::variable_at;

const MAX_PLACEHOLDERS: usize = 1000;
const MAX_FILLED_BYTES: usize = 4 << 20;
/// A shell line is scanned for each value in it, so its length has a lower limit.
const MAX_SHELL_LINE_BYTES: usize = 120_000;
const FENCE: &str = "```";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Shell(String),
}

#[derive(Debug, Clone)]
pub struct Template(Vec<Piece>);

/// What the placeholders stand for.
#[derive(Debug, Clone, Copy)]
pub struct Values<'a> {
    /// All that follows the command's name, as it was typed.
    pub text: &'a str,
    /// The same, as words.
    pub words: &'a [String],
    /// The names of the first words.
    pub names: &'a [String],
    /// The values of `${NAME}`.
    pub variables: &'a [(String, String)],
}

/// What one placeholder stands for.
enum Value<'a> {
    AllArguments,
    Argument(&'a str),
    /// It names a position for which there is no word, and stays as it is written.
    Absent,
    Variable(&'a str),
}

impl Template {
    /// Finds the shell lines: `` !`command` `` at the start of a word, and blocks that open with ` ```! `.
    pub fn parse(body: &str) -> Self {
        let mut pieces = Vec::new();
        let mut copied = 0;
        for (mark, _) in body.match_indices('!') {
            if mark < copied {
                continue;
            }
            let before = &body[copied..mark];
            let after = &body[mark + 1..];
            if let Some(text) = before.strip_suffix(FENCE)
                && let Some((command, _)) = after.split_once(FENCE)
            {
                pieces.extend([Piece::Text(text.to_owned()), Piece::Shell(command.trim().to_owned())]);
                copied = mark + 1 + command.len() + FENCE.len();
            } else if (mark == 0 || before.ends_with(char::is_whitespace))
                && let Some((command, _)) = after.strip_prefix('`').and_then(|rest| rest.split_once('`'))
                && !command.trim().is_empty()
            {
                pieces.extend([Piece::Text(before.to_owned()), Piece::Shell(command.to_owned())]);
                copied = mark + command.len() + "!``".len();
            }
        }
        pieces.push(Piece::Text(body[copied..].to_owned()));
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) | Piece::Shell(text) if text.is_empty()));
        Self(pieces)
    }

    pub fn shell_lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Shell(line) = piece { Some(line.as_str()) } else { None })
    }

    /// Puts the values in, in one pass. Arguments that no placeholder has taken are added at the end.
    pub fn fill(&self, values: Values<'_>) -> Result<Vec<Piece>, String> {
        let mut filler = Filler { values, placeholders: 0, inserted_bytes: 0, has_used_arguments: false };
        let mut pieces = Vec::new();
        for piece in &self.0 {
            pieces.push(match piece {
                Piece::Text(text) => Piece::Text(filler.fill(text, false)?),
                Piece::Shell(line) => Piece::Shell(filler.fill(line, true)?),
            });
        }
        if !filler.has_used_arguments && !values.text.is_empty() {
            pieces.push(Piece::Text(format!("\n\nARGUMENTS: {}", values.text)));
        }
        Ok(pieces)
    }
}

struct Filler<'a> {
    values: Values<'a>,
    placeholders: usize,
    inserted_bytes: usize,
    has_used_arguments: bool,
}

impl<'a> Filler<'a> {
    fn fill(&mut self, text: &str, is_shell: bool) -> Result<String, String> {
        let mut filled = String::new();
        let mut copied = 0;
        for (dollar, _) in text.match_indices('$') {
            if dollar < copied {
                continue;
            }
            let Some((length, value)) = self.placeholder_at(&text[dollar..]) else { continue };
            let before = &text[copied..dollar];
            let written = &text[dollar..dollar + length];
            copied = dollar + length;
            match (before.strip_suffix('\\'), value) {
                (Some(before), Value::AllArguments | Value::Argument(_) | Value::Absent) => {
                    filled.extend([before, written]);
                }
                (_, Value::Absent) => filled.extend([before, written]),
                (_, value) => {
                    filled.push_str(before);
                    self.insert(&value, is_shell, &mut filled)?;
                }
            }
        }
        Ok(filled + &text[copied..])
    }

    fn insert(&mut self, value: &Value<'a>, is_shell: bool, filled: &mut String) -> Result<(), String> {
        let text = match value {
            Value::Argument(text) | Value::Variable(text) => text,
            Value::AllArguments | Value::Absent => self.values.text,
        };
        self.has_used_arguments |= !matches!(value, Value::Variable(_));
        self.placeholders += 1;
        self.inserted_bytes += text.len();
        if self.placeholders > MAX_PLACEHOLDERS {
            return Err(format!("it has over {MAX_PLACEHOLDERS} placeholders"));
        }
        if self.inserted_bytes > MAX_FILLED_BYTES {
            return Err(format!("its arguments would make it over {} MiB long", MAX_FILLED_BYTES >> 20));
        }
        if !is_shell {
            filled.push_str(text);
            return Ok(());
        }
        if filled.len() + text.len() > MAX_SHELL_LINE_BYTES {
            return Err(format!("one of its shell lines would be over {MAX_SHELL_LINE_BYTES} bytes long"));
        }
        match value {
            Value::AllArguments => quoting::push_words(filled, text, self.values.words),
            _ => quoting::push_literal(filled, text),
        }
    }

    /// If `text` starts with a placeholder, returns its length and what it stands for.
    fn placeholder_at(&self, text: &str) -> Option<(usize, Value<'a>)> {
        if let Some((length, value)) = variable_at(text, self.values.variables) {
            return Some((length, Value::Variable(value)));
        }
        let name = leading_word(&text[1..]);
        let length = 1 + name.len();
        if name == "ARGUMENTS" {
            if let Some(rest) = text[length..].strip_prefix('[')
                && let digits = leading_word(rest)
                && rest[digits.len()..].starts_with(']')
                && let Ok(position) = digits.parse()
            {
                return Some((length + digits.len() + "[]".len(), self.word_at(position)));
            }
            return Some((length, Value::AllArguments));
        }
        if let Ok(position) = name.parse() {
            return Some((length, self.word_at(position)));
        }
        // A declared name may hold a hyphen, so the longest one that fits is taken.
        let fits = |name: &str| text[1..].strip_prefix(name).is_some_and(|rest| leading_word(rest).is_empty());
        let declared = self.values.names.iter().enumerate().filter(|(_, name)| fits(name));
        let (position, name) = declared.max_by_key(|(_, name)| name.len())?;
        Some((1 + name.len(), Value::Argument(self.values.words.get(position).map_or("", String::as_str))))
    }

    fn word_at(&self, position: usize) -> Value<'a> {
        self.values.words.get(position).map_or(Value::Absent, |word| Value::Argument(word))
    }
}

fn leading_word(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}
