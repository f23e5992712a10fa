//! Confines commands, so that they can write only where the policy allows and cannot read secrets.
//!
//! Each system has its own `SandboxBackend` with the same methods: namespaces on Linux, and Seatbelt on macOS.
//! Elsewhere the Seatbelt backend is compiled too, and reports that there is no sandbox.

mod cache;
mod confine;
#[cfg(target_os = "linux")]
mod linux;
mod missing_paths;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

pub(crate) use self::cache::SandboxCache;
pub(crate) use self::confine::Sandbox;
#[cfg(target_os = "linux")]
use self::linux::SandboxBackend;
#[cfg(target_os = "linux")]
pub use self::linux::{SANDBOX_ROLE, sandbox_main};
pub(crate) use self::missing_paths::MissingPaths;
#[cfg(not(target_os = "linux"))]
use self::seatbelt::SandboxBackend;
