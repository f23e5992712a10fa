//! A session that an editor has open.
//!
//! A [`Session`] forwards the engine's events to the editor, and a [`PromptTurn`] answers one `session/prompt`. The
//! other modules are the components that they are made of.

mod content;
mod editor;
mod open;
mod options;
mod permission;
mod prompt_slot;
mod tool_calls;
mod turn;
mod updates;

pub(crate) use self::open::Session;
pub(crate) use self::turn::PromptTurn;
