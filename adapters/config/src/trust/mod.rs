//! Decides which of a project's files may take effect.
//!
//! A cloned project could run code or send the user's data elsewhere, so such files are left out until the user
//! trusts them. Trust is for a file's content: the [`ProjectRecord`] holds the hash of each trusted file, and the
//! [`TrustFilter`] compares the files with it while they are loaded.

pub(crate) mod data_links;
mod filter;
pub(crate) mod fingerprint;
pub(crate) mod keys;
pub(crate) mod plugins;
pub(crate) mod record;
pub(crate) mod scripts;

pub(crate) use self::filter::{FileKind, TrustFilter};
pub(crate) use self::record::ProjectRecord;
