//! Puts one folder in the place of another.

use std::path::Path;
use std::{fs, io};

/// Moves the folder `new` to `place`, on the same file system. What was there ends up at `new`, or beside it.
///
/// Where the system can swap two names, other processes see the old folder or the new one at every moment. Elsewhere
/// they may briefly see neither, but never a mixture.
pub fn replace_folder(new: &Path, place: &Path) -> io::Result<()> {
    if place.symlink_metadata().is_err() {
        return fs::rename(new, place);
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        let swapped = renameat_with(CWD, new, CWD, place, RenameFlags::EXCHANGE);
        if swapped.is_ok() {
            return Ok(());
        }
    }
    let old = new.with_added_extension("old");
    fs::rename(place, &old)?;
    if let Err(error) = fs::rename(new, place) {
        fs::rename(&old, place)?;
        return Err(error);
    }
    Ok(())
}
