//! The tools that change files (`write`, `edit`, `multiedit` and `apply_patch`), and the steps that they share.

mod diff;
mod edit;
mod file;
mod knowledge;
mod multiedit;
mod patch;
mod replacement;
mod write;
mod writer;

pub(crate) use self::edit::Edit;
pub(crate) use self::file::{ChangeRecord, Draft, check_writable, save};
pub(crate) use self::multiedit::MultiEdit;
pub(crate) use self::patch::ApplyPatch;
pub(crate) use self::write::Write;
