//! Works out a word's value where the line alone fixes it, and finds the commands inside it.

use brush_parser::word::{
    self, Parameter, ParameterExpr, SpecialParameter, TildeExpr, WordPiece, WordPieceWithSource as Piece,
};
use crush_domain::permission::Word;

use super::Reader;

/// A word's value as its pieces are read.
#[derive(Default)]
struct Value {
    text: String,
    /// The part of it that globs and braces act on.
    unquoted: String,
    is_dynamic: bool,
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
        let is_glob = bare.contains(['*', '?', '(']) || (bare.contains('[') && bare.contains(']'));
        let has_braces = bare.contains('{') && (bare.contains(',') || bare.contains(".."));
        let has_tilde = bare.starts_with('~') || bare.contains("=~") || bare.contains(":~");
        if value.is_dynamic || is_glob || has_braces || has_tilde { Word::Dynamic } else { Word::Literal(value.text) }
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
                    value.text.push_str(text);
                    value.unquoted.push_str(if is_quoted { "" } else { text });
                }
                WordPiece::SingleQuotedText(text) => value.text.push_str(text),
                WordPiece::EscapeSequence(text) => value.text.extend(text.chars().skip(1).filter(|&c| c != '\n')),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.read(source, inner, true, value);
                }
                WordPiece::TildeExpansion(TildeExpr::Home) if self.home.is_some() => {
                    value.text.extend(self.home.as_deref())
                }
                // The last exit status is a number, and which one never matters to a rule.
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Special(SpecialParameter::LastExitStatus),
                    indirect: false,
                }) => value.text.push_str("$?"),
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
