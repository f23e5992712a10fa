//! Finds out, before a line is judged, what its text does not say: which guarded files its searches and git commands
//! would show, and whether a repository would make git run a program.
//!
//! A file is guarded if it is a secret, or a deny or ask rule covers it. The programs that are run here are known
//! to only read, and get arguments that make them list names. Nothing that they print reaches the model.

mod guarded_files;
mod inspector;
mod program;
mod repository;

pub(crate) use self::guarded_files::untracked_guarded_files;
pub(crate) use self::inspector::inspect;
