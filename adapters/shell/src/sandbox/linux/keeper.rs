//! The keeper process, which creates the namespaces and sets up what all of a sandbox's commands share: their
//! processes, loopback, devices, `/tmp` and caches. It then waits until Crush closes its input.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crush_domain::permission::sandbox::SandboxPolicy;
use rustix::mount::{self, MountPropagationFlags, UnmountFlags};
use rustix::process::{self, WaitOptions};
use rustix::thread::UnshareFlags;

use super::mounts::{self, EMPTY_FOLDER, Mount, SEALED_FILE, SEALED_FOLDER};
use super::setup::SandboxSetup;
use super::sys::{self, IoContext};

/// The host's devices that commands may use.
const DEVICES: [&str; 6] = ["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];
/// The usual links in `/dev`, each with its target.
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
];
/// These are made read-only, because the machine's root could change the kernel through them with no capability.
const KERNEL_CONTROLS: [&str; 6] =
    ["/proc/acpi", "/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];
/// Where the writable layers of the overlays are mounted while the sandbox is being set up.
const LAYERS: &str = "/dev/.layers";

#[expect(unsafe_code, reason = "there is no safe fork, and an exec would lose the capabilities")]
pub(super) fn main(policy: &SandboxPolicy) -> io::Result<()> {
    // In a session of its own, the keeper does not get a Ctrl+C from our terminal.
    let _ = process::setsid();
    create_namespaces(policy)?;
    // Only a child is born into the new namespace of processes.
    // SAFETY: this process has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()).context("fork"),
        0 => run_first_process(policy),
        _ => {
            process::wait(WaitOptions::empty())?;
            Ok(())
        }
    }
}

/// Creates every namespace but that of mounts. The user and the group keep their ids inside.
fn create_namespaces(policy: &SandboxPolicy) -> io::Result<()> {
    let user = process::geteuid().as_raw();
    let group = process::getegid().as_raw();
    let mut flags = UnshareFlags::NEWUSER | UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
    if !policy.has_network {
        flags |= UnshareFlags::NEWNET;
    }
    sys::unshare(flags)?;
    fs::write("/proc/self/setgroups", "deny").context("use a user namespace")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1")).context("use a user namespace")?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1")).context("use a user namespace")
}

/// Runs as process 1 of the sandbox. When this returns, the kernel ends all of the other processes inside.
#[expect(unsafe_code, reason = "rustix cannot set a signal's action")]
fn run_first_process(policy: &SandboxPolicy) -> io::Result<()> {
    let setup = set_up(policy)?;
    writeln!(io::stdout(), "{}", serde_json::to_string(&setup)?)?;
    // With this signal ignored, the kernel collects the orphans that a first process inherits.
    // SAFETY: no handler is set.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

fn set_up(policy: &SandboxPolicy) -> io::Result<SandboxSetup> {
    // Until `/proc` is replaced, it has this process's id as the outside knows it.
    let pid = fs::read_link("/proc/self")?.to_string_lossy().parse().map_err(io::Error::other)?;
    sys::unshare(UnshareFlags::NEWNS)?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)
        .context("detach mounts")?;

    // What commands need from `/dev/shm` is copied before a new `/dev` covers it.
    let needed_in_shm = copy_needed_entries("/dev/shm", policy)?;
    make_devices()?;
    let mut private: Vec<PathBuf> = vec!["/dev/pts".into(), "/proc".into()];
    if replace_shared_folder("/dev/shm", needed_in_shm, policy)? == SharedFolder::Private {
        private.push("/dev/shm".into());
    }
    let shadowed = overlay_caches(policy)?;
    let needed_in_tmp = copy_needed_entries("/tmp", policy)?;
    if replace_shared_folder("/tmp", needed_in_tmp, policy)? == SharedFolder::Private {
        private.push("/tmp".into());
    }
    private.extend_from_slice(&shadowed);

    make_proc()?;
    if !policy.has_network {
        raise_loopback().context("raise a loopback")?;
    }
    Ok(SandboxSetup { pid, private, shadowed })
}

/// Replaces `/dev` with one that has only harmless devices, because a read-only mount does not keep root from writing
/// to a disk's device. It also holds the placeholders for hidden paths.
fn make_devices() -> io::Result<()> {
    let mut devices = Vec::new();
    for path in DEVICES.map(Path::new) {
        if path.exists() {
            devices.push((path, Mount::copy_of(path)?));
        }
    }
    mounts::mount_new("tmpfs", "/dev", "mode=755")?;
    for (path, device) in devices {
        fs::File::create(path)?;
        device.attach(path)?;
    }
    for (link, target) in DEVICE_LINKS {
        symlink(target, link)?;
    }
    for folder in ["/dev/pts", "/dev/shm", "/dev/.sealed"] {
        fs::create_dir(folder)?;
    }
    fs::DirBuilder::new().mode(0o0).create(SEALED_FOLDER)?;
    fs::DirBuilder::new().mode(0o555).create(EMPTY_FOLDER)?;
    fs::File::options().create_new(true).write(true).mode(0o0).open(SEALED_FILE)?;
    mounts::mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=666")
}

/// Mounts a `/proc` that shows only the sandbox's processes.
fn make_proc() -> io::Result<()> {
    mounts::mount_new("proc", "/proc", "")?;
    for control in KERNEL_CONTROLS.map(Path::new) {
        if control.exists() {
            let copy = Mount::copy_of(control)?;
            copy.make_read_only()?;
            copy.attach(control)?;
        }
    }
    Ok(())
}

/// Copies the mounts of those entries of `shared` that hold something which commands need, such as a workspace in
/// `/tmp`. If the policy names `shared` itself, that is among them.
fn copy_needed_entries(shared: &str, policy: &SandboxPolicy) -> io::Result<Vec<(PathBuf, Mount)>> {
    let caches = policy.caches.iter().map(|cache| &cache.path);
    let mut entries = BTreeSet::new();
    for path in policy.needed.iter().chain(&policy.writable).chain(caches) {
        let Ok(relative) = path.strip_prefix(shared) else { continue };
        let entry = Path::new(shared).join(relative.iter().next().unwrap_or_default());
        if entry.exists() {
            entries.insert(entry);
        }
    }
    let mut copies = Vec::new();
    for entry in entries {
        let copy = Mount::copy_of(&entry)?;
        copies.push((entry, copy));
    }
    Ok(copies)
}

/// What commands find at a folder that all of the host's programs share, such as `/tmp`.
#[derive(PartialEq, Eq)]
enum SharedFolder {
    /// They find a folder of the sandbox's own.
    Private,
    /// They find the host's folder, because the policy lets them write to it.
    Host,
}

/// Mounts an empty folder over a shared one, and puts the `needed` entries back in it.
fn replace_shared_folder(
    shared: &str,
    needed: Vec<(PathBuf, Mount)>,
    policy: &SandboxPolicy,
) -> io::Result<SharedFolder> {
    let shared = Path::new(shared);
    let is_writable = policy.writable.iter().any(|top| top == shared);
    mounts::mount_new("tmpfs", shared, "mode=1777")?;
    for (path, copy) in needed {
        if path == shared {
            if is_writable {
                copy.attach(&path)?;
                return Ok(SharedFolder::Host);
            }
            continue;
        }
        // A mount needs something of its own kind to be attached to.
        if copy.is_folder()? {
            fs::create_dir(&path)?;
        } else {
            fs::write(&path, "")?;
        }
        copy.attach(&path)?;
    }
    Ok(SharedFolder::Private)
}

/// Mounts an overlay in memory over each cache, so that commands can write to it without changing the real one.
/// Returns the caches that got one. The others stay read-only.
fn overlay_caches(policy: &SandboxPolicy) -> io::Result<Vec<PathBuf>> {
    fs::create_dir(LAYERS)?;
    mounts::mount_new("tmpfs", LAYERS, "")?;
    // The set is sorted, so a cache comes before any that lie inside it.
    let caches: BTreeSet<_> = policy.caches.iter().map(|cache| &cache.path).collect();
    let mut shadowed: Vec<PathBuf> = Vec::new();
    for (number, cache) in caches.into_iter().enumerate() {
        // An overlay over the workspace would swallow the work.
        let holds_writable = policy.writable.iter().any(|top| top.starts_with(cache));
        let is_covered = shadowed.iter().any(|outer| cache.starts_with(outer));
        // The kernel cannot copy up a file of a user or group that the namespace lacks.
        let is_ours = is_owned_by_us(cache);
        if holds_writable || is_covered || !is_ours {
            continue;
        }
        // The cache is named as the current folder, since the mount's options cannot spell every path.
        if env::set_current_dir(cache).is_err() {
            continue;
        }
        let upper = format!("{LAYERS}/upper{number}");
        let work = format!("{LAYERS}/work{number}");
        fs::create_dir(&upper)?;
        fs::create_dir(&work)?;
        let options = format!("lowerdir=.,upperdir={upper},workdir={work},userxattr");
        if mounts::mount_new("overlay", cache, &options).is_ok() {
            shadowed.push(cache.clone());
        }
    }
    env::set_current_dir("/")?;
    mount::unmount(LAYERS, UnmountFlags::DETACH)?;
    fs::remove_dir(LAYERS)?;
    Ok(shadowed)
}

fn is_owned_by_us(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    let user = process::geteuid().as_raw();
    let group = process::getegid().as_raw();
    metadata.uid() == user && metadata.gid() == group
}

/// Brings up the interface `lo`, which is down in a new network namespace.
#[expect(unsafe_code, reason = "rustix cannot set an interface's flags")]
fn raise_loopback() -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    // SAFETY: all zeros is a valid `ifreq`, and the call only reads it.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
