//! What systems do differently with files. Windows has no modes or owners here: a file takes its folder's access list.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::PathBuf;

use bstr::ByteVec;
pub use dunce::canonicalize as canonical;

pub use self::system::*;

/// The reverse of `as_encoded_bytes`.
pub fn path_of(bytes: Vec<u8>) -> PathBuf {
    bytes.into_path_buf_lossy()
}
