//! One project's SQLite database, which holds file contents, the last scanned state of the workspace, and the steps.
//!
//! Each table has a type of its own that borrows the connection, so one transaction can span several tables.

mod blobs;
mod changes;
mod connection;
mod copier;
mod files;
mod folders;
mod heads;
mod merges;
mod prune;
mod rows;
mod shared;
mod steps;
mod upgrade;

pub(crate) use self::connection::Database;
pub(crate) use self::copier::Copier;
pub(crate) use self::files::{has_session, is_expired, other_database_files, remove_expired_databases};
pub(crate) use self::folders::{FolderUpdate, StoredFolder};
pub(crate) use self::shared::SharedDatabase;
pub(crate) use self::steps::{OpenStepRow, StepStart};
