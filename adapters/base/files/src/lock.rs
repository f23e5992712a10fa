use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);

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
