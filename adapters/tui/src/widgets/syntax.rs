//! Syntax highlighting.
//!
//! Loading a language's grammar takes longer than a frame. Code is therefore first drawn plain, and is highlighted on
//! another thread once it has been in view. The colours are applied over the rows as they are drawn, so no layout
//! waits for them or is redone.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::theme::styles::Role;
use crate::widgets::text::display_width;

/// This many lines are highlighted at a time, so that the start of a long file gets its colours soon.
const BATCH_LINES: usize = 200;
/// A longer line is left plain. It is likely generated or minified, and a grammar can take seconds over it.
const MAX_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The role for each prefix of a grammar's scope names. The first match wins, and `None` keeps the text plain.
const ROLES_BY_SCOPE_NAME: [(&str, Option<Role>); 9] = [
    ("comment", Some(Role::Comment)),
    ("keyword.operator meta.interpolation meta.embedded", None),
    ("markup.inserted", Some(Role::Good)),
    ("markup.deleted", Some(Role::Bad)),
    ("string markup.raw", Some(Role::String)),
    ("constant support.constant meta.diff", Some(Role::Number)),
    ("keyword storage variable.language markup.heading", Some(Role::Keyword)),
    ("entity.name.function entity.name.tag support.function support.macro variable.function", Some(Role::Function)),
    ("entity support", Some(Role::Type)),
];

/// [`ROLES_BY_SCOPE_NAME`] with the names parsed.
static ROLES_BY_SCOPE: LazyLock<Vec<(Scope, Option<Role>)>> = LazyLock::new(|| {
    let mut roles = Vec::new();
    for (names, role) in ROLES_BY_SCOPE_NAME {
        for scope in names.split(' ').flat_map(Scope::new) {
            roles.push((scope, role));
        }
    }
    roles
});

/// Some columns of a line that are drawn in one colour.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Token {
    pub columns: Range<usize>,
    pub role: Role,
}

/// Sanitized lines of code, with the colours that have been found for them so far. The code may grow at its end.
///
/// Clones share their state, which is how colours get from the highlighting thread to the rows that show the code.
#[derive(Clone)]
pub(crate) struct HighlightedCode(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    language: String,
    /// The complete lines of the code. A last line without a newline may still change, so it is left out.
    text: String,
    line_count: usize,
    /// The tokens of each line that has been highlighted.
    tokens: Vec<Vec<Token>>,
    highlighted_bytes: usize,
    /// The parser as the last batch of lines left it.
    parser: Option<LineParser>,
}

impl HighlightedCode {
    /// `language` is the name of a language or a file extension.
    fn new(language: &str, text: &str) -> Self {
        let state = State { language: language.to_owned(), ..State::default() };
        let code = Self(Arc::new(Mutex::new(state)));
        code.extend_to(text);
        code
    }

    /// Takes the language from the extension of `path`, or from its file name if it has no extension.
    pub(crate) fn for_file(path: &str, text: &str) -> Self {
        let path = Path::new(path);
        let language = path.extension().or(path.file_name()).unwrap_or_default();
        Self::new(&language.to_string_lossy(), text)
    }

    /// If `text` continues some code in `earlier`, this takes that code out and extends it, so that a streaming block
    /// keeps its colours. Otherwise it makes new code.
    pub(crate) fn reuse_or_new(earlier: &mut Vec<Self>, language: &str, text: &str) -> Self {
        let Some(index) = earlier.iter().position(|code| code.is_start_of(language, text)) else {
            return Self::new(language, text);
        };
        let code = earlier.remove(index);
        code.extend_to(text);
        code
    }

    fn is_start_of(&self, language: &str, text: &str) -> bool {
        let state = self.0.lock();
        state.language == language && text.starts_with(&state.text)
    }

    /// Adds the new complete lines of `text`, which must start with the code so far.
    fn extend_to(&self, text: &str) {
        let mut state = self.0.lock();
        let end = text.rfind('\n').map_or(0, |newline| newline + 1);
        let added = &text[state.text.len()..end];
        state.line_count += added.matches('\n').count();
        state.text.push_str(added);
    }

    /// Calls `visit` with each token of a line. If the line is complete but not highlighted yet, this code is added
    /// to `uncolored` instead, unless it is there already.
    pub(crate) fn visit_tokens(&self, line: usize, uncolored: &mut Vec<Self>, mut visit: impl FnMut(&Token)) {
        let state = self.0.lock();
        if let Some(tokens) = state.tokens.get(line) {
            for token in tokens {
                visit(token);
            }
        } else if line < state.line_count && !uncolored.iter().any(|code| Arc::ptr_eq(&code.0, &self.0)) {
            uncolored.push(self.clone());
        }
    }

    /// Highlights the next batch of lines. This is slow, and only one thread may call it at a time.
    pub(crate) fn highlight_more(&self) {
        let mut state = self.0.lock();
        let batch: String = state.text[state.highlighted_bytes..].split_inclusive('\n').take(BATCH_LINES).collect();
        let language = state.language.clone();
        let parser = state.parser.take();
        // The lock is released while parsing, so that drawing never waits for it.
        drop(state);

        let mut parser = parser.or_else(|| LineParser::for_language(&language));
        let mut lines = Vec::new();
        for line in batch.split_inclusive('\n') {
            let tokens = match &mut parser {
                Some(parser) => parser.parse_line(line).unwrap_or_default(),
                None => Vec::new(),
            };
            lines.push(tokens);
        }

        let mut state = self.0.lock();
        state.tokens.extend(lines);
        state.highlighted_bytes += batch.len();
        state.parser = parser;
    }
}

/// Finds the tokens of one line after another, and remembers what is still open, such as a block comment.
struct LineParser {
    state: ParseState,
    scopes: ScopeStack,
}

#[expect(unsafe_code, reason = "Oniguruma's bindings do not mark its match regions")]
// SAFETY: the only pointers in a state are to regions on the heap, which it alone owns and no thread is tied to.
unsafe impl Send for LineParser {}

impl LineParser {
    /// Returns `None` if there is no grammar for the language.
    fn for_language(language: &str) -> Option<Self> {
        let syntax = SYNTAXES.find_syntax_by_token(grammar_name(language))?;
        Some(Self { state: ParseState::new(syntax), scopes: ScopeStack::new() })
    }

    /// Returns `None` if the line is too long, or if the grammar fails on it.
    fn parse_line(&mut self, line: &str) -> Option<Vec<Token>> {
        if line.len() > MAX_LINE_BYTES {
            return None;
        }
        let scope_changes = self.state.parse_line(line, &SYNTAXES).ok()?;
        let mut tokens = Vec::new();
        let mut start = 0;
        for (text, scope_change) in ScopeRegionIterator::new(&scope_changes, line) {
            self.scopes.apply(scope_change).ok()?;
            let end = start + display_width(text.trim_end_matches('\n'));
            if start < end
                && let Some(role) = self.current_role()
            {
                tokens.push(Token { columns: start..end, role });
            }
            start = end;
        }
        Some(tokens)
    }

    /// Returns the role of the innermost open scope that is listed in [`ROLES_BY_SCOPE`].
    fn current_role(&self) -> Option<Role> {
        for scope in self.scopes.scopes.iter().rev() {
            if let Some((_, role)) = ROLES_BY_SCOPE.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)) {
                return *role;
            }
        }
        None
    }
}

/// Maps other names of a language to the one that its grammar is found by.
fn grammar_name(language: &str) -> &str {
    match language {
        "shell" | "console" | "crushrc" | ".crushrc" => "bash",
        "jsonc" | "json5" | "jsonl" => "json",
        "jsx" | "mjs" | "cjs" => "js",
        "csharp" => "cs",
        "golang" => "go",
        other => other,
    }
}

/// Returns the licences of the bundled grammars as Markdown.
pub fn grammar_licences() -> String {
    two_face::acknowledgement::listing().to_md()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns `None` if the line still waits to be highlighted.
    fn tokens(code: &HighlightedCode, line: usize) -> Option<Vec<Token>> {
        let mut tokens = Vec::new();
        let mut uncolored = Vec::new();
        code.visit_tokens(line, &mut uncolored, |token| tokens.push(token.clone()));
        uncolored.is_empty().then_some(tokens)
    }

    #[test]
    fn growing_code_keeps_its_colours_and_its_state() {
        let code = HighlightedCode::new("json", "[\"한\", 1, /* a\n");
        assert_eq!(tokens(&code, 0), None);
        code.highlight_more();
        assert!(tokens(&code, 0).unwrap().contains(&Token { columns: 7..8, role: Role::Number }));

        let grown = HighlightedCode::reuse_or_new(&mut vec![code], "json", "[\"한\", 1, /* a\n2\nunfinished");
        assert!(tokens(&grown, 0).is_some());
        assert_eq!(tokens(&grown, 1), None);
        grown.highlight_more();
        assert_eq!(tokens(&grown, 1), Some(vec![Token { columns: 0..1, role: Role::Comment }]));
        assert_eq!(tokens(&grown, 2), Some(Vec::new()));
    }

    #[test]
    fn an_unknown_language_is_asked_for_once() {
        let code = HighlightedCode::for_file("notes.unheard-of", "text\n");
        code.highlight_more();
        assert_eq!(tokens(&code, 0), Some(Vec::new()));
    }
}
