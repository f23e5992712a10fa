//! What fills the window under the dialogs. A [`ChatScreen`] shows one session, and the other modules here are its
//! components.

mod attachment_loader;
mod chat;
mod chat_view;
mod context;
mod conversation;
mod draft;
mod entry_box;
mod form_pane;
mod key_scopes;
mod layout;
mod outbox;
mod panes;
mod plan;
mod session_actions;

pub(crate) use self::chat::{ChatScreen, STILL_WORKING, ScreenAction};
pub(crate) use self::context::Context;
pub(crate) use self::session_actions::APPLIED;
