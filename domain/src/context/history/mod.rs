//! Turns stored history into a conversation that a given model will accept.
//!
//! This runs for every request and never changes what is stored, so no row, however it came to be
//! written, can block a session.

mod call_ids;
mod entry;
mod repair;
mod target;
#[cfg(test)]
mod tests;
mod visible;

pub use self::entry::{Call, CallResult, Content, Entry, Reply, ReplyBlock, SystemUpdate, without_tools};
pub use self::repair::repair;
pub use self::target::{Appended, Target};
pub use self::visible::{context_has_steps, has_steps, in_context, unanswered_prompts};
pub(crate) use self::visible::{current_request, takes_models_turn};
