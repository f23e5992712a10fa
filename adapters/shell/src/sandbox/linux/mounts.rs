//! Copying and restricting mounts.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags};

use super::IoContext;

/// Nobody without a capability can open them, so they stand in for what is hidden.
pub(super) const SEALED_FOLDER: &str = "/dev/.sealed/folder";
pub(super) const SEALED_FILE: &str = "/dev/.sealed/file";
/// Stands in for our folder in the git directory, where a folder that cannot be listed would fail every `find .`.
pub(super) const EMPTY_FOLDER: &str = "/dev/.sealed/empty";

/// A mount that is not attached anywhere.
pub(super) struct Mount(OwnedFd);

impl Mount {
    /// With all that is mounted below. A link is taken as it is, and not followed.
    pub(super) fn copy_of(path: &Path) -> io::Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
        mount::open_tree(CWD, path, flags).map(Self).context(format_args!("copy {}", path.display()))
    }

    pub(super) fn is_folder(&self) -> io::Result<bool> {
        Ok(rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(&self.0)?.st_mode).is_dir())
    }

    pub(super) fn read_only(self) -> io::Result<Self> {
        set_attributes(&self.0, "".as_ref(), libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, true).map(|()| self)
    }

    pub(super) fn attach(self, path: &Path) -> io::Result<()> {
        let moved = mount::move_mount(&self.0, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH);
        moved.context(format_args!("mount {}", path.display()))
    }
}

pub(super) fn make(kind: &str, path: impl AsRef<Path>, options: &str) -> io::Result<()> {
    let (path, options) = (path.as_ref(), std::ffi::CString::new(options)?);
    mount::mount(kind, path, kind, MountFlags::NOSUID, &*options).context(format_args!("mount {}", path.display()))
}

pub(super) fn make_all_read_only() -> io::Result<()> {
    set_attributes(CWD, "/".as_ref(), libc::AT_RECURSIVE, true)
}

/// That one mount, and none below it.
pub(super) fn make_writable(path: &Path) -> io::Result<()> {
    set_attributes(CWD, path, 0, false)
}

#[expect(unsafe_code, reason = "rustix has no mount_setattr")]
fn set_attributes(at: impl AsFd, path: &Path, flags: i32, is_read_only: bool) -> io::Result<()> {
    let (attr_set, attr_clr) = if is_read_only { (libc::MOUNT_ATTR_RDONLY, 0) } else { (0, libc::MOUNT_ATTR_RDONLY) };
    let attributes = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let (at, name) = (at.as_fd().as_raw_fd(), std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?);
    // SAFETY: the name and the attributes outlive the call, which only reads them.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            at,
            name.as_ptr(),
            flags,
            &raw const attributes,
            size_of_val(&attributes),
        )
    };
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error()).context(format_args!("restrict {}", path.display()))
    }
}
