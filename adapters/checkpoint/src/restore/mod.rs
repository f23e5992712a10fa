//! Writing a plan to disk. Each entry changes in one step, so an interruption leaves it old, new or absent.

mod salvage;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crush_domain::checkpoint::{Alteration, ContentId, Node, Plan};
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_files::{Visibility, set_mode};
use crush_ports::checkpoints::Salvaged;

use crate::error::Error;
use crate::vault::Vault;

/// Always the same, so that the next try clears away one that a kill has left.
const DRAFT: &str = ".crush-undo.tmp";

pub(crate) fn carry_out(plan: &Plan, vault: &mut Vault, settings: &Settings) -> Result<Salvaged, Error> {
    for id in plan.writes.iter().filter_map(|write| write.after.content()) {
        if !vault.holds(id)? {
            return Err(pruned());
        }
    }
    let mut modes = unlock_folders(plan);
    let outcome = salvage::all(plan, vault, settings).and_then(|salvaged| write_all(plan, vault).map(|()| salvaged));
    for Alteration { path, after, .. } in plan.writes.iter().filter(|_| outcome.is_ok()) {
        match after {
            Node::Folder { mode } => modes.insert(path, u32::from(*mode)),
            _ => modes.remove(&**path),
        };
    }
    // Last, since a folder's mode may forbid writing in it.
    let mut folders = modes.into_iter().rev().filter(|(path, _)| is_really_at(path));
    let relocked = folders.try_for_each(|(path, mode)| attempt(path, set_mode(path, mode)));
    outcome.and_then(|salvaged| relocked.map(|()| salvaged))
}

/// Returns the modes that they had. One that is not ours to change fails later, by name.
fn unlock_folders(plan: &Plan) -> BTreeMap<&Path, u32> {
    let mut modes = BTreeMap::new();
    for path in plan.writes.iter().flat_map(|write| write.path.parent().into_iter().chain([&*write.path])) {
        let mode = path.symlink_metadata().ok().filter(fs::Metadata::is_dir).map(|folder| crush_files::mode(&folder));
        let locked = mode.filter(|mode| mode & 0o700 != 0o700 && is_really_at(path));
        modes.extend(locked.filter(|mode| set_mode(path, mode | 0o700).is_ok()).map(|mode| (path, mode)));
    }
    modes
}

fn write_all(plan: &Plan, vault: &mut Vault) -> Result<(), Error> {
    for Alteration { path, before, after, .. } in plan.writes.iter().rev() {
        if (*after == Node::Absent || before.is_folder() != after.is_folder()) && is_really_at(path) {
            attempt(path, if before.is_folder() { fs::remove_dir(path) } else { fs::remove_file(path) })?;
        }
    }
    let mut twins = HashMap::new();
    for it @ Alteration { path, after, .. } in &plan.writes {
        if after.is_folder() {
            attempt(path, fs::create_dir_all(path))?;
        } else if let Some(id) = after.content() {
            attempt(path, write(it, &content(vault, id)?, &mut twins))?;
        }
    }
    Ok(())
}

fn attempt<T>(path: &Path, outcome: io::Result<T>) -> Result<T, Error> {
    outcome.map_err(|error| Error::restoring(path, &error))
}

fn content(vault: &mut Vault, id: ContentId) -> Result<Vec<u8>, Error> {
    vault.content(id, usize::MAX)?.ok_or_else(pruned)
}

fn pruned() -> Error {
    Error::Explained(Failure::new("the checkpoint has just been pruned").hint("try again to see what is left of it"))
}

/// Whether something is there, and not by way of a link.
fn is_really_at(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
        && path.parent().is_some_and(|folder| crush_files::canonical(folder).is_ok_and(|real| real == folder))
}

/// `twins` holds the first name under which each file was restored, so that its hard links stay one file.
fn write(it: &Alteration, content: &[u8], twins: &mut HashMap<((u64, u64), Node), PathBuf>) -> io::Result<()> {
    let (path, draft) = (&it.path, it.path.with_file_name(DRAFT));
    let existing = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let _ = fs::remove_file(&draft);
    let Node::File { mode, .. } = it.after else {
        return crush_files::symlink(&crush_files::path_of(content.into()), &draft)
            .and_then(|()| fs::rename(&draft, path));
    };
    if let Some(existing) = &existing {
        let (number, names) = crush_files::inode(path, existing);
        // A file tool wrote through all of its names. A command may have linked it to somebody else's file.
        if it.is_by_name && names > 1 && !existing.permissions().readonly() {
            return crush_files::replace(path, content, Visibility::Usual).and_then(|()| set_mode(path, mode.into()));
        }
        let first = twins.entry((number, it.after)).or_insert_with(|| path.clone());
        if first != path {
            return fs::hard_link(first, &draft).and_then(|()| fs::rename(&draft, path));
        }
    }
    let mut file = crush_files::careful_options(0o600).write(true).create_new(true).open(&draft)?;
    existing.inspect(|existing| crush_files::keep_owner(&file, existing));
    let written =
        file.write_all(content).and_then(|()| set_mode(&draft, mode.into())).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}
