//! Keeps the versions that a forced undo overwrites. They may be the user's own work, so they are never cleared.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::ContentId;

use super::relative_backup_path;
use crate::disk;

pub(crate) const FOLDER: &str = "overwritten";

/// Sets aside the conflicting files of one undo.
pub(crate) struct Overwritten<'a> {
    folder: PathBuf,
    workspace: &'a Path,
    time: String,
}

impl<'a> Overwritten<'a> {
    pub(crate) fn new(project_folder: &Path, workspace: &'a Path) -> Self {
        let time = jiff::Zoned::now().strftime("%Y%m%d-%H%M%S%.6f").to_string();
        Self { folder: project_folder.join(FOLDER), workspace, time }
    }

    /// Moves what is at `path` out of the way, and returns where it went.
    pub(crate) fn set_aside(&self, path: &Path) -> io::Result<PathBuf> {
        let place = self.place(path, disk::snapshot(path).node.content());
        if let Ok(place) = place
            && move_across_disks(path, &place).is_ok()
        {
            return Ok(place);
        }
        // A folder cannot be moved to another disk in one step, and the state folder may be full.
        let beside = path.with_added_extension(format!("overwritten-{}", self.time));
        fs::rename(path, &beside)?;
        Ok(beside)
    }

    /// Writes a version of `path` that is no longer on disk, and returns where it went.
    pub(crate) fn write(&self, path: &Path, content: &[u8]) -> io::Result<PathBuf> {
        let place = self.place(path, Some(disk::id_of(content)))?;
        crush_files::replace(&place, content, crush_files::Visibility::Normal)?;
        Ok(place)
    }

    /// Chooses where to keep `path`, and creates the folder for it. A file's place is named after its content, so that
    /// a version that is set aside twice is kept once.
    fn place(&self, path: &Path, content: Option<ContentId>) -> io::Result<PathBuf> {
        let relative = relative_backup_path(path, self.workspace);
        let mut place = self.folder.join(&self.time).join(&relative);
        if let Some(id) = content {
            let by_content = self.folder.join(&disk::hex(id)[..12]).join(&relative);
            let is_taken =
                by_content.symlink_metadata().is_ok() && disk::snapshot(&by_content).node.content() != content;
            if !is_taken {
                place = by_content;
            }
        }
        if let Some(parent) = place.parent() {
            crush_files::create_private_dir(parent)?;
        }
        Ok(place)
    }
}

/// Renames, or copies a file to another disk and then removes it. A failure leaves nothing at `to`.
fn move_across_disks(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices && from.symlink_metadata()?.is_file() => {
            let mut temp_file = crush_files::draft_in(to.parent().unwrap_or(to), crush_files::Visibility::OwnerOnly)?;
            io::copy(&mut fs::File::open(from)?, &mut temp_file)?;
            temp_file.as_file().set_permissions(from.metadata()?.permissions())?;
            temp_file.as_file().sync_data()?;
            temp_file.persist(to)?;
            fs::remove_file(from)
        }
        // A rename between two names of one file does nothing.
        Ok(()) if is_hard_linked_file(from) => fs::remove_file(from),
        outcome => outcome,
    }
}

fn is_hard_linked_file(path: &Path) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    let (_, name_count) = crush_files::inode(path, &metadata);
    name_count > 1 && metadata.is_file()
}
