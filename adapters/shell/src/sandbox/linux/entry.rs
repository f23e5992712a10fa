//! One command's way into the sandbox.
//!
//! Files are covered anew for each command, because a cover falls off when the user's editor replaces its file.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt};
use std::path::{Path, PathBuf};

use crush_domain::permission::sandbox::SandboxPolicy;
use crush_domain::permission::secret_places::IN_GIT_DIRECTORY;
use landlock::{AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError};
use rustix::mount::{self, MountPropagationFlags};
use rustix::process::{self, Pid, PidfdFlags};
use rustix::thread::{self, CapabilitySet, CapabilitySets, ThreadNameSpaceType as Space, UnshareFlags};

use super::mounts::{self, EMPTY_FOLDER, Mount, SEALED_FILE, SEALED_FOLDER};
use super::{IoContext, SandboxSetup, keeper};

pub(super) fn main(
    policy: &SandboxPolicy,
    setup: &SandboxSetup,
    program: &OsStr,
    arguments: &[OsString],
) -> io::Result<u8> {
    let (dir, sockets) = (std::env::current_dir()?, host_sockets(policy));
    let first = process::pidfd_open(Pid::from_raw(setup.pid).ok_or(io::ErrorKind::InvalidInput)?, PidfdFlags::empty());
    let network = if policy.has_network { Space::empty() } else { Space::NETWORK };
    let spaces = Space::USER | Space::MOUNT | Space::PROCESS_ID | Space::INTER_PROCESS_COMMUNICATION | network;
    first.and_then(|first| thread::move_into_thread_name_spaces(first.as_fd(), spaces)).context("enter it")?;
    keeper::unshare(UnshareFlags::NEWNS)?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;

    limit_writing(policy, setup)?;
    cover(policy, &sockets)?;
    std::env::set_current_dir(&dir).context(format_args!("work in {}", dir.display()))?;
    if !policy.has_network {
        refuse_later_sockets(setup).map_err(io::Error::other)?;
    }
    drop_privileges().context("drop capabilities")?;
    // Only a child is born into the namespace of processes.
    let status = std::process::Command::new(program).args(arguments).status()?;
    Ok(crush_process::exit_code(status) as u8)
}

/// A read-only mount does not stop a connection. With the network allowed, only a Crush server is kept away, since
/// it would run anything.
fn host_sockets(policy: &SandboxPolicy) -> BTreeSet<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let path =
        |row: &[u8]| Some(PathBuf::from(OsStr::from_bytes(&row[row.windows(2).position(|it| it == b" /")? + 1..])));
    // A container may have been handed sockets that were bound outside it.
    let handed = Path::new("/run").read_dir().into_iter().flatten().flatten();
    let handed = handed.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir())).map(|entry| entry.path());
    let is_barred = |path: &PathBuf| {
        !policy.has_network || path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"crush"))
    };
    table.split(|&byte| byte == b'\n').filter_map(path).chain(handed).filter(is_barred).collect()
}

fn limit_writing(policy: &SandboxPolicy, setup: &SandboxSetup) -> io::Result<()> {
    // One that has become a link since it was resolved leads somewhere that nobody chose.
    let writable = policy.writable.iter().filter(|top| top.canonicalize().is_ok_and(|real| real == **top));
    let copies: Vec<_> = writable.map(|top| Ok((top, Mount::copy_of(top)?))).collect::<io::Result<_>>()?;
    mounts::make_all_read_only()?;
    // A cache's layer falls off if the user removes its folder.
    setup.private.iter().filter(|path| is_mount(path)).try_for_each(|path| mounts::make_writable(path))?;
    copies.into_iter().try_for_each(|(top, copy)| copy.attach(top))
}

fn is_mount(path: &Path) -> bool {
    let device = |path: &Path| rustix::fs::lstat(path).ok().map(|stat| stat.st_dev);
    device(path).is_some_and(|own| Some(own) != path.parent().and_then(device))
}

fn cover(policy: &SandboxPolicy, sockets: &BTreeSet<PathBuf>) -> io::Result<()> {
    let is_inside = |path: &PathBuf| policy.writable.iter().any(|top| path.starts_with(top) && path != top);
    // The thing itself, even if it is a link.
    let itself = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    // A repository without a folder for hooks would have nothing to cover.
    for hooks in policy.guarded.iter().filter(|path| path.ends_with("hooks") && is_inside(path)) {
        let _ = std::fs::create_dir(hooks);
    }
    // A command must not make the folder for sessions, which Crush would then use.
    for sessions in policy.hidden.iter().filter(|path| path.ends_with(IN_GIT_DIRECTORY) && is_inside(path)) {
        let _ = std::fs::DirBuilder::new().mode(0o700).create(sessions);
    }
    let found = |paths: &[PathBuf]| -> Vec<_> {
        paths
            .iter()
            .filter(|path| path.exists())
            .filter_map(|path| Some([path.clone(), path.canonicalize().ok()?]))
            .collect()
    };
    let (guarded, mut hidden) = (found(&policy.guarded), found(&policy.hidden));
    hidden.retain(|[_, real]| policy.writable.iter().all(|top| !top.starts_with(real)));

    // A mount point cannot be renamed, so nothing on the way to a covered file can be swapped for a copy.
    let ways = guarded.iter().chain(&hidden).flat_map(|[named, real]| named.ancestors().chain(real.ancestors()));
    let ways = ways.collect::<BTreeSet<_>>().into_iter().filter_map(itself).filter(is_inside);
    for path in ways.collect::<BTreeSet<_>>() {
        let is_guarded = guarded.iter().any(|[_, real]| *real == path);
        let copy = Mount::copy_of(&path)?;
        if is_guarded { copy.read_only()? } else { copy }.attach(&path)?;
    }

    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|it| it.file_type().is_socket());
    let sockets = sockets.iter().filter(|path| is_socket(path)).filter_map(|path| path.canonicalize().ok());
    let mut sealed: Vec<_> = hidden.into_iter().map(|[_, real]| real).chain(sockets).collect();
    sealed.sort();
    sealed.dedup_by(|inner, outer| inner.starts_with(outer));
    for path in sealed {
        let folder = if path.ends_with(IN_GIT_DIRECTORY) { EMPTY_FOLDER } else { SEALED_FOLDER };
        let seal = Mount::copy_of(if path.is_dir() { folder } else { SEALED_FILE }.as_ref())?;
        // A socket may have gone meanwhile.
        seal.attach(&path).or_else(|error| if path.exists() { Err(error) } else { Ok(()) })?;
    }
    Ok(())
}

/// Where Landlock is new enough, a socket that was not there to be covered is out of reach too.
fn refuse_later_sockets(setup: &SandboxSetup) -> Result<(), RulesetError> {
    if !landlock_knows_sockets() {
        return Ok(());
    }
    // Any ruleset forbids moving files between folders, unless it allows that.
    let mut ruleset = Ruleset::default().handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?.create()?;
    let own = setup.private.iter().map(|path| (&**path, AccessFs::ResolveUnix));
    for (path, access) in own.chain([(Path::new("/"), AccessFs::Refer)]) {
        if let Ok(folder) = PathFd::new(path) {
            ruleset = ruleset.add_rule(PathBeneath::new(folder, access))?;
        }
    }
    ruleset.restrict_self().map(drop)
}

fn landlock_knows_sockets() -> bool {
    use landlock::{CompatLevel, Compatible};
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::ResolveUnix).is_ok()
}

#[expect(unsafe_code, reason = "rustix has no close_range")]
fn drop_privileges() -> io::Result<()> {
    // SAFETY: it takes plain numbers, and closes nothing before an exec. Our own parent may have left files open.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // With none held and none to be gained, not even root gets any back by an exec.
    thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    Ok(thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}
