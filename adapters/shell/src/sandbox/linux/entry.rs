//! The entry process, which joins the sandbox's namespaces, restricts its own view of the files, drops its privileges
//! and runs one command.
//!
//! A file is protected by mounting something over it. That is done anew for each command, because such a mount falls
//! off when the user's editor replaces the file.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crush_domain::permission::sandbox::SandboxPolicy;
use crush_domain::permission::secret_places::IN_GIT_DIRECTORY;
use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
};
use rustix::mount::{self, MountPropagationFlags};
use rustix::process::{self, Pid, PidfdFlags};
use rustix::thread::{self, CapabilitySet, CapabilitySets, ThreadNameSpaceType as Namespace, UnshareFlags};

use super::mounts::{self, EMPTY_FOLDER, Mount, SEALED_FILE, SEALED_FOLDER};
use super::setup::SandboxSetup;
use super::sys::{self, IoContext};

/// Runs `program` in the sandbox and returns its exit status. The order of the steps matters.
pub(super) fn main(
    policy: &SandboxPolicy,
    setup: &SandboxSetup,
    program: &OsStr,
    arguments: &[OsString],
) -> io::Result<u8> {
    // Joining the namespaces changes the current folder and the table of sockets, so both are read first.
    let dir = env::current_dir()?;
    let sockets = barred_sockets(policy);
    join_namespaces(policy, setup)?;
    // This command's mounts must not affect the other commands in the sandbox.
    sys::unshare(UnshareFlags::NEWNS)?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;

    limit_writing(policy, setup)?;
    protect_paths(policy, &sockets)?;
    env::set_current_dir(&dir).context(format_args!("work in {}", dir.display()))?;
    if !policy.has_network {
        refuse_later_sockets(setup).map_err(io::Error::other)?;
    }
    drop_privileges().context("drop capabilities")?;
    // The command is spawned, not executed in place, because only a child is born into the namespace of processes.
    let mut child = std::process::Command::new(program).args(arguments).spawn()?;
    ignore_terminal_signals();
    Ok(crush_process::exit_code(child.wait()?) as u8)
}

/// Leaves Ctrl+C and Ctrl+\ to the command. A terminal sends them to this process too, whose end would end the job.
#[expect(unsafe_code, reason = "rustix cannot set a signal's action")]
fn ignore_terminal_signals() {
    for signal in [libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: no handler is set.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

fn join_namespaces(policy: &SandboxPolicy, setup: &SandboxSetup) -> io::Result<()> {
    let mut namespaces =
        Namespace::USER | Namespace::MOUNT | Namespace::PROCESS_ID | Namespace::INTER_PROCESS_COMMUNICATION;
    if !policy.has_network {
        namespaces |= Namespace::NETWORK;
    }
    let pid = Pid::from_raw(setup.pid).ok_or(io::ErrorKind::InvalidInput)?;
    let first_process = process::pidfd_open(pid, PidfdFlags::empty()).context("enter it")?;
    thread::move_into_thread_name_spaces(first_process.as_fd(), namespaces).context("enter it")
}

/// Returns the paths that may be Unix sockets of the host and must be hidden, since a read-only mount does not stop
/// a connection.
fn barred_sockets(policy: &SandboxPolicy) -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let mut sockets: BTreeSet<_> = table.split(|&byte| byte == b'\n').filter_map(socket_path).collect();
    // A container may have been handed sockets that were bound outside it, and those are not in the table.
    if let Ok(entries) = fs::read_dir("/run") {
        for entry in entries.flatten() {
            if entry.file_type().is_ok_and(|kind| !kind.is_dir()) {
                sockets.insert(entry.path());
            }
        }
    }
    // With the network allowed, only a Crush server is kept away, since it would run anything.
    if policy.has_network {
        sockets.retain(|path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"crush")));
    }
    sockets
}

/// Returns the path at the end of a row of `/proc/net/unix`, if the socket has one.
fn socket_path(row: &[u8]) -> Option<PathBuf> {
    let space = row.windows(2).position(|pair| pair == b" /")?;
    Some(PathBuf::from(OsStr::from_bytes(&row[space + 1..])))
}

/// Makes everything read-only, except for the policy's writable folders and the sandbox's private mounts.
fn limit_writing(policy: &SandboxPolicy, setup: &SandboxSetup) -> io::Result<()> {
    // The copies are taken while the mounts are still writable, and so they stay writable.
    let mut copies = Vec::new();
    for top in &policy.writable {
        // A folder that has become a link since it was resolved leads somewhere that nobody chose.
        if top.canonicalize().is_ok_and(|real| real == *top) {
            copies.push((top, Mount::copy_of(top)?));
        }
    }
    mounts::make_all_read_only()?;
    for path in &setup.private {
        // A cache's overlay falls off if the user removes its folder.
        if is_mount_point(path) {
            mounts::make_writable(path)?;
        }
    }
    for (top, copy) in copies {
        copy.attach(top)?;
    }
    Ok(())
}

fn is_mount_point(path: &Path) -> bool {
    let Some(device) = device_of(path) else { return false };
    path.parent().and_then(device_of) != Some(device)
}

fn device_of(path: &Path) -> Option<rustix::fs::Dev> {
    rustix::fs::lstat(path).ok().map(|stat| stat.st_dev)
}

/// A path of the policy that exists, as the policy names it and with its links resolved.
struct ExistingPath {
    named: PathBuf,
    real: PathBuf,
}

/// Makes the policy's guarded paths read-only, and its hidden paths and the sockets unreadable.
fn protect_paths(policy: &SandboxPolicy, sockets: &BTreeSet<PathBuf>) -> io::Result<()> {
    create_folders_to_protect(policy);
    let guarded = existing(&policy.guarded);
    let mut hidden = existing(&policy.hidden);
    // A folder that holds a writable one cannot be hidden.
    hidden.retain(|path| !policy.writable.iter().any(|top| top.starts_with(&path.real)));
    pin_paths(policy, &guarded, &hidden)?;
    seal_paths(hidden, sockets)
}

/// Creates the protected folders that may be missing, since only what exists can be mounted over.
fn create_folders_to_protect(policy: &SandboxPolicy) {
    // A command must not give a repository its first folder of hooks.
    for path in &policy.guarded {
        if path.ends_with("hooks") && is_below_writable(path, policy) {
            let _ = fs::create_dir(path);
        }
    }
    // A command must not make the folder for sessions, which Crush would then use.
    for path in &policy.hidden {
        if path.ends_with(IN_GIT_DIRECTORY) && is_below_writable(path, policy) {
            let _ = fs::DirBuilder::new().mode(0o700).create(path);
        }
    }
}

fn is_below_writable(path: &Path, policy: &SandboxPolicy) -> bool {
    policy.writable.iter().any(|top| path.starts_with(top) && path != top)
}

fn existing(paths: &[PathBuf]) -> Vec<ExistingPath> {
    let mut found = Vec::new();
    for path in paths {
        if path.exists()
            && let Ok(real) = path.canonicalize()
        {
            found.push(ExistingPath { named: path.clone(), real });
        }
    }
    found
}

/// Mounts each protected path, and each folder and link on the way to it, onto itself. A mount point cannot be
/// renamed, so none of them can be swapped for a copy. The mounts of the guarded paths are read-only.
fn pin_paths(policy: &SandboxPolicy, guarded: &[ExistingPath], hidden: &[ExistingPath]) -> io::Result<()> {
    let mut ancestors = BTreeSet::new();
    for path in guarded.iter().chain(hidden) {
        ancestors.extend(path.named.ancestors());
        ancestors.extend(path.real.ancestors());
    }
    // The set is sorted, so a folder is mounted before anything in it.
    let mut pinned = BTreeSet::new();
    for ancestor in ancestors {
        if let Some(path) = with_real_parent(ancestor)
            && is_below_writable(&path, policy)
        {
            pinned.insert(path);
        }
    }
    for path in pinned {
        let copy = Mount::copy_of(&path)?;
        if guarded.iter().any(|guarded| guarded.real == path) {
            copy.make_read_only()?;
        }
        copy.attach(&path)?;
    }
    Ok(())
}

/// Resolves all of a path but its last component, so that a link names itself and not its target.
fn with_real_parent(path: &Path) -> Option<PathBuf> {
    let parent = path.parent()?.canonicalize().ok()?;
    Some(parent.join(path.file_name()?))
}

/// Mounts a placeholder over each hidden path and each socket.
fn seal_paths(hidden: Vec<ExistingPath>, sockets: &BTreeSet<PathBuf>) -> io::Result<()> {
    let mut sealed: Vec<_> = hidden.into_iter().map(|path| path.real).collect();
    for path in sockets {
        if path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
            && let Ok(real) = path.canonicalize()
        {
            sealed.push(real);
        }
    }
    // What lies in a sealed folder needs no seal of its own.
    sealed.sort();
    sealed.dedup_by(|inner, outer| inner.starts_with(outer));
    for path in sealed {
        let attached = Mount::copy_of(placeholder_for(&path))?.attach(&path);
        // A failure does not matter if the path has gone meanwhile, as a socket may.
        if attached.is_err() && path.exists() {
            return attached;
        }
    }
    Ok(())
}

fn placeholder_for(path: &Path) -> &'static Path {
    if !path.is_dir() {
        Path::new(SEALED_FILE)
    } else if path.ends_with(IN_GIT_DIRECTORY) {
        Path::new(EMPTY_FOLDER)
    } else {
        Path::new(SEALED_FOLDER)
    }
}

/// Where Landlock is new enough, also bars the sockets that appear too late to be sealed. Those in the sandbox's
/// private mounts stay in reach.
fn refuse_later_sockets(setup: &SandboxSetup) -> Result<(), RulesetError> {
    if !landlock_knows_sockets() {
        return Ok(());
    }
    let mut ruleset = Ruleset::default().handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?.create()?;
    for path in &setup.private {
        if let Ok(folder) = PathFd::new(path) {
            ruleset = ruleset.add_rule(PathBeneath::new(folder, AccessFs::ResolveUnix))?;
        }
    }
    // Any ruleset forbids moving files between folders, unless it allows that.
    if let Ok(root) = PathFd::new("/") {
        ruleset = ruleset.add_rule(PathBeneath::new(root, AccessFs::Refer))?;
    }
    ruleset.restrict_self()?;
    Ok(())
}

fn landlock_knows_sockets() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::ResolveUnix).is_ok()
}

/// Ensures that the command inherits no capability, and no open file besides its standard streams.
#[expect(unsafe_code, reason = "rustix has no close_range")]
fn drop_privileges() -> io::Result<()> {
    // Our own parent may have left files open.
    // SAFETY: the call takes plain numbers, and closes nothing before an exec.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // With no capability held and no new privilege allowed, not even root gets any back by an exec.
    thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(())
}
