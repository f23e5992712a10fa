//! Advisory file locks, with which processes keep out of each other's way. A lock ends when its file is dropped.

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::no_follow_options;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const FOLDER_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The most that is read of the text with which a lock's holder describes itself.
const MAX_HOLDER_BYTES: u64 = 4096;

/// Takes the advisory lock `<path>.lock`, which Go Crush also takes, until the file is dropped.
pub fn lock(path: &Path) -> io::Result<File> {
    lock_within(path, DEFAULT_TIMEOUT)
}

/// Does what [`lock`] does, but waits at most `timeout` for another process to release the lock.
pub fn lock_within(path: &Path, timeout: Duration) -> io::Result<File> {
    let name = path.with_added_extension("lock");
    let file = no_follow_options(0o600).create(true).truncate(false).write(true).open(&name)?;
    wait_for_lock(&file, &name, timeout)?;
    Ok(file)
}

/// Keeps other processes of ours from changing the files in `folder`, until the result is dropped.
///
/// The lock is on the folder itself, so it leaves no file behind. It is `None` on a file system without such locks.
pub fn lock_folder(folder: &Path) -> io::Result<Option<File>> {
    let Ok(file) = crate::platform::open_folder_to_lock(folder) else { return Ok(None) };
    match wait_for_lock(&file, folder, FOLDER_TIMEOUT) {
        Ok(()) => Ok(Some(file)),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(error),
        Err(_) => Ok(None),
    }
}

/// Polls until `file` is locked, because the system has no lock with a timeout. `name` is for the error message.
fn wait_for_lock(file: &File, name: &Path, timeout: Duration) -> io::Result<()> {
    let deadline = Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
            Err(TryLockError::WouldBlock) => {
                let message = format!("another process holds {}", name.display());
                return Err(io::Error::new(io::ErrorKind::TimedOut, message));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// Locks the file at `path` itself, without waiting. If another process holds the lock, the inner error is the start of
/// what that process wrote in the file.
pub fn try_lock(path: &Path) -> io::Result<Result<File, String>> {
    // A cloned project can bring a link that leads to any of the user's files, so links are not followed.
    let file = no_follow_options(0o600).read(true).write(true).create(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Ok(file)),
        Err(TryLockError::WouldBlock) => {
            let holder = io::read_to_string(file.take(MAX_HOLDER_BYTES)).unwrap_or_default();
            Ok(Err(holder))
        }
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Whether `path` still leads to this open file.
pub fn is_named(file: &File, path: &Path) -> io::Result<bool> {
    let held = same_file::Handle::from_file(file.try_clone()?)?;
    let Ok(reopened) = no_follow_options(0).read(true).open(path) else { return Ok(false) };
    Ok(same_file::Handle::from_file(reopened).is_ok_and(|named| named == held))
}
