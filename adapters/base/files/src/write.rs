//! Replacing a file's content in one step.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::{Draft, draft_in, lock_folder, platform};

/// Who may read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// Whoever could before, or for a new file, whoever the umask allows.
    Usual,
    OwnerOnly,
}

/// What must be at a path for a write to go ahead.
#[derive(Clone, Copy)]
enum Expected<'a> {
    Anything,
    NoFile,
    Content(&'a [u8]),
}

/// The cause of an [`io::Error`] when a file no longer holds what its writer had read.
#[derive(Debug)]
struct ChangedMeanwhile;

impl std::fmt::Display for ChangedMeanwhile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("another program has just changed it")
    }
}

impl std::error::Error for ChangedMeanwhile {}

/// Whether a write was refused because the file had changed.
pub fn is_changed_meanwhile(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<ChangedMeanwhile>())
}

/// Gives the file at `path` this content, in one step: a reader or a crash finds the old or the new.
///
/// Links stay links, and an existing file keeps its owner where we may.
/// A file that we may not write is refused, although its folder would let us replace it.
pub fn replace(path: &Path, content: &[u8], visibility: Visibility) -> io::Result<()> {
    write(&crate::resolve(&std::path::absolute(path)?)?, Expected::Anything, content, visibility)
}

/// Does what [`replace`] does, but only if the file still holds `before`, or is still missing if that is `None`.
///
/// Callers in all processes exclude each other, and the new content is on disk when this returns.
pub fn replace_if_unchanged(path: &Path, before: Option<&[u8]>, content: &[u8]) -> io::Result<()> {
    let path = crate::resolve(&std::path::absolute(path)?)?;
    write(&path, before.map_or(Expected::NoFile, Expected::Content), content, Visibility::Usual)?;
    platform::sync_folder(folder_of(&path)?);
    Ok(())
}

/// Removes a file, but only if it still holds `before`.
pub fn remove_if_unchanged(path: &Path, before: &[u8]) -> io::Result<()> {
    let _lock = lock_folder(folder_of(path)?)?;
    check_content(path, before)?;
    fs::remove_file(path)
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(io::ErrorKind::IsADirectory)?)
}

fn write(path: &Path, expected: Expected<'_>, content: &[u8], visibility: Visibility) -> io::Result<()> {
    let folder = folder_of(path)?;
    let existing = open_existing(path)?;
    if existing.is_some() && visibility == Visibility::OwnerOnly {
        platform::set_mode(path, 0o600)?;
    }
    let mut draft = draft_in(folder, if existing.is_some() { Visibility::OwnerOnly } else { visibility })?;
    draft.write_all(content)?;
    draft.as_file().sync_data()?;

    // The slow work is done, so the lock is held only for the check and the rename.
    let _lock = match expected {
        Expected::Anything => None,
        Expected::NoFile | Expected::Content(_) => lock_folder(folder)?,
    };
    match expected {
        Expected::Anything => {}
        Expected::NoFile => return create(draft, path),
        Expected::Content(before) => check_content(path, before)?,
    }
    if let Some(file) = open_existing(path)? {
        let metadata = file.metadata()?;
        // A rename would part the file from its other names.
        if platform::inode(path, &metadata).1 > 1 {
            draft.record_overwrite(path);
            return overwrite(&file, metadata.len(), content);
        }
        platform::keep_owner(draft.as_file(), &metadata);
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    if let Expected::Content(before) = expected
        && platform::exchange(draft.path(), path).is_ok()
    {
        // Other programs take no lock, so one may have saved since the check. The draft's name now leads to the
        // file that was replaced, which is put back in that case.
        let checked = check_content(draft.path(), before);
        if checked.is_err() {
            platform::exchange(draft.path(), path)?;
        }
        return checked;
    }
    draft.persist(path)?;
    Ok(())
}

fn open_existing(path: &Path) -> io::Result<Option<File>> {
    let file = match OpenOptions::new().read(true).write(true).open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        // A running program cannot be opened for writing, but can be replaced.
        Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => File::open(path)?,
        Err(error) => return Err(error),
    };
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(Some(file))
}

fn create(draft: Draft, path: &Path) -> io::Result<()> {
    match draft.persist_new(path) {
        Ok(_) => Ok(()),
        Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => Err(io::Error::other(ChangedMeanwhile)),
        Err(failed) => Err(failed.error),
    }
}

fn check_content(path: &Path, expected: &[u8]) -> io::Result<()> {
    let file = match platform::careful_options(0).read(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(io::Error::other(ChangedMeanwhile)),
        opened => opened?,
    };
    let mut content = Vec::with_capacity(expected.len() + 1);
    file.take(expected.len() as u64 + 1).read_to_end(&mut content)?;
    if content == expected { Ok(()) } else { Err(io::Error::other(ChangedMeanwhile)) }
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
    fn a_file_that_is_not_as_its_writer_read_it_is_left_alone() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("file");
        assert!(is_changed_meanwhile(&replace_if_unchanged(&path, Some(b"read"), b"ours").unwrap_err()));
        fs::write(&path, "theirs").unwrap();

        assert!(is_changed_meanwhile(&replace_if_unchanged(&path, Some(b"read"), b"ours").unwrap_err()));
        assert!(is_changed_meanwhile(&replace_if_unchanged(&path, Some(b"their"), b"ours").unwrap_err()));
        assert!(is_changed_meanwhile(&replace_if_unchanged(&path, None, b"ours").unwrap_err()));
        assert!(is_changed_meanwhile(&remove_if_unchanged(&path, b"read").unwrap_err()));

        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 1);
    }

    #[test]
    fn writers_that_race_lose_no_change() {
        let temp = tempfile::tempdir().unwrap();
        let path = &temp.path().join("file");
        fs::write(path, "").unwrap();
        let append = |byte: u8| loop {
            let before = fs::read(path).unwrap();
            match replace_if_unchanged(path, Some(&before), &[&before[..], &[byte]].concat()) {
                Ok(()) => break,
                Err(error) => assert!(is_changed_meanwhile(&error), "{error}"),
            }
        };
        std::thread::scope(|scope| {
            for byte in 0..16 {
                scope.spawn(move || append(byte));
            }
        });
        let mut content = fs::read(path).unwrap();
        content.sort_unstable();
        assert_eq!(content, Vec::from_iter(0..16));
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
