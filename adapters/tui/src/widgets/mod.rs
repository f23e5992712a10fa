//! Small drawing helpers that the panes, dialogs and the transcript share. They know nothing of sessions.

pub(crate) mod diff;
pub(crate) mod listing;
pub(crate) mod row;
pub(crate) mod syntax;
pub(crate) mod text;
pub(crate) mod text_field;
