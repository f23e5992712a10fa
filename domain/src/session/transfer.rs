//! Compares two copies of a session, so that copying it to a store that already has it loses nothing.

use std::collections::HashMap;

use crate::session::Timestamp;

/// One store's copy of a session. Queued prompts are left out, because a prompt is only ever queued behind a message of
/// the same copy.
pub struct SessionVersion<'a> {
    /// The ids of its messages, and whether each has been finished.
    pub messages: HashMap<&'a str, bool>,
    pub updated_at: Timestamp,
    /// The size of its messages. Of two copies that were updated in the same second, the larger is the newer.
    pub bytes: usize,
}

/// How a copy of a session compares with the source that would replace it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SyncStatus {
    /// The copy has nothing that the source lacks.
    Behind,
    /// The copy has all that the source has, and has more or is newer.
    Ahead,
    /// Each has something that the other lacks.
    Diverged,
}

impl SessionVersion<'_> {
    /// How this copy compares with `source`, the copy that would replace it.
    pub fn against(&self, source: &SessionVersion<'_>) -> SyncStatus {
        if !source.covers(self) {
            return if self.covers(source) { SyncStatus::Ahead } else { SyncStatus::Diverged };
        }
        let is_newer = (self.updated_at, self.bytes) > (source.updated_at, source.bytes);
        if is_newer && self.covers(source) { SyncStatus::Ahead } else { SyncStatus::Behind }
    }

    /// Whether this copy has every message of `other`, and has finished each one that `other` has finished.
    fn covers(&self, other: &SessionVersion<'_>) -> bool {
        other.messages.iter().all(|(id, &is_finished_there)| {
            self.messages.get(id).is_some_and(|&is_finished_here| is_finished_here || !is_finished_there)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds a copy from message ids with spaces between them. The id of a reply that is still streaming ends in `…`.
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
