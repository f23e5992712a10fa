use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);
const MAX_HOLDER_BYTES: u64 = 4096;

/// Takes the advisory lock `<path>.lock`, which Go Crush also takes, until the file is dropped.
pub fn lock(path: &Path) -> io::Result<File> {
    lock_within(path, PATIENCE)
}

pub fn lock_within(path: &Path, patience: Duration) -> io::Result<File> {
    let name = path.with_added_extension("lock");
    let file = OpenOptions::new().create(true).truncate(false).write(true).mode(0o600).open(&name)?;
    let deadline = Instant::now() + patience;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(POLL),
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    format!("another process holds {}", name.display()),
                ));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// Locks the file at `path` itself, without waiting. If another has it, gives the start of what that one wrote there.
pub fn try_lock(path: &Path) -> io::Result<Result<File, String>> {
    let mut options = OpenOptions::new();
    // A cloned project can bring a link that leads to any of the user's files.
    let file = options
        .read(true)
        .write(true)
        .create(true)
        .mode(0o600)
        .custom_flags(rustix::fs::OFlags::NOFOLLOW.bits().cast_signed())
        .open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Ok(file)),
        Err(TryLockError::WouldBlock) => Ok(Err(io::read_to_string(file.take(MAX_HOLDER_BYTES)).unwrap_or_default())),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
