//! Copying a session to a store that may already have it.

use std::collections::HashMap;

use crate::session::Timestamp;

/// One store's copy of a session. Its queue does not count: a prompt is queued only behind a message of the same copy.
pub struct Edition<'a> {
    /// The ids of its messages, and whether each has been finished.
    pub messages: HashMap<&'a str, bool>,
    pub updated_at: Timestamp,
    /// Of its messages. Within one second, the longer reply is the later.
    pub bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It has no message that the source lacks.
    Behind,
    Ahead,
    /// Each has something that the other lacks.
    Diverged,
}

impl Edition<'_> {
    pub fn against(&self, source: &Edition<'_>) -> Standing {
        match (source.covers(self), self.covers(source)) {
            (true, true) if (self.updated_at, self.bytes) > (source.updated_at, source.bytes) => Standing::Ahead,
            (true, _) => Standing::Behind,
            (false, true) => Standing::Ahead,
            (false, false) => Standing::Diverged,
        }
    }

    fn covers(&self, other: &Edition<'_>) -> bool {
        other.messages.iter().all(|(id, is_finished)| self.messages.get(id).is_some_and(|ours| ours >= is_finished))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A reply that is still streaming ends in `…`.
    fn edition(ids: &str, updated_at: Timestamp, bytes: usize) -> Edition<'_> {
        let messages = ids.split(' ').map(|id| (id.trim_end_matches('…'), !id.ends_with('…'))).collect();
        Edition { messages, updated_at, bytes }
    }

    #[test]
    fn only_a_copy_with_nothing_of_its_own_is_behind() {
        let source = edition("a b", 5, 10);
        for (target, standing) in [
            (edition("a", 9, 99), Standing::Behind),
            (edition("a b", 5, 4), Standing::Behind),
            (edition("a b…", 9, 99), Standing::Behind),
            (edition("a b", 6, 10), Standing::Ahead),
            (edition("a b c", 1, 0), Standing::Ahead),
            (edition("a c", 1, 0), Standing::Diverged),
            (edition("a b… c", 9, 99), Standing::Diverged),
        ] {
            assert_eq!(target.against(&source), standing);
        }
    }
}
