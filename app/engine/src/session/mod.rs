//! Sessions in memory, and moving them through their past.
//!
//! An [`ActiveSession`](active::ActiveSession) is made of small parts that each own one kind of state: the history,
//! the queue of prompts, the open questions and what the model has been told. The registry keeps one for each session.

pub(crate) mod active;
pub(crate) mod context;
pub(crate) mod draft;
mod history;
pub(crate) mod hooks;
mod interactions;
mod queue;
pub(crate) mod registry;
pub(crate) mod state;
pub(crate) mod stored;
pub(crate) mod terms;
pub(crate) mod timeline;
