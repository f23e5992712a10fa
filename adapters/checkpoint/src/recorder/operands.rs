//! Records paths that a command may move or remove and that no scan sees. These operands are the checkouts of
//! `--worktree`, and what `mv` names outside the workspace or in an ignored folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::{FileId, Node, Observation, PathChange};

use crate::database::Database;
use crate::disk::{self, MAX_SCANNED_BYTES, Snapshot};
use crate::error::Error;
use crate::file_stat::FileStat;

/// The most that is copied of one command's operands. Those without a copy are still recognised if they move within one
/// disk.
const MAX_COPIED_BYTES: u64 = 4 * MAX_SCANNED_BYTES;

/// What was at an operand's path at one moment.
pub(super) struct Operand {
    path: PathBuf,
    snapshot: Snapshot,
    file_id: Option<FileId>,
}

impl Operand {
    fn read(path: PathBuf, max_bytes: u64) -> Self {
        let stat = FileStat::at(&path);
        let snapshot = match &stat {
            None => Snapshot::without_content(Node::Absent),
            Some(stat) if stat.is_folder() => Snapshot::without_content(Node::NoCopy),
            Some(stat) => disk::read(&path, stat, max_bytes),
        };
        Self { path, snapshot, file_id: stat.map(|stat| stat.file_id()) }
    }
}

/// Reads those of `paths` for which `is_wanted` holds.
pub(super) fn read_all(paths: &[PathBuf], is_wanted: impl Fn(&Path) -> bool) -> Vec<Operand> {
    let mut free_bytes = MAX_COPIED_BYTES;
    let mut operands = Vec::new();
    for path in paths.iter().filter_map(|path| resolve(path)).collect::<BTreeSet<_>>() {
        if is_wanted(&path) {
            let operand = Operand::read(path, free_bytes.min(MAX_SCANNED_BYTES));
            free_bytes = free_bytes.saturating_sub(operand.snapshot.content.len() as u64);
            operands.push(operand);
        }
    }
    operands
}

/// Resolves a path as `mv` does, which follows the links among its folders but moves a link that it ends in.
fn resolve(path: &Path) -> Option<PathBuf> {
    let folder = crush_files::resolve(path.parent()?).ok()?;
    Some(folder.join(path.file_name()?))
}

/// Adds to a step the operands that are no longer the same file. `is_wanted` is asked again, since the command may
/// have made the folder that holds one, and then the scan has seen it.
pub(super) fn record(
    database: &mut Database,
    row: i64,
    operands: &[Operand],
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<(), Error> {
    for before in operands {
        let file_id = FileStat::at(&before.path).map(|stat| stat.file_id());
        if file_id == before.file_id || !is_wanted(&before.path) {
            continue;
        }
        let after = Operand::read(before.path.clone(), MAX_SCANNED_BYTES);
        let change = PathChange::new(
            &before.path,
            database.blobs().add_snapshot(&before.snapshot)?,
            database.blobs().add_snapshot(&after.snapshot)?,
        );
        let seen = Observation { change, before_id: before.file_id, after_id: after.file_id, is_older: false };
        database.changes().put_observation(row, &seen, None)?;
    }
    Ok(())
}
