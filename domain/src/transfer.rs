//! Copying a session to a store that may already have it.

use std::collections::HashSet;

use crate::session::Timestamp;

/// One store's copy of a session.
pub struct Edition<'a> {
    /// The ids of its messages, queued ones included.
    pub messages: HashSet<&'a str>,
    pub updated_at: Timestamp,
    /// Of its messages. Within one second, the longer reply is the later.
    pub bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It has nothing that the source lacks.
    Behind,
    Ahead,
    /// Each has messages that the other lacks.
    Diverged,
}

impl Edition<'_> {
    pub fn against(&self, source: &Edition<'_>) -> Standing {
        match (self.messages.is_subset(&source.messages), source.messages.is_subset(&self.messages)) {
            (true, true) if (self.updated_at, self.bytes) > (source.updated_at, source.bytes) => Standing::Ahead,
            (true, _) => Standing::Behind,
            (false, true) => Standing::Ahead,
            (false, false) => Standing::Diverged,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_copy_with_nothing_of_its_own_is_behind() {
        let edition =
            |ids: &'static str, updated_at, bytes| Edition { messages: ids.split(' ').collect(), updated_at, bytes };
        let source = edition("a b", 5, 10);
        for (target, standing) in [
            (edition("a", 9, 99), Standing::Behind),
            (edition("a b", 5, 4), Standing::Behind),
            (edition("a b", 6, 10), Standing::Ahead),
            (edition("a b c", 1, 0), Standing::Ahead),
            (edition("a c", 1, 0), Standing::Diverged),
        ] {
            assert_eq!(target.against(&source), standing);
        }
    }
}
