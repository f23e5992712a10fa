//! Finds the symbols that have a given name. A model gives a name, but a language server needs a position,
//! so the name is searched for as text and the server is asked about each occurrence.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::permission::ResolvedPath;
use crush_domain::tool::code::Location;
use crush_ports::code::{CodeIntel, QueryError, Relation};
use crush_ports::tool::{ToolContext, ToolError};

use super::source::{is_denied, lines_if_in_workspace};
use super::symbol_name::SymbolName;
use crate::{paths, search};

/// The most locations that one list in a result may have.
pub(super) const MAX_LISTED: usize = 200;
/// How many occurrences of a name are looked into. One is not enough, since many can be in comments.
const MAX_PROBES: usize = 30;
/// How many of a symbol's uses are checked for a qualifier such as `Cart::`.
const MAX_CHECKED_USES: usize = 30;
/// The most files that [`Locator::files_with_the_name`] returns.
const MAX_FILES: usize = 40;

/// A symbol that a language server knows.
pub(super) struct FoundSymbol {
    /// The occurrence by which it was found, which need not be its definition.
    pub(super) location: Location,
    /// All of its uses, sorted.
    pub(super) references: Vec<Location>,
}

impl FoundSymbol {
    fn has_reference(&self, location: &Location) -> bool {
        self.references.binary_search(location).is_ok()
    }

    fn shares_a_reference_with(&self, other: &Self) -> bool {
        other.references.iter().any(|reference| self.has_reference(reference))
    }
}

/// Looks up one name for one call.
pub(super) struct Locator<'a> {
    name: SymbolName<'a>,
    intel: &'a Arc<dyn CodeIntel>,
    context: &'a ToolContext,
}

impl<'a> Locator<'a> {
    pub(super) fn new(name: SymbolName<'a>, intel: &'a Arc<dyn CodeIntel>, context: &'a ToolContext) -> Self {
        Self { name, intel, context }
    }

    /// Returns the distinct symbols with the name that appear in `scope`, and fails if there are none.
    /// A `line`, counted from 1, narrows the search to that line. Zero means the same as `None`.
    pub(super) async fn find(&self, scope: &ResolvedPath, line: Option<usize>) -> Result<Vec<FoundSymbol>, ToolError> {
        let mut candidates = self.occurrences_in(scope.clone()).await?;
        if let Some(line @ 1..) = line {
            candidates.retain(|candidate| candidate.line + 1 == line);
        }
        // Candidates are taken from the end, so this keeps them in the order of the search.
        candidates.reverse();

        let mut found: Vec<FoundSymbol> = Vec::new();
        let mut last_error = None;
        for _ in 0..MAX_PROBES {
            let Some(location) = candidates.pop() else { break };
            let references = match self.references_of(&location).await {
                Ok(references) => references,
                // A server that has timed out once would make each further probe wait as long.
                Err(error) if error.has_timed_out => return Err(error.into()),
                Err(error) => {
                    last_error = Some(error);
                    continue;
                }
            };
            if references.is_empty() {
                continue;
            }
            let symbol = FoundSymbol { location, references };
            candidates.retain(|candidate| !symbol.has_reference(candidate));
            if found.iter().any(|known| symbol.shares_a_reference_with(known)) {
                continue;
            }
            if self.belongs_to_owner(&symbol).await {
                found.push(symbol);
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
        if let Some(error) = last_error {
            return Err(error.into());
        }
        if !candidates.is_empty() {
            let name = self.name.written;
            return Err(format!("The first {MAX_PROBES} places with {name} are no such symbol. Give its file.").into());
        }
        Err(format!("No language server knows a symbol {} there. Check its name, or use grep.", self.name.written)
            .into())
    }

    /// Returns the locations that have `relation` to any of the symbols that [`Self::find`] gives, each with the name
    /// of what is there. Files that a deny rule covers are left out.
    pub(super) async fn find_related(
        &self,
        scope: &ResolvedPath,
        line: Option<usize>,
        relation: Relation,
    ) -> Result<Vec<(Location, String)>, ToolError> {
        let mut related = Vec::new();
        for symbol in self.find(scope, line).await? {
            related.extend(self.intel.related(&symbol.location, relation).await?);
        }
        related.sort();
        related.dedup();
        let allowed = related.into_iter().filter(|(location, _)| !is_denied(location, &self.context.settings));
        Ok(allowed.take(MAX_LISTED).collect())
    }

    /// Returns up to [`MAX_FILES`] files, in the whole workspace, whose text has the name.
    pub(super) async fn files_with_the_name(&self) -> Result<Vec<PathBuf>, ToolError> {
        let workspace = paths::resolve(Path::new(""), &self.context.settings)?;
        let occurrences = self.occurrences_in(workspace).await?;
        let by_file = occurrences.chunk_by(|a, b| a.path == b.path);
        Ok(by_file.take(MAX_FILES).map(|in_file| in_file[0].path.clone()).collect())
    }

    /// Searches the text of those files in `scope` that a language server would take.
    async fn occurrences_in(&self, scope: ResolvedPath) -> Result<Vec<Location>, ToolError> {
        let word = self.name.word().to_owned();
        let intel = Arc::clone(self.intel);
        let context = self.context.clone();
        let search = move || search::find_whole_word(&word, &scope, &context, |path| intel.serves(path));
        tokio::task::spawn_blocking(search).await.map_err(|error| error.to_string())?
    }

    async fn references_of(&self, location: &Location) -> Result<Vec<Location>, QueryError> {
        let related = self.intel.related(location, Relation::References).await?;
        let mut references: Vec<_> = related.into_iter().map(|(reference, _)| reference).collect();
        references.sort();
        references.dedup();
        Ok(references)
    }

    /// Whether the symbol fits the `Cart` of a name such as `Cart::total`. It does if a use of it is qualified with
    /// `Cart`, or if it is defined in a file, a folder or another symbol of that name.
    async fn belongs_to_owner(&self, symbol: &FoundSymbol) -> bool {
        let owner = self.name.owner();
        if owner.is_empty() {
            return true;
        }
        if symbol.references.iter().take(MAX_CHECKED_USES).any(|reference| self.is_qualified_with(owner, reference)) {
            return true;
        }
        let definitions = self.intel.related(&symbol.location, Relation::Definition).await.unwrap_or_default();
        let definition = definitions.first().map_or(&symbol.location, |(location, _)| location);
        let outline = self.intel.symbols(&definition.path).await.unwrap_or_default();
        definition.path.with_extension("").iter().any(|component| component == owner)
            || outline.iter().any(|outer| outer.lines.contains(&definition.line) && has_word(&outer.name, owner))
    }

    fn is_qualified_with(&self, owner: &str, reference: &Location) -> bool {
        let lines = lines_if_in_workspace(&reference.path, &self.context.settings);
        let Some(line) = lines.get(reference.line) else { return false };
        let before: String = line.chars().take(reference.column).collect();
        let qualifier = before.trim_end_matches(['.', ':', '-', '>']);
        qualifier.rsplit(is_word_boundary).next() == Some(owner)
    }
}

fn is_word_boundary(c: char) -> bool {
    !c.is_alphanumeric() && c != '_' && c != '$'
}

/// Whether `word` stands whole in `text`, as `Cart` does in `impl Cart` and does not in `CartItem`.
fn has_word(text: &str, word: &str) -> bool {
    text.split(is_word_boundary).any(|part| part == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_matches_only_a_whole_word() {
        assert!(has_word("impl<T> Cart<T>", "Cart") && has_word("(*Cart).total", "Cart"));
        assert!(!has_word("CartItem", "Cart") && !has_word("ShoppingCart", "Cart"));
    }
}
