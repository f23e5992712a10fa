//! Where a name stands in the code, for the tools that ask a language server about it.

use std::path::Path;

use crush_domain::permission::ResolvedPath;
use crush_domain::tool::code::{Location, is_in_a_name};
use crush_ports::tool::{ToolContext, ToolError};
use crush_walk::Next;

use super::Search;
use crate::disk;

const MAX_FOUND: usize = 2000;
const MAX_FILE_BYTES: usize = 8 << 20;

/// In the file at `place`, or in the files under it that are `wanted`.
pub(crate) fn find_whole_word(
    word: &str,
    place: &ResolvedPath,
    context: &ToolContext,
    wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<Location>, ToolError> {
    let (search, mut found) =
        (Search::new("grep", place, context, Some(context.settings.search.grep_timeout)), Vec::new());
    if place.real.is_file() {
        return Ok(in_file(word, &place.real).into_iter().take(MAX_FOUND).collect());
    }
    search.walk(|entry, _| {
        if entry.kind.is_file() && wanted(&entry.path) {
            found.extend(in_file(word, &entry.path));
        }
        if found.len() < MAX_FOUND { Next::Continue } else { Next::Stop }
    })?;
    Ok(found)
}

fn in_file(word: &str, path: &Path) -> Vec<Location> {
    let bytes = disk::open(path).and_then(|(file, metadata)| disk::read_start(&file, &metadata, MAX_FILE_BYTES));
    let (text, mut found) = (String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()), Vec::new());
    for (line, content) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let is_whole = |at: &usize| {
            !content[..*at].ends_with(is_in_a_name) && !content[at + word.len()..].starts_with(is_in_a_name)
        };
        let starts = content.match_indices(word).map(|(at, _)| at).filter(is_whole).take(10);
        found.extend(starts.map(|at| Location { path: path.to_owned(), line, column: content[..at].chars().count() }));
    }
    found
}
