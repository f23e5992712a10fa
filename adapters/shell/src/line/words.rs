//! Works out a word's value where the line alone fixes it, and finds the commands inside it.

use brush_parser::word::{
    self, Parameter, ParameterExpr, SpecialParameter, TildeExpr, WordPiece, WordPieceWithSource as Piece,
};
use crush_domain::permission::Word;

use super::{Reader, glob};

/// A word's value as its pieces are read.
#[derive(Default)]
struct Value {
    text: String,
    /// The part of it that globs and braces act on.
    unquoted: String,
    /// The whole of it as a glob, with the likely values of its variables.
    pattern: String,
    has_variable: bool,
    is_dynamic: bool,
}

impl Value {
    fn push_quoted(&mut self, text: &str) {
        self.text.push_str(text);
        self.pattern.push_str(&glob::escape(text));
    }

    fn push_unquoted(&mut self, text: &str) {
        self.text.push_str(text);
        self.unquoted.push_str(text);
        self.pattern.push_str(text);
    }
}

impl Reader {
    pub(super) fn word(&mut self, source: &str) -> Word {
        let pieces = word::parse(source, &self.options).ok();
        self.value(source, pieces, false)
    }

    pub(super) fn here_document(&mut self, source: &str) -> Word {
        let pieces = word::parse_heredoc(source, &self.options).ok();
        self.value(source, pieces, true)
    }

    /// Remembers what `name` is likely to hold: any one of `values`.
    pub(super) fn note_variable(&mut self, name: &str, values: &[Word]) {
        let as_pattern = |word: &Word| match word {
            Word::Literal(text) => Some(glob::escape(text)),
            Word::Glob(pattern) | Word::Guess(pattern) => Some(pattern.clone()),
            Word::Dynamic => None,
        };
        let patterns: Option<Vec<_>> = values.iter().map(as_pattern).collect();
        let pattern = match patterns.as_deref() {
            None | Some([]) => None,
            Some([only]) => Some(only.clone()),
            Some(several) => Some(format!("{{{}}}", several.join(","))),
        };
        match pattern.filter(|pattern| pattern.len() <= glob::MAX_PATTERN_BYTES) {
            Some(pattern) => self.variables.insert(name.to_owned(), pattern),
            None => self.variables.remove(name),
        };
    }

    pub(super) fn note_assignment(&mut self, name: &str, source: &str) {
        // The whole assignment is read as a word too, which finds the commands in it.
        let has_commands = source.contains(['(', '`']);
        let value = if has_commands { Word::Dynamic } else { self.word(source) };
        self.note_variable(name, &[value]);
    }

    /// Text that bash evaluates in ways that we do not follow.
    pub(super) fn evaluated(&mut self, source: &str) {
        self.line.scripted = true;
        self.line.opaque |= ["$(", "`", "<(", ">(", "${ ", "${|"].iter().any(|opener| source.contains(opener));
    }

    fn value(&mut self, source: &str, pieces: Option<Vec<Piece>>, is_quoted: bool) -> Word {
        let mut value = Value { is_dynamic: pieces.is_none(), ..Value::default() };
        self.line.opaque |= pieces.is_none();
        self.read(source, &pieces.unwrap_or_default(), is_quoted, &mut value);
        let bare = &value.unquoted;
        let is_glob = bare.contains(['*', '?']) || (bare.contains('[') && bare.contains(']'));
        let has_braces = bare.contains('{') && bare.contains(',');
        let has_tilde = bare.starts_with('~') || bare.contains("=~") || bare.contains(":~");
        let has_range = bare.contains('{') && bare.contains("..");
        if value.is_dynamic || has_tilde || has_range || bare.contains('(') || bare.contains("[:") {
            Word::Dynamic
        } else if value.has_variable {
            Word::Guess(value.pattern)
        } else if is_glob || has_braces {
            Word::Glob(value.pattern)
        } else {
            Word::Literal(value.text)
        }
    }

    fn read(&mut self, source: &str, pieces: &[Piece], is_quoted: bool, value: &mut Value) {
        for Piece { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index).unwrap_or(source);
            match piece {
                WordPiece::Text(text) => {
                    // An expansion that the parser did not recognise is left as text.
                    let opens = source.get(*end_index..).is_none_or(|rest| rest.starts_with(['(', '{', '[']));
                    self.line.opaque |= (text.ends_with('$') && opens)
                        || ["$(", "${", "$[", "`"].iter().any(|opener| text.contains(opener));
                    if is_quoted { value.push_quoted(text) } else { value.push_unquoted(text) }
                }
                WordPiece::SingleQuotedText(text) => value.push_quoted(text),
                WordPiece::EscapeSequence(text) => {
                    value.push_quoted(&text.chars().skip(1).filter(|&c| c != '\n').collect::<String>());
                }
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.read(source, inner, true, value);
                }
                WordPiece::TildeExpansion(TildeExpr::Home) if self.home.is_some() => {
                    value.push_quoted(self.home.as_deref().unwrap_or_default());
                }
                // The last exit status is a number, and which one never matters to a rule.
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Special(SpecialParameter::LastExitStatus),
                    indirect: false,
                }) => value.push_quoted("$?"),
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(name),
                    indirect: false,
                }) if self.variables.contains_key(name) => {
                    value.has_variable = true;
                    value.pattern.push_str(&self.variables[name]);
                }
                expansion => {
                    value.is_dynamic = true;
                    self.expansion(expansion, written);
                }
            }
        }
    }

    fn expansion(&mut self, piece: &WordPiece, written: &str) {
        match piece {
            WordPiece::CommandSubstitution(script) => self.script(script),
            WordPiece::BackquotedCommandSubstitution(script) => {
                // Backslashes inside backquotes follow rules of their own.
                self.line.opaque |= written.contains('\\');
                self.script(script);
            }
            WordPiece::ArithmeticExpression(expression) => self.evaluated(&expression.value),
            WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                parameter: Parameter::Named(_) | Parameter::Positional(_) | Parameter::Special(_),
                indirect: false,
            }) => {}
            WordPiece::ParameterExpansion(_) => self.evaluated(written),
            _ => {}
        }
    }
}
