//! Decides whether a tool call may run, must ask the user, or is denied.
//!
//! A tool describes what a call will do as an [`Access`]. [`Policy::judge`] compares that with the user's [`Rules`] and
//! [`Mode`], and returns a [`Verdict`]. Start reading in `policy.rs`; the other files match patterns and work out what
//! shell commands do.

mod access;
mod arguments;
pub mod claude_allow;
pub(crate) mod claude_names;
mod command_pattern;
mod dry_run;
mod git_config;
mod host_pattern;
pub mod launcher;
mod mode;
mod path_pattern;
pub mod plan;
mod policy;
#[cfg(test)]
mod properties;
mod read_only;
mod restriction;
mod rule;
mod rules;
pub mod sandbox;
mod search_command;
pub mod secret_places;
mod sensitive;
mod settings;
#[cfg(test)]
mod tests;
mod word;
mod wrappers;

pub use self::access::{
    Access, Call, Confinement, Expansion, Host, Mention, ResolvedPath, Role, ShellCommand, ShellLine,
};
pub use self::arguments::{changes_unnamed_files, paths_named, prints_unnamed_files};
pub use self::command_pattern::Match;
pub use self::dry_run::{DryRun, GitCommand, file_listing, search_dry_run};
pub use self::git_config::names_a_program;
pub use self::mode::Mode;
pub use self::policy::{CallContext, HookDecision, Policy, UNCHECKED, Verdict, is_guarded, is_write_guarded};
pub use self::read_only::paths_read;
pub use self::rule::Rule;
pub use self::rules::{NamedCall, Rules};
pub use self::settings::{PermissionSettings, ProtectedPaths, ReadablePaths};
pub use self::word::Word;
pub use self::wrappers::{Inner, inner_commands};

/// The start of a call's result when the user has refused it and said why. The user's words follow.
pub const REFUSED_WITH_MESSAGE: &str = "The user refused this call, and says: ";
