//! Finds out how much a command has written, from the counters that Linux keeps for each process.
//!
//! A process's counters include those of the children that it has waited for. They vanish when the process is reaped,
//! so they are read after its exit and before that.

use std::fs::File;
use std::os::fd::OwnedFd;

use tokio::io::unix::AsyncFd;

/// The open counters of one process.
#[derive(Debug)]
pub(crate) struct WriteCounter {
    /// A descriptor that becomes readable when the process has ended.
    process: AsyncFd<OwnedFd>,
    counters: File,
}

impl WriteCounter {
    /// Opens the counters of the process with this id. It returns `None` on a system that has no such counters.
    pub(crate) fn of(id: u32) -> Option<Self> {
        let counters = File::open(format!("/proc/{id}/io")).ok()?;
        let descriptor = open_process(id)?;
        #[expect(unsafe_code, reason = "tokio has no safe way to wait for a descriptor")]
        // SAFETY: an `OwnedFd` stays open, and stays the same descriptor, for as long as its owner lives.
        let process = unsafe { AsyncFd::register(descriptor) }.ok()?;
        Some(Self { process, counters })
    }

    /// Waits for the process to end, and gives the bytes that it wrote to anything, pipes included.
    ///
    /// The count of dirtied pages would also show writes through a mapping. It is not used, because removing or
    /// just reading a file can dirty a page of the file system's own records.
    pub(crate) async fn total_at_exit(&self) -> Option<u64> {
        let _ready = self.process.readable().await.ok()?;
        let text = std::io::read_to_string(&self.counters).ok()?;
        let counter = |label: &str| text.lines().find_map(|line| line.strip_prefix(label)?.parse::<u64>().ok());
        // A kernel that only imitates these counters leaves them all at zero, though every program reads something.
        if counter("rchar: ")? == 0 { None } else { counter("wchar: ") }
    }
}

#[cfg(target_os = "linux")]
fn open_process(id: u32) -> Option<OwnedFd> {
    use rustix::process::{Pid, PidfdFlags, pidfd_open};
    pidfd_open(Pid::from_raw(id.try_into().ok()?)?, PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn open_process(_id: u32) -> Option<OwnedFd> {
    None
}
