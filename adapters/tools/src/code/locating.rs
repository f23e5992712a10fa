//! From a name to the symbols that bear it.

use crush_domain::code::Spot;
use crush_ports::code::Relation;
use crush_ports::tool::{ToolContext, ToolError};

use super::Question;
use crate::search;

/// The name may stand in many comments, which are no symbol.
const MAX_PROBES: usize = 30;

pub(super) struct Located {
    pub at: Spot,
    pub references: Vec<Spot>,
}

impl Question {
    /// The last part of a name such as `Cart::total`.
    pub(super) fn word(&self) -> &str {
        self.asked.symbol.trim().trim_end_matches("()").rsplit(['.', ':']).next().unwrap_or_default()
    }

    /// Never empty.
    pub(super) async fn locate(&self, context: &ToolContext) -> Result<Vec<Located>, ToolError> {
        let (word, place, intel, owned) =
            (self.word().to_owned(), self.place.clone(), self.intel.clone(), context.clone());
        let search = move || search::whole_words(&word, &place, &owned, |path| intel.serves(path));
        let mut spots = tokio::task::spawn_blocking(search).await.map_err(|error| error.to_string())??;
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
                    if found.iter().all(|known: &Located| known.references != references) {
                        found.push(Located { at, references });
                    }
                }
                Err(error) if error.0.contains("did not answer") => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        let unknown =
            || format!("No language server knows a symbol {} there. Check its name, or use grep.", self.word());
        if found.is_empty() { Err(failure.unwrap_or_else(|| unknown().into())) } else { Ok(found) }
    }
}
