//! Finds the processes of a Unix session by reading Linux's `/proc`. On other systems, only the process group of the
//! session's leader can be found.

use rustix::process::Pid;

/// The ids that relate a running process to others.
struct Process {
    id: Pid,
    parent: Option<Pid>,
    group: Pid,
    session: Pid,
}

/// The process groups that have a live process in `session`. Programs such as `timeout` make groups of their own.
pub(crate) fn groups(session: Pid) -> Vec<Pid> {
    let Some(ids) = process_ids() else {
        let leader_group_exists = rustix::process::test_kill_process_group(session).is_ok();
        return if leader_group_exists { vec![session] } else { Vec::new() };
    };
    let members = ids.filter(|&id| is_in_session(id, session)).filter_map(live_process);
    let mut groups: Vec<_> = members.map(|process| process.group).collect();
    groups.sort_unstable_by_key(|group| group.as_raw_pid());
    groups.dedup();
    groups
}

#[expect(unsafe_code, reason = "rustix cannot return the session 0 of a kernel thread")]
fn is_in_session(id: Pid, session: Pid) -> bool {
    // SAFETY: `getsid` takes and returns plain numbers.
    let own_session = unsafe { libc::getsid(id.as_raw_pid()) };
    own_session == session.as_raw_pid()
}

/// Returns `sessions`, and every session that a descendant of their processes has started. A daemon whose parent has
/// gone is not found.
pub(crate) fn with_descendants(sessions: &[Pid]) -> Vec<Pid> {
    let mut sessions = sessions.to_vec();
    let Some(ids) = process_ids() else { return sessions };
    let processes: Vec<_> = ids.filter_map(live_process).collect();
    while let Some(session) = find_child_session(&processes, &sessions) {
        sessions.push(session);
    }
    sessions
}

/// Finds a session that is not among `sessions`, and holds a process whose parent is in one of them.
fn find_child_session(processes: &[Process], sessions: &[Pid]) -> Option<Pid> {
    let members: Vec<_> =
        processes.iter().filter(|process| sessions.contains(&process.session)).map(|process| process.id).collect();
    for process in processes {
        let parent_is_member = process.parent.is_some_and(|parent| members.contains(&parent));
        if parent_is_member && !sessions.contains(&process.session) {
            return Some(process.session);
        }
    }
    None
}

/// The sessions in which a process has `variable`, given as `NAME=value`, in its environment.
pub(super) fn sessions_with(variable: &str) -> Vec<Pid> {
    let Some(ids) = process_ids() else { return Vec::new() };
    ids.filter(|&id| has_variable(id, variable)).filter_map(live_process).map(|process| process.session).collect()
}

fn has_variable(id: Pid, variable: &str) -> bool {
    let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|other| other == variable.as_bytes())
}

/// When a process started, in clock ticks since the boot.
pub(super) fn start_time(id: Pid) -> Option<u64> {
    const START_TIME_FIELD: usize = 19;
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    fields_after_name(&stat)?.nth(START_TIME_FIELD)?.parse().ok()
}

/// The id of every process, or `None` on a system without Linux's `/proc`.
fn process_ids() -> Option<impl Iterator<Item = Pid>> {
    if !cfg!(any(target_os = "linux", target_os = "android")) {
        return None;
    }
    let entries = std::fs::read_dir("/proc").ok()?;
    Some(entries.flatten().filter_map(|entry| parse_id(entry.file_name().to_str()?)))
}

/// Looks a process up. It returns `None` for a zombie, which has exited and only waits to be reaped.
fn live_process(id: Pid) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = fields_after_name(&stat)?;
    let state = fields.next()?;
    if state == "Z" {
        return None;
    }
    let parent = parse_id(fields.next()?);
    let group = parse_id(fields.next()?)?;
    let session = parse_id(fields.next()?)?;
    Some(Process { id, parent, group, session })
}

/// The fields of a `stat` file that follow the program's name, which may itself hold spaces and brackets.
fn fields_after_name(stat: &str) -> Option<std::str::Split<'_, char>> {
    let (_, fields) = stat.rsplit_once(") ")?;
    Some(fields.split(' '))
}

fn parse_id(text: &str) -> Option<Pid> {
    let id: i32 = text.parse().ok()?;
    if id > 0 { Pid::from_raw(id) } else { None }
}
