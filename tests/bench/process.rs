//! Reads the CPU time and the memory of a running process and its descendants from Linux's `/proc`.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

/// Returns the folders of a process's current threads.
fn threads(pid: u32) -> Vec<PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|thread| thread.path()).collect()
}

/// Returns the ids of the process and of its descendants.
fn with_descendants(pid: u32) -> Vec<u32> {
    let mut all = vec![pid];
    for thread in threads(pid) {
        for child in fs::read_to_string(thread.join("children")).unwrap_or_default().split_whitespace() {
            all.extend(with_descendants(child.parse().unwrap()));
        }
    }
    all
}

/// Returns the CPU time of the current threads. Threads that have exited are not counted.
pub(crate) fn cpu(pid: u32) -> Duration {
    let nanos =
        |thread: PathBuf| fs::read_to_string(thread.join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok();
    Duration::from_nanos(with_descendants(pid).into_iter().flat_map(threads).filter_map(nanos).sum())
}

/// Returns the sum of the peaks of resident memory, formatted for a report.
pub(crate) fn peak(pid: u32) -> String {
    let kilobytes = |pid: u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        field.trim_end_matches("kB").trim().parse::<f64>().ok()
    };
    let sum = with_descendants(pid).into_iter().filter_map(kilobytes).reduce(|sum, next| sum + next).unwrap();
    format!("peak {:.1} MiB", sum / 1024.0)
}
