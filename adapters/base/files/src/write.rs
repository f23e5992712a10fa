use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::platform;

/// Who may read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// Whoever could before, or for a new file, whoever the umask allows.
    Usual,
    OwnerOnly,
}

/// Gives the file at `path` this content, in one step: a reader or a crash finds the old or the new.
///
/// Links stay links, and an existing file keeps its owner where we may.
/// A file that we may not write is refused, although its folder would let us replace it.
pub fn replace(path: &Path, content: &[u8], visibility: Visibility) -> io::Result<()> {
    let path = crate::resolve(&std::path::absolute(path)?)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let existing = match OpenOptions::new().read(true).write(true).open(&path) {
        Ok(file) => Some((file.metadata()?, file)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        // A running program cannot be opened for writing, but can be replaced.
        Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => Some((path.metadata()?, File::open(&path)?)),
        Err(error) => return Err(error),
    };
    if existing.as_ref().is_some_and(|(metadata, _)| !metadata.is_file()) {
        return Err(io::Error::other("not a regular file"));
    }
    if existing.is_some() && visibility == Visibility::OwnerOnly {
        platform::set_mode(&path, 0o600)?;
    }
    let is_private = existing.is_some() || visibility == Visibility::OwnerOnly;
    let mut draft = draft_in(folder, if is_private { Visibility::OwnerOnly } else { Visibility::Usual })?;
    draft.write_all(content)?;
    draft.as_file().sync_data()?;
    match existing {
        // A rename would part the file from its other names. The draft outlives a crash as a whole copy.
        Some((metadata, file)) if platform::inode(&path, &metadata).1 > 1 => {
            return overwrite(&file, metadata.len(), content);
        }
        Some((metadata, file)) => {
            platform::keep_owner(draft.as_file(), &metadata);
            draft.as_file().set_permissions(file.metadata()?.permissions())?;
        }
        None => {}
    }
    draft.persist(&path)?;
    Ok(())
}

/// A new file that is removed unless it is given a name.
pub fn draft_in(folder: &Path, visibility: Visibility) -> io::Result<NamedTempFile> {
    let mut options = platform::careful_options(if visibility == Visibility::OwnerOnly { 0o600 } else { 0o666 });
    options.write(true).create_new(true);
    tempfile::Builder::new().prefix(".crush-").suffix(".tmp").make_in(folder, |path| options.open(path))
}

/// Grows the file before changing it, so that a full disk leaves the old content whole.
fn overwrite(mut file: &File, old_length: u64, content: &[u8]) -> io::Result<()> {
    let (over, beyond) = content.split_at(content.len().min(usize::try_from(old_length).unwrap_or(usize::MAX)));
    if let Err(error) = file.seek(SeekFrom::Start(old_length)).and_then(|_| file.write_all(beyond)) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.rewind().and_then(|()| file.write_all(over))?;
    file.set_len(content.len() as u64)?;
    file.sync_data()
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use std::fs;

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_link() {
        let temp = tempfile::tempdir().unwrap();
        let (target, link) = (temp.path().join("run.sh"), temp.path().join("link"));
        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, Permissions::from_mode(0o751)).unwrap();
        std::os::unix::fs::symlink("run.sh", &link).unwrap();

        replace(&link, b"new", Visibility::Usual).unwrap();

        assert_eq!(fs::read(&target).unwrap(), b"new");
        assert!(link.is_symlink());
        assert_eq!(target.metadata().unwrap().mode() & 0o777, 0o751);
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 2);
    }

    #[test]
    fn hard_links_keep_sharing_the_content() {
        let temp = tempfile::tempdir().unwrap();
        let (first, second) = (temp.path().join("first"), temp.path().join("second"));
        fs::write(&first, "middling").unwrap();
        fs::hard_link(&first, &second).unwrap();
        for content in ["much, much longer", "short"] {
            replace(&first, content.as_bytes(), Visibility::Usual).unwrap();
            assert_eq!(fs::read_to_string(&second).unwrap(), content);
        }
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_private_file_is_the_owners_alone_whatever_it_was() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("state.json");
        for _ in 0..2 {
            replace(&path, b"{}", Visibility::OwnerOnly).unwrap();
            assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
            fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
        }
    }
}
