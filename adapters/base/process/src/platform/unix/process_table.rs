//! Finds the processes of a session. Without Linux's `/proc`, only its leader's group can be found.

use rustix::process::Pid;

struct Process {
    id: Pid,
    parent: Option<Pid>,
    group: Pid,
    session: Pid,
}

/// The groups with a live_process process in `session`. Programs such as `timeout` make groups of their own.
pub(crate) fn groups(session: Pid) -> Vec<Pid> {
    #[expect(unsafe_code, reason = "rustix cannot return the session 0 of a kernel thread")]
    // SAFETY: `getsid` takes and returns plain numbers.
    let is_member = |id: &Pid| unsafe { libc::getsid(id.as_raw_pid()) } == session.as_raw_pid();
    let Some(process_ids) = process_ids() else {
        return rustix::process::test_kill_process_group(session).map(|()| vec![session]).unwrap_or_default();
    };
    let mut groups: Vec<_> = process_ids.filter(is_member).filter_map(live_process).map(|process| process.group).collect();
    groups.sort_unstable_by_key(|group| group.as_raw_pid());
    groups.dedup();
    groups
}

/// `sessions`, and those that their processes' children have started. A daemon whose parent has gone is not found.
pub(crate) fn with_descendants(sessions: &[Pid]) -> Vec<Pid> {
    let all: Vec<_> = process_ids().into_iter().flatten().filter_map(live_process).collect();
    let mut sessions = sessions.to_vec();
    loop {
        let members: Vec<_> =
            all.iter().filter(|process| sessions.contains(&process.session)).map(|process| Some(process.id)).collect();
        match all.iter().find(|process| members.contains(&process.parent) && !sessions.contains(&process.session)) {
            Some(child) => sessions.push(child.session),
            None => return sessions,
        }
    }
}

/// The sessions in which a process has `variable`, given as `NAME=value`, in its environment.
pub(super) fn sessions_with(variable: &str) -> Vec<Pid> {
    let has_it = |id: &Pid| {
        let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|other| other == variable.as_bytes())
    };
    process_ids().into_iter().flatten().filter(has_it).filter_map(live_process).map(|process| process.session).collect()
}

/// When a process started, in clock ticks since the boot.
pub(super) fn start_time(id: Pid) -> Option<u64> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()
}

fn process_ids() -> Option<impl Iterator<Item = Pid>> {
    let entries = std::fs::read_dir("/proc").ok().filter(|_| cfg!(any(target_os = "linux", target_os = "android")))?;
    Some(entries.flatten().filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)))
}

fn live_process(id: Pid) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|&state| state != "Z")?;
    let mut next = || Pid::from_raw(fields.next()?.parse().ok().filter(|&id| id > 0)?);
    Some(Process { id, parent: next(), group: next()?, session: next()? })
}
