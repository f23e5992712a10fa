//! Works out a word's value where the line alone fixes it, and finds the commands inside it.

use brush_parser::ParserOptions;
use brush_parser::word::{self, Parameter, ParameterExpr, SpecialParameter, TildeExpr, WordPiece, WordPieceWithSource};
use crush_domain::permission::Word;

use super::glob;
use super::variables::Variables;

/// A word's value, and what expanding the word does besides.
pub(super) struct Evaluation {
    pub(super) word: Word,
    pub(super) effects: SideEffects,
}

/// What expanding a word does to the line, besides producing a value.
#[derive(Default)]
pub(super) struct SideEffects {
    /// The text of each command substitution, in order.
    pub(super) scripts: Vec<String>,
    /// Whether the word may run commands besides those.
    pub(super) is_opaque: bool,
    /// Whether the word has arithmetic or a complex expansion, which can assign variables.
    pub(super) is_scripted: bool,
}

pub(super) fn evaluate_word(source: &str, options: &ParserOptions, variables: &Variables) -> Evaluation {
    evaluate(source, word::parse(source, options).ok(), Quoting::Unquoted, variables)
}

/// Evaluates the body of a here-document, which bash expands as if it were in double quotes.
pub(super) fn evaluate_here_document(source: &str, options: &ParserOptions, variables: &Variables) -> Evaluation {
    evaluate(source, word::parse_heredoc(source, options).ok(), Quoting::Quoted, variables)
}

/// Whether text that we do not take apart, such as arithmetic, has anything in it that could start a command.
pub(super) fn may_run_commands(source: &str) -> bool {
    ["$(", "`", "<(", ">(", "${ ", "${|"].iter().any(|opener| source.contains(opener))
}

/// `pieces` is `None` if the word could not be parsed.
fn evaluate(
    source: &str,
    pieces: Option<Vec<WordPieceWithSource>>,
    quoting: Quoting,
    variables: &Variables,
) -> Evaluation {
    let Some(pieces) = pieces else {
        return Evaluation { word: Word::Dynamic, effects: SideEffects { is_opaque: true, ..SideEffects::default() } };
    };
    let mut evaluator = Evaluator { source, variables, value: Value::default(), effects: SideEffects::default() };
    evaluator.add_pieces(&pieces, quoting);
    Evaluation { word: evaluator.value.into_word(), effects: evaluator.effects }
}

#[derive(Clone, Copy)]
enum Quoting {
    Quoted,
    Unquoted,
}

/// Goes through the pieces of one word.
struct Evaluator<'a> {
    source: &'a str,
    variables: &'a Variables,
    value: Value,
    effects: SideEffects,
}

impl Evaluator<'_> {
    fn add_pieces(&mut self, pieces: &[WordPieceWithSource], quoting: Quoting) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            match piece {
                WordPiece::Text(text) => {
                    self.effects.is_opaque |= hides_an_expansion(text, self.source.get(*end_index..));
                    match quoting {
                        Quoting::Quoted => self.value.push_quoted(text),
                        Quoting::Unquoted => self.value.push_unquoted(text),
                    }
                }
                WordPiece::SingleQuotedText(text) => self.value.push_quoted(text),
                WordPiece::EscapeSequence(text) => {
                    // A backslash before a line break only continues the line.
                    let escaped: String = text.chars().skip(1).filter(|&c| c != '\n').collect();
                    self.value.push_quoted(&escaped);
                }
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.add_pieces(inner, Quoting::Quoted);
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => match self.variables.home() {
                    Some(home) => self.value.push_quoted(home),
                    None => self.value.is_dynamic = true,
                },
                // The last exit status is a number, and which one never matters to a rule.
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Special(SpecialParameter::LastExitStatus),
                    indirect: false,
                }) => self.value.push_quoted("$?"),
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(name),
                    indirect: false,
                }) => match self.variables.pattern(name) {
                    Some(pattern) => self.value.push_variable(pattern),
                    None => self.value.is_dynamic = true,
                },
                other => {
                    let written = self.source.get(*start_index..*end_index).unwrap_or(self.source);
                    self.add_dynamic_piece(other, written);
                }
            }
        }
    }

    /// Adds a piece whose value is known only when the line runs. `written` is its text in the line.
    fn add_dynamic_piece(&mut self, piece: &WordPiece, written: &str) {
        self.value.is_dynamic = true;
        match piece {
            WordPiece::CommandSubstitution(script) => self.effects.scripts.push(script.clone()),
            WordPiece::BackquotedCommandSubstitution(script) => {
                // Backslashes inside backquotes follow rules of their own, which we do not model.
                self.effects.is_opaque |= written.contains('\\');
                self.effects.scripts.push(script.clone());
            }
            WordPiece::ArithmeticExpression(expression) => self.add_expression(&expression.value),
            // A plain `$1` or `$@` has no effect.
            WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                parameter: Parameter::Positional(_) | Parameter::Special(_),
                indirect: false,
            }) => {}
            WordPiece::ParameterExpansion(_) => self.add_expression(written),
            _ => {}
        }
    }

    /// Notes text that bash evaluates in ways that we do not follow.
    fn add_expression(&mut self, source: &str) {
        self.effects.is_scripted = true;
        self.effects.is_opaque |= may_run_commands(source);
    }
}

/// Whether a piece of text holds an expansion that the parser did not recognise. `rest` is what follows it in the word.
fn hides_an_expansion(text: &str, rest: Option<&str>) -> bool {
    let is_followed_by_opener = rest.is_none_or(|rest| rest.starts_with(['(', '{', '[']));
    (text.ends_with('$') && is_followed_by_opener) || ["$(", "${", "$[", "`"].iter().any(|opener| text.contains(opener))
}

/// A word's value, as far as its pieces have been read.
#[derive(Default)]
struct Value {
    text: String,
    /// The part of the text that globs and braces act on.
    unquoted: String,
    /// The whole word as a glob, with the likely values of its variables.
    pattern: String,
    has_variable: bool,
    /// Whether some piece has a value that cannot even be guessed.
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

    fn push_variable(&mut self, pattern: &str) {
        self.has_variable = true;
        self.pattern.push_str(pattern);
    }

    fn into_word(self) -> Word {
        if self.is_dynamic || has_unsupported_expansion(&self.unquoted) {
            Word::Dynamic
        } else if self.has_variable {
            Word::Guess(self.pattern)
        } else if is_glob(&self.unquoted) {
            Word::Glob(self.pattern)
        } else {
            Word::Literal(self.text)
        }
    }
}

/// Whether bash would expand the text in a way that [`glob`] does not: a tilde, a range such as `{1..3}`,
/// an extended glob or a character class.
fn has_unsupported_expansion(unquoted: &str) -> bool {
    let has_tilde = unquoted.starts_with('~') || unquoted.contains("=~") || unquoted.contains(":~");
    let has_range = unquoted.contains('{') && unquoted.contains("..");
    has_tilde || has_range || unquoted.contains('(') || unquoted.contains("[:")
}

fn is_glob(unquoted: &str) -> bool {
    let has_brackets = unquoted.contains('[') && unquoted.contains(']');
    let has_braces = unquoted.contains('{') && unquoted.contains(',');
    unquoted.contains(['*', '?']) || has_brackets || has_braces
}
