//! Reads a running process's CPU time and memory use from Linux's `/proc`.

use std::fs;
use std::time::Duration;

/// Returns the CPU time of the process's current threads. Threads that have exited are not counted.
pub(crate) fn cpu(pid: u32) -> Duration {
    let nanos = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
    };
    Duration::from_nanos(fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten().filter_map(nanos).sum())
}

/// Returns the process's peak resident memory, formatted for a report.
pub(crate) fn peak(pid: u32) -> String {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    format!("peak {:.1} MiB", field.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0)
}
