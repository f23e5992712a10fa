//! Who may do what: rules, and the verdict on a tool call.

mod access;
mod command_pattern;
mod host_pattern;
mod path_pattern;
mod policy;
#[cfg(test)]
mod properties;
mod read_only;
mod rule;
mod sensitive;
mod wrappers;

pub use self::access::{Access, Confinement, Host, Place, ShellCommand, ShellLine, Word};
pub use self::policy::{Call, Mode, Policy, Verdict};
pub use self::read_only::paths_read;
pub use self::rule::{Rule, Rules};
pub use self::sensitive::is_env_file;
pub use self::wrappers::{Inner, inner_commands};
