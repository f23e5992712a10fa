//! Replaces a file's content in one step, so that no reader and no crash finds it half written.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::{Draft, Visibility, draft_in, lock_folder, platform};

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
pub fn is_write_conflict(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<ChangedMeanwhile>())
}

/// Gives the file at `path` this content, in one step: a reader or a crash finds the old or the new.
///
/// Links stay links, and an existing file keeps its owner and its extended attributes where we may.
/// A file that we may not write is refused, although its folder would let us replace it.
pub fn replace(path: &Path, content: &[u8], visibility: Visibility) -> io::Result<()> {
    let path = crate::resolve(&std::path::absolute(path)?)?;
    write(&path, Expected::Anything, content, visibility)
}

/// Does what [`replace`] does, but only if the file still holds `before`, or is still missing if that is `None`.
///
/// Callers in all processes exclude each other, and the new content is on disk when this returns.
pub fn replace_if_unchanged(path: &Path, before: Option<&[u8]>, content: &[u8]) -> io::Result<()> {
    let path = crate::resolve(&std::path::absolute(path)?)?;
    let expected = match before {
        Some(before) => Expected::Content(before),
        None => Expected::NoFile,
    };
    write(&path, expected, content, Visibility::Normal)?;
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

/// Writes `content` to a draft, and moves that to the resolved `path` if what is there matches `expected`.
fn write(path: &Path, expected: Expected<'_>, content: &[u8], visibility: Visibility) -> io::Result<()> {
    let folder = folder_of(path)?;
    let exists = writable_file(path)?.is_some();
    if exists && visibility == Visibility::OwnerOnly {
        platform::set_mode(path, 0o600)?;
    }
    // The draft of an existing file stays private until it is given that file's mode.
    let draft_visibility = if exists { Visibility::OwnerOnly } else { visibility };
    let mut draft = draft_in(folder, draft_visibility)?;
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
    if let Some(metadata) = writable_file(path)? {
        let (_, link_count) = platform::inode(path, &metadata);
        // A rename would separate the file from its other hard links, and from a program that is appending to it.
        // Such a file is written in place.
        if link_count > 1 || platform::is_open_for_writing(path) {
            let file = OpenOptions::new().write(true).open(path)?;
            draft.record_overwrite(path);
            return overwrite(&file, metadata.len(), content);
        }
        platform::keep_owner(draft.as_file(), &metadata);
        platform::keep_attributes(draft.as_file(), path);
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    match expected {
        Expected::Content(before) => swap_if_unchanged(draft, path, before),
        Expected::Anything | Expected::NoFile => rename(draft, path),
    }
}

/// Puts the draft in place of the file at `path`, and takes that back if the file no longer held `before`.
///
/// Other programs take no lock, so one may have saved the file since it was last checked. Where the system cannot swap
/// two names, that earlier check has to be enough.
fn swap_if_unchanged(draft: Draft, path: &Path, before: &[u8]) -> io::Result<()> {
    if platform::exchange(draft.path(), path).is_err() {
        return rename(draft, path);
    }
    // The draft's name now leads to the file that was replaced.
    if let Err(error) = check_content(draft.path(), before) {
        platform::exchange(draft.path(), path)?;
        return Err(error);
    }
    Ok(())
}

fn rename(draft: Draft, path: &Path) -> io::Result<()> {
    draft.persist(path)?;
    Ok(())
}

/// Returns the metadata of the regular file at `path`, if there is one, and fails if that file is read-only. The file
/// is not opened, since another Crush would then take us for a program that is appending to it.
fn writable_file(path: &Path) -> io::Result<Option<Metadata>> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    platform::check_writable(path)?;
    Ok(Some(metadata))
}

/// Gives the draft a name that no file may have yet.
fn create(draft: Draft, path: &Path) -> io::Result<()> {
    match draft.persist_new(path) {
        Ok(_) => Ok(()),
        Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => Err(io::Error::other(ChangedMeanwhile)),
        Err(failed) => Err(failed.error),
    }
}

/// Fails with [`ChangedMeanwhile`] unless the file exists and holds exactly `expected`.
fn check_content(path: &Path, expected: &[u8]) -> io::Result<()> {
    let file = match platform::no_follow_options(0).read(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(io::Error::other(ChangedMeanwhile)),
        opened => opened?,
    };
    let mut content = Vec::with_capacity(expected.len() + 1);
    file.take(expected.len() as u64 + 1).read_to_end(&mut content)?;
    if content == expected { Ok(()) } else { Err(io::Error::other(ChangedMeanwhile)) }
}

/// Writes a file in place. It grows the file before changing it, so that a full disk leaves the old content whole.
fn overwrite(file: &File, old_length: u64, content: &[u8]) -> io::Result<()> {
    let overlap = content.len().min(usize::try_from(old_length).unwrap_or(usize::MAX));
    let (head, growth) = content.split_at(overlap);
    if let Err(error) = write_at(file, old_length, growth) {
        file.set_len(old_length)?;
        return Err(error);
    }
    write_at(file, 0, head)?;
    file.set_len(content.len() as u64)?;
    file.sync_data()
}

fn write_at(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_link() {
        let temp = tempfile::tempdir().unwrap();
        let target = temp.path().join("run.sh");
        let link = temp.path().join("link");
        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, Permissions::from_mode(0o751)).unwrap();
        std::os::unix::fs::symlink("run.sh", &link).unwrap();

        replace(&link, b"new", Visibility::Normal).unwrap();

        assert_eq!(fs::read(&target).unwrap(), b"new");
        assert!(link.is_symlink());
        assert_eq!(target.metadata().unwrap().mode() & 0o777, 0o751);
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_file_that_is_not_as_its_writer_read_it_is_left_alone() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("file");
        assert!(is_write_conflict(&replace_if_unchanged(&path, Some(b"read"), b"ours").unwrap_err()));
        fs::write(&path, "theirs").unwrap();

        assert!(is_write_conflict(&replace_if_unchanged(&path, Some(b"read"), b"ours").unwrap_err()));
        assert!(is_write_conflict(&replace_if_unchanged(&path, Some(b"their"), b"ours").unwrap_err()));
        assert!(is_write_conflict(&replace_if_unchanged(&path, None, b"ours").unwrap_err()));
        assert!(is_write_conflict(&remove_if_unchanged(&path, b"read").unwrap_err()));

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
                Err(error) => assert!(is_write_conflict(&error), "{error}"),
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
        let first = temp.path().join("first");
        let second = temp.path().join("second");
        fs::write(&first, "middling").unwrap();
        fs::hard_link(&first, &second).unwrap();
        for content in ["much, much longer", "short"] {
            replace(&first, content.as_bytes(), Visibility::Normal).unwrap();
            assert_eq!(fs::read_to_string(&second).unwrap(), content);
        }
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 2);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_program_that_is_appending_keeps_writing_to_the_file() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("log");
        fs::write(&path, "old\n").unwrap();
        let mut appender = OpenOptions::new().append(true).open(&path).unwrap();

        replace_if_unchanged(&path, Some(b"old\n"), b"edited\n").unwrap();
        appender.write_all(b"later\n").unwrap();

        assert_eq!(fs::read_to_string(&path).unwrap(), "edited\nlater\n");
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
