//! The file operations that differ between systems. `unix.rs` and `windows.rs` define the same functions.
//!
//! On Windows, modes and owners are not used: a file takes its folder's access list.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::PathBuf;

use bstr::ByteVec;
pub use dunce::canonicalize as canonical;

pub use self::system::*;

/// Turns the bytes that `OsStr::as_encoded_bytes` gave back into a path.
pub fn path_of(bytes: Vec<u8>) -> PathBuf {
    bytes.into_path_buf_lossy()
}
