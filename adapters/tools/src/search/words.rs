//! Finds where a name occurs in the code, for the tools that then ask a language server about it.

use std::path::Path;

use crush_domain::permission::ResolvedPath;
use crush_domain::tool::code::{Location, is_in_a_name};
use crush_ports::tool::{ToolContext, ToolError};
use crush_walk::Next;

use super::walk::Search;
use crate::disk;

const MAX_FOUND: usize = 2000;
const MAX_FOUND_PER_LINE: usize = 10;
const MAX_FILE_BYTES: usize = 8 << 20;

/// Searches the file at `scope` or, if that is a folder, those files under it for which `is_wanted` holds.
pub(crate) fn find_whole_word(
    word: &str,
    scope: &ResolvedPath,
    context: &ToolContext,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<Location>, ToolError> {
    let search = Search::new("grep", scope, context, Some(context.settings.search.grep_timeout));
    if scope.real.is_file() {
        let mut found = find_in_file(word, &scope.real);
        found.truncate(MAX_FOUND);
        return Ok(found);
    }
    let mut found = Vec::new();
    search.walk(
        |_| false,
        |entry| {
            if entry.kind.is_file() && is_wanted(&entry.path) {
                found.extend(find_in_file(word, &entry.path));
            }
            if found.len() < MAX_FOUND { Next::Continue } else { Next::Stop }
        },
    )?;
    Ok(found)
}

fn find_in_file(word: &str, path: &Path) -> Vec<Location> {
    let bytes = disk::read_up_to(path, MAX_FILE_BYTES).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut found = Vec::new();
    for (index, line) in text.trim_start_matches(disk::BYTE_ORDER_MARK).lines().enumerate() {
        let occurrences = line.match_indices(word).filter(|(start, _)| is_whole_word(line, *start, word));
        for (start, _) in occurrences.take(MAX_FOUND_PER_LINE) {
            found.push(Location { path: path.to_owned(), line: index, column: line[..start].chars().count() });
        }
    }
    found
}

/// Whether the occurrence of `word` at byte `start` of the line is not part of a longer name.
fn is_whole_word(line: &str, start: usize, word: &str) -> bool {
    !line[..start].ends_with(is_in_a_name) && !line[start + word.len()..].starts_with(is_in_a_name)
}
