//! Writing a plan to disk. Each entry changes in one step, so an interruption leaves it old, new or absent.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crush_domain::checkpoint::{Alteration, ContentId, Node, Plan};
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_files::Visibility;

use crate::error::Error;
use crate::vault::Vault;

/// Always the same, so that the next try clears away one that a kill has left.
const DRAFT: &str = ".crush-undo.tmp";

pub(crate) fn carry_out(plan: &Plan, vault: &mut Vault, settings: &Settings) -> Result<Vec<PathBuf>, Error> {
    for id in plan.writes.iter().filter_map(|write| content_id(write.after)) {
        if !vault.holds(id)? {
            return Err(pruned());
        }
    }
    let (now, mut set_aside) = (jiff::Zoned::now().strftime("%Y%m%d-%H%M%S%.3f").to_string(), Vec::new());
    for path in plan.conflicts.iter().filter(|path| is_really_at(path)) {
        set_aside.push(move_aside(path, &now, settings).map_err(|error| Error::restoring(path, &error))?);
    }
    let attempt = |path: &Path, outcome: io::Result<()>| outcome.map_err(|error| Error::restoring(path, &error));
    for Alteration { path, before, .. } in &plan.writes {
        if let Node::Folder { mode } = before
            && mode & 0o700 != 0o700
            && is_really_at(path)
        {
            attempt(path, set_mode(path, mode | 0o700))?;
        }
    }
    for Alteration { path, before, after, .. } in plan.writes.iter().rev() {
        if (*after == Node::Absent || before.is_folder() != after.is_folder()) && is_really_at(path) {
            attempt(path, if before.is_folder() { fs::remove_dir(path) } else { fs::remove_file(path) })?;
        }
    }
    for Alteration { path, after, .. } in &plan.writes {
        if after.is_folder() {
            attempt(path, fs::create_dir_all(path))?;
        } else if let Some(id) = content_id(*after) {
            attempt(path, write(path, *after, &vault.content(id, usize::MAX)?.ok_or_else(pruned)?))?;
        }
    }
    // Last, since a folder's mode may forbid writing in it.
    for Alteration { path, after, .. } in plan.writes.iter().rev() {
        if let Node::Folder { mode } = after {
            attempt(path, set_mode(path, *mode))?;
        }
    }
    Ok(set_aside)
}

fn pruned() -> Error {
    Error::Explained(Failure::new("the checkpoint has just been pruned").hint("try again to see what is left of it"))
}

fn content_id(node: Node) -> Option<ContentId> {
    if let Node::File { content, .. } | Node::Link(content) = node { Some(content) } else { None }
}

/// Whether something is there, and not by way of a link.
fn is_really_at(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
        && path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder))
}

fn set_mode(path: &Path, mode: u16) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode.into()))
}

fn move_aside(path: &Path, now: &str, settings: &Settings) -> io::Result<PathBuf> {
    let relative = path.strip_prefix(&settings.cwd).or_else(|_| path.strip_prefix("/")).unwrap_or(path);
    let place = settings.data_dir.join("overwritten").join(now).join(relative);
    let moved = place.parent().map_or(Ok(()), crush_files::create_private_dir).and_then(|()| fs::rename(path, &place));
    // The data directory may be on another disk.
    let beside = path.with_added_extension(format!("overwritten-{now}"));
    moved.map(|()| place).or_else(|_| fs::rename(path, &beside).map(|()| beside))
}

fn write(path: &Path, node: Node, content: &[u8]) -> io::Result<()> {
    let (draft, existing) = (path.with_file_name(DRAFT), path.symlink_metadata().ok());
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let _ = fs::remove_file(&draft);
    let Node::File { mode, .. } = node else {
        return std::os::unix::fs::symlink(OsStr::from_bytes(content), &draft).and_then(|()| fs::rename(&draft, path));
    };
    // A rename would part it from its other names.
    if existing.as_ref().is_some_and(|it| it.is_file() && it.nlink() > 1 && !it.permissions().readonly()) {
        return crush_files::replace(path, content, Visibility::Usual).and_then(|()| set_mode(path, mode));
    }
    let mut file = fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    if let Some(existing) = existing {
        // Only root may give a file away.
        let _ = std::os::unix::fs::fchown(&file, Some(existing.uid()), Some(existing.gid()));
    }
    let written = file.write_all(content).and_then(|()| set_mode(&draft, mode)).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}
