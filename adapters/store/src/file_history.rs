//! How an edit adds numbered versions to a session's history of a file.

use crush_domain::session::Timestamp;
use crush_ports::store::{FileChange, FileVersion};

/// How the session's last version of a file relates to the content from which an edit started.
#[derive(Clone, Copy)]
pub(crate) enum LastVersion {
    /// The session has not edited the file before.
    Missing,
    /// The edit started from the last version.
    Current,
    /// Something else has changed the file since the last version.
    Outdated,
}

impl LastVersion {
    /// Takes the result of comparing the two contents, which is `None` if there is no last version to compare.
    pub(crate) fn from_comparison(is_equal: Option<bool>) -> Self {
        match is_equal {
            None => Self::Missing,
            Some(true) => Self::Current,
            Some(false) => Self::Outdated,
        }
    }
}

/// Returns the versions that `change` adds.
///
/// A session's history starts at version 0, which is the content before its first edit. Later numbers continue from
/// `highest`, which is the file's highest version in any session.
pub(crate) fn new_versions(change: &FileChange, at: Timestamp, highest: i64, last: LastVersion) -> Vec<FileVersion> {
    let version = |number: i64, content: &str| FileVersion {
        id: uuid::Uuid::new_v4().to_string(),
        path: change.path.to_string_lossy().into_owned(),
        content: content.to_owned(),
        version: number,
        created_at: at,
        updated_at: at,
    };
    let next = highest.saturating_add(1);
    match last {
        LastVersion::Missing => vec![version(0, &change.before), version(next, &change.after)],
        LastVersion::Current => vec![version(next, &change.after)],
        LastVersion::Outdated => vec![version(next, &change.before), version(next.saturating_add(1), &change.after)],
    }
}
