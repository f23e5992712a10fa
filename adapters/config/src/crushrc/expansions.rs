//! Decides which dollar signs in a builtin's value are to be expanded later.
//!
//! `'$(pass show key)'` is written in quotes so that it runs only when it is needed. But a `$` that arrives inside a
//! variable or a command's output is part of a secret. Once Bash has done its work the two look alike, and only the
//! script's text tells them apart.

use std::collections::HashSet;

use crate::expand;

/// The expansions that are written in the text of a crushrc, or of the files that it has sourced.
#[derive(Default)]
pub(super) struct WrittenExpansions(HashSet<String>);

impl WrittenExpansions {
    pub(super) fn add_script(&mut self, script: &str) {
        self.0.extend(expansions(script).into_iter().map(str::to_owned));
    }

    /// A template that expands as the script's author meant. `value` is escaped unless it has a written expansion.
    pub(super) fn template(&self, value: &str) -> String {
        if expansions(value).into_iter().any(|expansion| self.0.contains(expansion)) {
            return value.to_owned();
        }
        expand::escape(value)
    }
}

/// Each expansion in `text`, up to the end of its first name: `$KEY`, `${KEY` or `$(pass`. A digit starts no name,
/// since `$1` means nothing later and `$2y$10$…` is a password hash.
fn expansions(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for (start, _) in text.match_indices(['$', '`']) {
        let mut rest = &text[start + 1..];
        if let Some(inside_bracket) = rest.strip_prefix(['(', '{']) {
            rest = inside_bracket.trim_start_matches([' ', '.', '/', '~', '<']);
        }
        let name = expand::leading_name(rest);
        if name.starts_with(|c: char| !c.is_ascii_digit()) {
            let name_start = text.len() - rest.len();
            found.push(&text[start..name_start + name.len()]);
        }
    }
    found
}
