//! Copying a session to a store that may already have it.

use std::collections::HashMap;

use crate::session::Timestamp;

/// One store's copy of a session. Its queue does not count: a prompt is queued only behind a message of the same copy.
pub struct SessionVersion<'a> {
    /// The ids of its messages, and whether each has been finished.
    pub messages: HashMap<&'a str, bool>,
    pub updated_at: Timestamp,
    /// Of its messages. Within one second, the longer reply is the later.
    pub bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SyncStatus {
    /// It has no message that the source lacks.
    Behind,
    Ahead,
    /// Each has something that the other lacks.
    Diverged,
}

impl SessionVersion<'_> {
    pub fn against(&self, source: &SessionVersion<'_>) -> SyncStatus {
        match (source.covers(self), self.covers(source)) {
            (true, true) if (self.updated_at, self.bytes) > (source.updated_at, source.bytes) => SyncStatus::Ahead,
            (true, _) => SyncStatus::Behind,
            (false, true) => SyncStatus::Ahead,
            (false, false) => SyncStatus::Diverged,
        }
    }

    fn covers(&self, other: &SessionVersion<'_>) -> bool {
        other.messages.iter().all(|(id, is_finished)| self.messages.get(id).is_some_and(|ours| ours >= is_finished))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A reply that is still streaming ends in `…`.
    fn version(ids: &str, updated_at: Timestamp, bytes: usize) -> SessionVersion<'_> {
        let messages = ids.split(' ').map(|id| (id.trim_end_matches('…'), !id.ends_with('…'))).collect();
        SessionVersion { messages, updated_at, bytes }
    }

    #[test]
    fn only_a_copy_with_nothing_of_its_own_is_behind() {
        let source = version("a b", 5, 10);
        for (target, status) in [
            (version("a", 9, 99), SyncStatus::Behind),
            (version("a b", 5, 4), SyncStatus::Behind),
            (version("a b…", 9, 99), SyncStatus::Behind),
            (version("a b", 6, 10), SyncStatus::Ahead),
            (version("a b c", 1, 0), SyncStatus::Ahead),
            (version("a c", 1, 0), SyncStatus::Diverged),
            (version("a b… c", 9, 99), SyncStatus::Diverged),
        ] {
            assert_eq!(target.against(&source), status);
        }
    }
}
