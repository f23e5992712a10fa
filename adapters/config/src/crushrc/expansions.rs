//! Which dollar signs in a value are to be expanded later.
//!
//! `'$(pass show key)'` is written in quotes so that it runs only when it is needed. But a `$` that
//! arrives inside a variable or a command's output is part of a secret. Once Bash has done its work
//! the two look alike, and only the script's text tells them apart.

use std::collections::HashSet;

/// The expansions that the scripts spell out.
#[derive(Default)]
pub(super) struct WrittenExpansions(HashSet<String>);

impl WrittenExpansions {
    pub(super) fn note(&mut self, script: &str) {
        self.0.extend(expansions(script).map(str::to_owned));
    }

    /// A template that expands as its author meant.
    pub(super) fn template(&self, value: &str) -> String {
        if !value.contains(['$', '`']) || expansions(value).any(|expansion| self.0.contains(expansion)) {
            return value.to_owned();
        }
        value.replace('\\', "\\\\").replace('$', "\\$").replace('`', "\\`")
    }
}

/// Each expansion up to the end of its first name: `$KEY`, `${KEY`, `$(pass`. A digit starts no name,
/// since `$1` means nothing later and `$2y$10$…` is a password hash.
fn expansions(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(['$', '`']).filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let name =
            rest.strip_prefix(['(', '{']).map_or(rest, |inner| inner.trim_start_matches([' ', '.', '/', '~', '<']));
        let after = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then(|| &text[at..text.len() - after.len()])
    })
}
