//! The file operations of Linux, macOS and other Unix systems.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, OFlags};

/// Returns options that create a file with this mode, follow no link, and do not wait for the other end of a pipe.
pub fn no_follow_options(mode: u32) -> OpenOptions {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
    let mut options = OpenOptions::new();
    options.mode(mode).custom_flags(flags.bits().cast_signed());
    options
}

/// Creates a folder, and any missing parent, that only its owner can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A file's permission bits, without its type.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// The id of the user who owns a file.
pub fn owner(metadata: &Metadata) -> u32 {
    metadata.uid()
}

/// Tries to give `file` the owner of the file that it replaces. Only root may give a file away; any other user becomes
/// its owner, as with an editor.
pub fn keep_owner(file: &File, former: &Metadata) {
    let _ = std::os::unix::fs::fchown(file, Some(former.uid()), Some(former.gid()));
}

/// Tries to give `file` the extended attributes of the file that it replaces. On Linux those include the access control
/// list. An attribute that only root may set is left out.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn keep_attributes(file: &File, former: &Path) {
    use rustix::buffer::spare_capacity;
    use rustix::fs::{XattrFlags, fsetxattr, lgetxattr, llistxattr};

    /// This is Linux's limit for the list of names, and for one value.
    const MAX_BYTES: usize = 64 << 10;

    let mut names = Vec::with_capacity(MAX_BYTES);
    if llistxattr(former, spare_capacity(&mut names)).is_err() {
        return;
    }
    for name in names.split(|byte| *byte == 0) {
        // The kernel too takes a program's privileges away when it is rewritten.
        if name.is_empty() || name == b"security.capability" {
            continue;
        }
        let mut value = Vec::with_capacity(MAX_BYTES);
        if lgetxattr(former, name, spare_capacity(&mut value)).is_ok() {
            let _ = fsetxattr(file, name, &value, XattrFlags::empty());
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn keep_attributes(_file: &File, _former: &Path) {}

/// Returns the volume and inode numbers that identify the file at `path`, and its number of hard links.
pub fn inode(_path: &Path, metadata: &Metadata) -> ((u64, u64), u64) {
    ((metadata.dev(), metadata.ino()), metadata.nlink())
}

/// Whether any process, this one included, has the file open for writing. Linux tells by refusing a read lease on it.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "rustix has no file leases")]
pub fn is_open_for_writing(path: &Path) -> bool {
    use std::os::fd::AsRawFd;

    /// The `fcntl` command that chooses a descriptor's signal. The `libc` crate does not name it for glibc.
    const F_SETSIG: libc::c_int = 10;

    let Ok(file) = no_follow_options(0).read(true).open(path) else { return false };
    // A writer that opens the file during the lease causes a signal. The default one, SIGIO, would end this process,
    // and SIGURG is ignored.
    // SAFETY: Both commands take an integer, and `file` keeps the descriptor open.
    let is_refused = unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) != 0
    };
    // Closing the file ends a lease that was granted.
    is_refused && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_path: &Path) -> bool {
    false
}

/// Whether `path` is a regular file that someone may execute.
pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

/// Fails if the file may not be written, without writing to it. A running program passes, because it can be replaced.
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

/// Does nothing, because only Windows has other spellings of a name, such as `GIT~1`, that need to be undone.
pub(crate) fn normalize_spelling(_path: &mut std::path::PathBuf) {}

/// Opens the file on which a folder's lock is taken. On Unix, that is the folder itself.
pub(crate) fn open_folder_to_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Makes a rename in `folder` survive a power cut. Some file systems cannot do this, which is no reason to fail.
pub(crate) fn sync_folder(folder: &Path) {
    if let Ok(folder) = File::open(folder) {
        let _ = folder.sync_all();
    }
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
