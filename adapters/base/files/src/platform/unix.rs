use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, OFlags};

/// Options that make a file with this mode, follow no link and wait for no pipe's other end.
pub fn careful_options(mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(mode).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed());
    options
}

/// Creates a folder, and any missing parent, that only its owner can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn owner(metadata: &Metadata) -> u32 {
    metadata.uid()
}

/// Only root may give a file away; anyone else becomes its owner, as with any editor.
pub fn keep_owner(file: &File, former: &Metadata) {
    let _ = std::os::unix::fs::fchown(file, Some(former.uid()), Some(former.gid()));
}

/// The volume and the number of the file at `path`, and how many names it has.
pub fn inode(_path: &Path, metadata: &Metadata) -> ((u64, u64), u64) {
    ((metadata.dev(), metadata.ino()), metadata.nlink())
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

/// Finds out without writing. A running program can still be replaced.
pub fn check_writable(path: &Path) -> io::Result<()> {
    match rustix::fs::access(path, Access::WRITE_OK) {
        Err(rustix::io::Errno::TXTBSY) => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Whether a folder can be listed, and its entries looked at.
pub fn can_enter(folder: &Path) -> bool {
    rustix::fs::access(folder, Access::READ_OK | Access::EXEC_OK).is_ok()
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A name in a folder that exists, as the folder spells it.
pub(crate) fn normalize_spelling(_path: &mut std::path::PathBuf) {}

pub(crate) fn open_folder_to_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Makes a rename in `folder` survive a power cut. Some file systems cannot do this, which is no reason to fail.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Swaps two names in one step. It fails where the system or the file system cannot.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub(crate) fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags};
    Ok(rustix::fs::renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) fn exchange(_first: &Path, _second: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
