//! The tools that search the workspace (`ls`, `glob` and `grep`), and the walk that they share.

mod glob;
mod grep;
mod listing;
mod ls;
mod patterns;
mod scan;
mod walk;
mod words;

pub(crate) use self::glob::Glob;
pub(crate) use self::grep::Grep;
pub(crate) use self::ls::Ls;
pub(crate) use self::walk::walker;
pub(crate) use self::words::find_whole_word;
