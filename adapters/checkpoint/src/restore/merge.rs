//! Merges text three ways, so that undo can take back a step's edits and keep the later edits of others.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::project::checkpoint::{ContentId, Merge, Patch};
use similar::TextMerge;

use crate::database::SharedDatabase;
use crate::disk::{self, Snapshot};
use crate::error::Error;

/// Comparing larger files could take minutes.
const MAX_MERGED_BYTES: usize = 4 << 20;

/// Returns the results of the merges that have no conflict, and stores their contents in the database.
pub(crate) fn merge_all(database: &SharedDatabase, merges: Vec<Merge>) -> Result<BTreeMap<PathBuf, ContentId>, Error> {
    let mut merged = BTreeMap::new();
    for merge in merges {
        // An undo that was killed may have written the file already, and a second merge could change it again.
        if database.with(|database| database.merges().has_merge(fingerprint(&merge, merge.current)))? {
            merged.insert(merge.path, merge.current);
            continue;
        }
        let current = disk::snapshot(&merge.path);
        let Some(content) = merged_content(database, &merge, &current)? else { continue };
        let id = disk::id_of(&content);
        database.transaction(|database| {
            // A preview reads both sides of its diff from the database.
            database.blobs().add_snapshot(&current)?;
            database.blobs().add_content(id, &content)?;
            database.merges().add_merge(fingerprint(&merge, id))
        })?;
        merged.insert(merge.path, id);
    }
    Ok(merged)
}

/// Returns a hash that stands for the fact that `result` is the file with the merge's patches applied.
fn fingerprint(merge: &Merge, result: ContentId) -> ContentId {
    let mut description = merge.path.as_os_str().as_encoded_bytes().to_vec();
    for Patch { from, to } in &merge.patches {
        description.extend_from_slice(from);
        description.extend_from_slice(to);
    }
    description.extend_from_slice(&result);
    disk::id_of(&description)
}

/// Applies the merge's patches in turn. Returns `None` if the file has changed or any patch cannot be applied.
fn merged_content(database: &SharedDatabase, merge: &Merge, current: &Snapshot) -> Result<Option<Vec<u8>>, Error> {
    if current.node.content() != Some(merge.current) || current.content.len() > MAX_MERGED_BYTES {
        return Ok(None);
    }
    let read = |id: ContentId| database.with(|database| database.blobs().content(id, MAX_MERGED_BYTES));
    let mut content = current.content.clone();
    for patch in &merge.patches {
        let Some((from, to)) = read(patch.from)?.zip(read(patch.to)?) else { return Ok(None) };
        let Some(patched) = merge_text(&from, &content, &to) else { return Ok(None) };
        content = patched;
    }
    Ok(Some(content))
}

/// Merges two sets of changes. Returns `None` if a version is binary, or if the changes overlap or touch.
fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if [base, ours, theirs].iter().any(|content| content.contains(&0)) {
        return None;
    }
    let merge = TextMerge::from_lines(base, ours, theirs);
    if merge.is_conflicted() {
        return None;
    }
    let mut merged = Vec::new();
    merge.to_writer(&mut merged).ok()?;
    Some(merged)
}
