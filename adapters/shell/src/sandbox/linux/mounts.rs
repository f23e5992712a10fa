//! Creates, copies and restricts mounts, with errors that name the path.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{CWD, FileType};
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags};

use super::sys::IoContext;

/// The placeholder for a hidden folder. Its mode lets nobody open it without a capability.
pub(super) const SEALED_FOLDER: &str = "/dev/.sealed/folder";
/// The placeholder for a hidden file, with the same mode.
pub(super) const SEALED_FILE: &str = "/dev/.sealed/file";
/// The placeholder for our folder in the git directory, where a folder that cannot be listed would fail every `find .`.
pub(super) const EMPTY_FOLDER: &str = "/dev/.sealed/empty";

/// A mount that is not attached anywhere yet.
pub(super) struct Mount(OwnedFd);

impl Mount {
    /// Copies what is at `path`, with all that is mounted below it. A link is copied as it is, and not followed.
    pub(super) fn copy_of(path: &Path) -> io::Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
        mount::open_tree(CWD, path, flags).map(Self).context(format_args!("copy {}", path.display()))
    }

    pub(super) fn is_folder(&self) -> io::Result<bool> {
        let stat = rustix::fs::fstat(&self.0)?;
        Ok(FileType::from_raw_mode(stat.st_mode).is_dir())
    }

    pub(super) fn make_read_only(&self) -> io::Result<()> {
        set_mode(&self.0, Path::new(""), libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, Mode::ReadOnly)
    }

    pub(super) fn attach(self, path: &Path) -> io::Result<()> {
        let moved = mount::move_mount(&self.0, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH);
        moved.context(format_args!("mount {}", path.display()))
    }
}

/// Mounts a new file system of the given kind, such as `tmpfs`.
pub(super) fn mount_new(kind: &str, path: impl AsRef<Path>, options: &str) -> io::Result<()> {
    let path = path.as_ref();
    let options = CString::new(options)?;
    mount::mount(kind, path, kind, MountFlags::NOSUID, &*options).context(format_args!("mount {}", path.display()))
}

pub(super) fn make_all_read_only() -> io::Result<()> {
    set_mode(CWD, Path::new("/"), libc::AT_RECURSIVE, Mode::ReadOnly)
}

/// Makes the mount at `path` writable, but none of those below it.
pub(super) fn make_writable(path: &Path) -> io::Result<()> {
    set_mode(CWD, path, 0, Mode::Writable)
}

enum Mode {
    ReadOnly,
    Writable,
}

#[expect(unsafe_code, reason = "rustix has no mount_setattr")]
fn set_mode(at: impl AsFd, path: &Path, flags: i32, mode: Mode) -> io::Result<()> {
    let mut attributes = libc::mount_attr { attr_set: 0, attr_clr: 0, propagation: 0, userns_fd: 0 };
    match mode {
        Mode::ReadOnly => attributes.attr_set = libc::MOUNT_ATTR_RDONLY,
        Mode::Writable => attributes.attr_clr = libc::MOUNT_ATTR_RDONLY,
    }
    let name = CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the name and the attributes outlive the call, which only reads them.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            at.as_fd().as_raw_fd(),
            name.as_ptr(),
            flags,
            &raw const attributes,
            size_of_val(&attributes),
        )
    };
    if status != 0 {
        return Err(io::Error::last_os_error()).context(format_args!("restrict {}", path.display()));
    }
    Ok(())
}
