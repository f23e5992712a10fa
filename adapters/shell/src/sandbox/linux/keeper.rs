//! What all of a sandbox's commands share: its processes, its loopback, its devices, its `/tmp` and its caches.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use crush_domain::permission::sandbox::SandboxPolicy;
use rustix::mount::{self, MountPropagationFlags, UnmountFlags};
use rustix::process::{self, WaitOptions};
use rustix::thread::UnshareFlags;

use super::mounts::{self, EMPTY_FOLDER, Mount, SEALED_FILE, SEALED_FOLDER};
use super::{IoContext, SandboxSetup};

const DEVICES: [&str; 6] = ["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];
const LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
];
/// The machine's root could change the kernel through these, with no capability.
const KERNEL_CONTROLS: [&str; 6] =
    ["/proc/acpi", "/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];
const LAYERS: &str = "/dev/.layers";

#[expect(unsafe_code, reason = "there is no safe fork, and an exec would lose the capabilities")]
pub(super) fn main(policy: &SandboxPolicy) -> io::Result<u8> {
    // Ctrl+C at our terminal is not for it.
    let _ = process::setsid();
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let network = if policy.has_network { UnshareFlags::empty() } else { UnshareFlags::NEWNET };
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWPID | UnshareFlags::NEWIPC | network)?;
    for (file, text) in [
        ("setgroups", "deny".into()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ] {
        fs::write(Path::new("/proc/self").join(file), text).context("use a user namespace")?;
    }
    // SAFETY: this process has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()).context("fork"),
        0 => {
            writeln!(io::stdout(), "{}", serde_json::to_string(&set_up(policy)?)?)?;
            // SAFETY: no handler is set. The kernel then collects the orphans that a first process inherits.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
            io::copy(&mut io::stdin(), &mut io::sink()).map(|_| 0)
        }
        _ => Ok(process::wait(WaitOptions::empty()).map(|_| 0)?),
    }
}

#[expect(unsafe_code, reason = "unsharing is unsafe only beside other threads")]
pub(super) fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: this process has one thread, and keeps its table of files.
    unsafe { rustix::thread::unshare_unsafe(flags) }.context("make a namespace")
}

fn set_up(policy: &SandboxPolicy) -> io::Result<SandboxSetup> {
    // Until it is replaced, `/proc` has our number as the outside knows it.
    let pid = fs::read_link("/proc/self")?.to_string_lossy().parse().map_err(io::Error::other)?;
    unshare(UnshareFlags::NEWNS)?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)
        .context("detach mounts")?;

    let in_memory = needed_in("/dev/shm", policy)?;
    make_devices()?;
    let mut private: Vec<PathBuf> = vec!["/dev/pts".into(), "/proc".into()];
    private.extend(replace("/dev/shm", in_memory, policy)?);
    let shadowed = shadow_caches(policy)?;
    private.extend(replace("/tmp", needed_in("/tmp", policy)?, policy)?);
    private.extend_from_slice(&shadowed);

    mounts::make("proc", "/proc", "")?;
    for control in KERNEL_CONTROLS.map(Path::new).into_iter().filter(|control| control.exists()) {
        Mount::copy_of(control)?.read_only()?.attach(control)?;
    }
    if !policy.has_network {
        raise_loopback().context("raise a loopback")?;
    }
    Ok(SandboxSetup { pid, private, shadowed })
}

/// A read-only mount does not keep root from writing to a disk's device, so there is none.
fn make_devices() -> io::Result<()> {
    let present = DEVICES.map(Path::new).into_iter().filter(|device| device.exists());
    let devices: Vec<_> = present.map(|device| Ok((device, Mount::copy_of(device)?))).collect::<io::Result<_>>()?;
    mounts::make("tmpfs", "/dev", "mode=755")?;
    for (path, device) in devices {
        fs::File::create(path)?;
        device.attach(path)?;
    }
    LINKS.into_iter().try_for_each(|(link, target)| symlink(target, link))?;
    ["/dev/pts", "/dev/shm", "/dev/.sealed"].into_iter().try_for_each(fs::create_dir)?;
    fs::DirBuilder::new().mode(0o0).create(SEALED_FOLDER)?;
    fs::DirBuilder::new().mode(0o555).create(EMPTY_FOLDER)?;
    fs::File::options().create_new(true).write(true).mode(0o0).open(SEALED_FILE)?;
    mounts::make("devpts", "/dev/pts", "newinstance,ptmxmode=666")
}

/// The folders directly in `shared` that hold something which commands need.
fn needed_in(shared: &str, policy: &SandboxPolicy) -> io::Result<Vec<(PathBuf, Mount)>> {
    let paths = policy.needed.iter().chain(&policy.writable).chain(policy.caches.iter().map(|cache| &cache.path));
    let top = |path: &PathBuf| {
        Some(Path::new(shared).join(path.strip_prefix(shared).ok()?.iter().next().unwrap_or_default()))
    };
    let tops: BTreeSet<_> = paths.filter_map(top).filter(|top| top.exists()).collect();
    tops.into_iter().map(|top| Mount::copy_of(&top).map(|copy| (top, copy))).collect()
}

/// Puts an empty folder in the place of a shared one. Returns it, unless the real one is to be written.
fn replace(shared: &str, kept: Vec<(PathBuf, Mount)>, policy: &SandboxPolicy) -> io::Result<Option<PathBuf>> {
    let is_real = policy.writable.iter().any(|top| top == Path::new(shared));
    mounts::make("tmpfs", shared, "mode=1777")?;
    for (path, copy) in kept {
        if path == Path::new(shared) {
            if is_real {
                return copy.attach(&path).map(|()| None);
            }
            continue;
        }
        if copy.is_folder()? { fs::create_dir(&path) } else { fs::write(&path, "") }?;
        copy.attach(&path)?;
    }
    Ok(Some(shared.into()))
}

/// Lays a layer of memory over each cache. One that the kernel will not cover stays read-only.
fn shadow_caches(policy: &SandboxPolicy) -> io::Result<Vec<PathBuf>> {
    fs::create_dir(LAYERS)?;
    mounts::make("tmpfs", LAYERS, "")?;
    let mut shadowed: Vec<PathBuf> = Vec::new();
    for (number, cache) in
        policy.caches.iter().map(|cache| &cache.path).collect::<BTreeSet<_>>().into_iter().enumerate()
    {
        // A layer over the workspace would swallow the work.
        let is_unfit = policy.writable.iter().any(|top| top.starts_with(cache))
            || shadowed.iter().any(|outer| cache.starts_with(outer));
        // By way of the current folder, since the options cannot spell every path.
        // The kernel cannot copy up a file of a user or group that the namespace lacks.
        let is_ours = cache
            .metadata()
            .is_ok_and(|it| (it.uid(), it.gid()) == (process::geteuid().as_raw(), process::getegid().as_raw()));
        if is_unfit || !is_ours || std::env::set_current_dir(cache).is_err() {
            continue;
        }
        let [upper, work] = ["upper", "work"].map(|name| format!("{LAYERS}/{name}{number}"));
        fs::create_dir(&upper).and_then(|()| fs::create_dir(&work))?;
        if mounts::make("overlay", cache, &format!("lowerdir=.,upperdir={upper},workdir={work},userxattr")).is_ok() {
            shadowed.push(cache.clone());
        }
    }
    std::env::set_current_dir("/")?;
    mount::unmount(LAYERS, UnmountFlags::DETACH)?;
    fs::remove_dir(LAYERS).map(|()| shadowed)
}

#[expect(unsafe_code, reason = "rustix cannot set an interface's flags")]
fn raise_loopback() -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: all zeros is a valid `ifreq`, and the call only reads it.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
