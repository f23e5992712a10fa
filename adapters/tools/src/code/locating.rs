//! From a name to the symbols that bear it.

use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_domain::tool::code::Location;
use crush_ports::code::Relation;
use crush_ports::tool::{ToolContext, ToolError};

use super::Question;
use super::reading::readable_lines;
use crate::{paths, search};

/// The name may stand in many comments, which are no symbol.
const MAX_PROBES: usize = 30;
const MAX_FILES: usize = 40;

pub(super) struct Located {
    pub at: Location,
    pub references: Vec<Location>,
}

impl Question {
    /// The last part of a name such as `Cart::total`.
    pub(super) fn word(&self) -> &str {
        self.asked.symbol.trim().trim_end_matches("()").rsplit(['.', ':']).next().unwrap_or_default()
    }

    /// The part before that, or nothing.
    pub(super) fn owner(&self) -> &str {
        self.asked.symbol.trim().rsplit(['.', ':']).filter(|part| !part.is_empty()).nth(1).unwrap_or_default()
    }

    async fn spots_in(&self, place: ResolvedPath, context: &ToolContext) -> Result<Vec<Location>, ToolError> {
        let (word, intel, owned) = (self.word().to_owned(), self.intel.clone(), context.clone());
        let search = move || search::find_whole_word(&word, &place, &owned, |path| intel.serves(path));
        tokio::task::spawn_blocking(search).await.map_err(|error| error.to_string())?
    }

    /// The first of them, in all the workspace.
    pub(super) async fn files_with_the_name(&self, context: &ToolContext) -> Result<Vec<PathBuf>, ToolError> {
        let spots = self.spots_in(paths::resolve(Path::new(""), &context.settings)?, context).await?;
        Ok(spots.chunk_by(|a, b| a.path == b.path).take(MAX_FILES).map(|spots| spots[0].path.clone()).collect())
    }

    /// Whether the owner that was named stands before a use of it, or is a file or a symbol around its definition.
    async fn is_owned(&self, symbol: &Located, context: &ToolContext) -> bool {
        let owner = self.owner();
        let is_qualified = |spot: &Location| {
            let line = readable_lines(spot, &context.settings).into_iter().nth(spot.line).unwrap_or_default();
            line.chars().take(spot.column).collect::<String>().trim_end_matches(['.', ':', '-', '>']).ends_with(owner)
        };
        if owner.is_empty() || symbol.references.iter().take(MAX_PROBES).any(is_qualified) {
            return true;
        }
        let defined = self.intel.related(&symbol.at, Relation::Definition).await.unwrap_or_default();
        let home = defined.first().map_or(&symbol.at, |(spot, _)| spot);
        let around = self.intel.symbols(&home.path).await.unwrap_or_default();
        home.path.with_extension("").iter().any(|part| part == owner)
            || around.iter().any(|it| it.lines.contains(&home.line) && it.name.contains(owner))
    }

    /// Never empty.
    pub(super) async fn locate(&self, context: &ToolContext) -> Result<Vec<Located>, ToolError> {
        let mut spots = self.spots_in(self.place.clone(), context).await?;
        spots.retain(|spot| self.asked.line.is_none_or(|line| line == 0 || line == spot.line + 1));
        spots.reverse();

        let (mut found, mut failure) = (Vec::new(), None);
        for _ in 0..MAX_PROBES {
            let Some(at) = spots.pop() else { break };
            match self.intel.related(&at, Relation::References).await {
                Ok(related) if related.is_empty() => {}
                Ok(related) => {
                    let mut references: Vec<_> = related.into_iter().map(|(spot, _)| spot).collect();
                    references.sort();
                    references.dedup();
                    spots.retain(|spot| references.binary_search(spot).is_err());
                    let is_new = found
                        .iter()
                        .all(|known: &Located| !known.references.iter().any(|it| references.binary_search(it).is_ok()));
                    let symbol = Located { at, references };
                    if is_new && self.is_owned(&symbol, context).await {
                        found.push(symbol);
                    }
                }
                Err(error) if error.0.contains("did not answer") => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        let unknown =
            || format!("No language server knows a symbol {} there. Check its name, or use grep.", self.asked.symbol);
        if found.is_empty() { Err(failure.unwrap_or_else(|| unknown().into())) } else { Ok(found) }
    }
}
