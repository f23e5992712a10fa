//! A crushrc is a config file written in Bash, with builtins such as `provider add` that change the config.
//!
//! A script can hang or replace its process, so it runs in a second copy of the binary. `parent` starts that copy,
//! `child` runs the script in it, and `protocol` is what the two send each other.

mod builtins;
mod change;
mod child;
mod expansions;
mod guards;
mod mistakes;
mod parent;
mod protocol;
mod result;
mod table;
mod words;

pub use self::child::crushrc_main;
pub(crate) use self::guards::{literal_restrictions, needs_running_for_guards};
pub(crate) use self::parent::run;
pub use self::protocol::CRUSHRC_ROLE;
pub(crate) use self::protocol::SourcingPolicy;
pub(crate) use self::result::ScriptResult;

/// Whether a script holds only comments, and so needs neither trust nor a process.
pub(crate) fn is_blank(text: &str) -> bool {
    text.lines().map(str::trim_start).all(|line| line.is_empty() || line.starts_with('#'))
}
