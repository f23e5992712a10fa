//! What the id of a passage encodes, so that a search can group and sort matches without reading their rows.
//!
//! The high bits are the id of the passage's session. The low bits count its passages, and the title comes first. The
//! count is even for what a person or a model said, and odd for a tool's call or output.

use std::ops::RangeInclusive;

use crush_domain::recall::Kind;

const COUNT_BITS: u32 = 24;

/// Returns the id of a session's title, which is the lowest id of its passages.
pub(super) fn title(session: i64) -> i64 {
    session << COUNT_BITS
}

/// Returns the highest id that a passage of this session may have.
pub(super) fn last(session: i64) -> i64 {
    title(session + 1) - 1
}

/// Returns all the ids that a session's passages may have.
pub(super) fn range(session: i64) -> RangeInclusive<i64> {
    title(session)..=last(session)
}

pub(super) fn session_of(passage: i64) -> i64 {
    passage >> COUNT_BITS
}

/// Tells whether a person or a model said the passage, as opposed to it being a tool's call or output.
pub(super) fn is_conversation(passage: i64) -> bool {
    passage % 2 == 0
}

/// Returns the lowest id after `previous` that a passage of this kind may have.
pub(super) fn next(previous: i64, kind: Kind) -> i64 {
    let id = previous + 1;
    if is_conversation(id) == matches!(kind, Kind::Prompt | Kind::Answer) { id } else { id + 1 }
}
