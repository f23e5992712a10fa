//! Syntax colours.
//!
//! A language's first line takes longer than a frame, so code is drawn plain, coloured on another
//! thread once it has been in view, and tinted where it stands. No layout waits for it or is redone.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::theme::styles::Role;
use crate::widgets::text::display_width;

/// How many lines are coloured before the screen shows them.
const BATCH: usize = 200;
/// A longer line is generated or minified, and can take a grammar seconds.
const MAX_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that fits a scope gives its role.
static ROLES: LazyLock<Vec<(Scope, Option<Role>)>> = LazyLock::new(|| {
    let roles = [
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
    let scopes =
        |(names, role): (&'static str, _)| names.split(' ').flat_map(Scope::new).map(move |scope| (scope, role));
    roles.into_iter().flat_map(scopes).collect()
});

/// Clean lines in one language, which may grow at the end.
#[derive(Clone)]
pub(crate) struct HighlightedCode(Arc<Mutex<Shared>>);

struct Shared {
    language: String,
    /// Whole lines only.
    text: String,
    line_count: usize,
    /// The coloured stretches of each line so far, in cells.
    stretches: Vec<Vec<(Range<usize>, Role)>>,
    done_bytes: usize,
    parser: Option<Parser>,
}

struct Parser(ParseState, ScopeStack);

#[expect(unsafe_code, reason = "Oniguruma's bindings do not mark its match regions")]
// SAFETY: the only pointers in a state are to regions on the heap, which it alone owns and no thread is tied to.
unsafe impl Send for Parser {}

impl HighlightedCode {
    /// `language` is a name or a file's ending.
    pub(crate) fn new(language: &str, text: &str) -> Self {
        let language = language.to_owned();
        let shared =
            Shared { language, text: String::new(), line_count: 0, stretches: Vec::new(), done_bytes: 0, parser: None };
        let code = Self(Arc::new(Mutex::new(shared)));
        code.grow(text);
        code
    }

    pub(crate) fn of_file(path: &str, text: &str) -> Self {
        let path = Path::new(path);
        Self::new(&path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy(), text)
    }

    /// The one of `earlier` that `text` goes on from, with the colours that it has, or else a new one.
    pub(crate) fn continuing(earlier: &mut Vec<Self>, language: &str, text: &str) -> Self {
        let fits = |code: &Self| {
            let shared = code.shared();
            shared.language == language && text.starts_with(&shared.text)
        };
        let Some(found) = earlier.iter().position(fits) else { return Self::new(language, text) };
        let code = earlier.remove(found);
        code.grow(text);
        code
    }

    fn grow(&self, text: &str) {
        let mut shared = self.shared();
        let added = &text[shared.text.len()..text.rfind('\n').map_or(0, |newline| newline + 1)];
        shared.line_count += added.matches('\n').count();
        shared.text.push_str(added);
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives `tint` the stretches of a line, or notes in `wanted` that it has none yet.
    pub(crate) fn tint(&self, line: usize, wanted: &mut Vec<Self>, mut tint: impl FnMut(Range<usize>, Role)) {
        let shared = self.shared();
        match shared.stretches.get(line) {
            Some(stretches) => stretches.iter().for_each(|(cells, role)| tint(cells.clone(), *role)),
            None if line >= shared.line_count || wanted.iter().any(|code| Arc::ptr_eq(&code.0, &self.0)) => {}
            None => wanted.push(self.clone()),
        }
    }

    /// Colours some more lines. Slow, and for one thread at a time.
    pub(crate) fn highlight_more(&self) {
        let (language, text, parser) = {
            let mut shared = self.shared();
            let text: String = shared.text[shared.done_bytes..].split_inclusive('\n').take(BATCH).collect();
            (shared.language.clone(), text, shared.parser.take())
        };
        let start =
            || Some(Parser(ParseState::new(SYNTAXES.find_syntax_by_token(usual_name(&language))?), ScopeStack::new()));
        let mut parser = parser.or_else(start);
        let color = |line| parser.as_mut().and_then(|parser| stretches(line, parser)).unwrap_or_default();
        let lines: Vec<_> = text.split_inclusive('\n').map(color).collect();
        let mut shared = self.shared();
        shared.stretches.extend(lines);
        shared.done_bytes += text.len();
        shared.parser = parser;
    }
}

/// As Markdown.
pub fn grammar_licences() -> String {
    two_face::acknowledgement::listing().to_md()
}

fn usual_name(language: &str) -> &str {
    match language {
        "shell" | "console" | "crushrc" | ".crushrc" => "bash",
        "jsonc" | "json5" | "jsonl" => "json",
        "jsx" | "mjs" | "cjs" => "js",
        "csharp" => "cs",
        "golang" => "go",
        other => other,
    }
}

fn stretches(line: &str, Parser(parser, scopes): &mut Parser) -> Option<Vec<(Range<usize>, Role)>> {
    if line.len() > MAX_LINE_BYTES {
        return None;
    }
    let changes = parser.parse_line(line, &SYNTAXES).ok()?;
    let (mut stretches, mut end) = (Vec::new(), 0);
    for (text, change) in ScopeRegionIterator::new(&changes, line) {
        scopes.apply(change).ok()?;
        let start = end;
        end += display_width(text.trim_end_matches('\n'));
        let known = |scope: &Scope| ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|found| found.1);
        if start < end {
            stretches.extend(scopes.scopes.iter().rev().find_map(known).flatten().map(|role| (start..end, role)));
        }
    }
    Some(stretches)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roles(code: &HighlightedCode, line: usize) -> Option<Vec<(Range<usize>, Role)>> {
        let (mut roles, mut wanted) = (Vec::new(), Vec::new());
        code.tint(line, &mut wanted, |cells, role| roles.push((cells, role)));
        wanted.is_empty().then_some(roles)
    }

    #[test]
    fn growing_code_keeps_its_colours_and_its_state() {
        let code = HighlightedCode::new("json", "[\"한\", 1, /* a\n");
        assert_eq!(roles(&code, 0), None);
        code.highlight_more();
        assert!(roles(&code, 0).unwrap().contains(&(7..8, Role::Number)));
        let grown = HighlightedCode::continuing(&mut vec![code], "json", "[\"한\", 1, /* a\n2\nunfinished");
        assert!(roles(&grown, 0).is_some() && roles(&grown, 1).is_none());
        grown.highlight_more();
        assert_eq!((roles(&grown, 1), roles(&grown, 2)), (Some(vec![(0..1, Role::Comment)]), Some(Vec::new())));
    }

    #[test]
    fn an_unknown_language_is_asked_for_once() {
        let code = HighlightedCode::of_file("notes.unheard-of", "text\n");
        code.highlight_more();
        assert_eq!(roles(&code, 0), Some(Vec::new()));
    }
}
