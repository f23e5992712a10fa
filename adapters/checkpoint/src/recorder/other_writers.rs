//! Finds the changes that a command cannot have made, because the system counted no writes by it. The user or another
//! program made them while the command ran.

use std::collections::HashSet;

use crush_domain::project::checkpoint::{Node, PathChange};

use crate::database::{Database, OpenStepRow};
use crate::disk;
use crate::error::Error;
use crate::file_stat::{CLOCK_TICK, FileStat};

/// Marks the files with new content as doubtful. A command that wrote no bytes can remove, rename and link files, but
/// new content is somebody else's work. That is a conflict and not a certainty, since a server may have written the
/// file for the command.
pub(super) fn doubt_new_contents(database: &mut Database, step: &OpenStepRow) -> Result<(), Error> {
    let observations = database.changes().observations(step.row)?;
    let old_contents: HashSet<_> = observations.iter().filter_map(|seen| seen.change.before.content()).collect();
    for seen in observations {
        let PathChange { path, before, after, .. } = &seen.change;
        let Some(stat) = FileStat::at(path) else { continue };
        let has_new_content = matches!(after, Node::File { content, .. } if !old_contents.contains(content));
        let is_written = stat.bytes > 0 && stat.modified_at >= step.began_at - CLOCK_TICK;
        if !has_new_content || !is_written || !disk::counts_every_write(path) {
            continue;
        }
        let old = match before.content() {
            Some(id) => database.blobs().content(id, usize::MAX)?,
            None if *before == Node::Absent => Some(Vec::new()),
            None => None,
        };
        if old.is_some_and(|old| needs_a_write(&old, &disk::snapshot(path).content)) {
            database.changes().mark_doubtful(step.row, path)?;
        }
    }
    Ok(())
}

/// Takes from a step the moves of `HEAD` that it cannot have made. Git cannot move `HEAD` or begin a merge without
/// writing, so somebody else has done that, and may have made any change in that repository. Dropping a stash entry can
/// go without a write.
pub(super) fn disclaim_head_moves(database: &mut Database, row: i64) -> Result<(), Error> {
    let observations = database.changes().observations(row)?;
    let has_other_writer = observations.iter().any(|seen| seen.change.is_doubtful);
    let mut own_moves = Vec::new();
    for moved in database.heads().head_moves(row)? {
        if moved.is_checkout() {
            for seen in observations.iter().filter(|seen| seen.change.path.starts_with(&moved.repository)) {
                database.changes().mark_doubtful(row, &seen.change.path)?;
            }
        } else if !moved.changes_commit() && !has_other_writer {
            own_moves.push(moved);
        }
    }
    database.heads().set_head_moves(row, &own_moves)
}

/// Whether going from `old` to `new` takes a write that the system counts. Neither truncating a file nor changing it in
/// place through a mapping is always counted.
fn needs_a_write(old: &[u8], new: &[u8]) -> bool {
    let is_extended = new.strip_prefix(old).is_some_and(|added| added.iter().all(|byte| *byte == 0));
    old.len() != new.len() && !old.starts_with(new) && !is_extended
}
