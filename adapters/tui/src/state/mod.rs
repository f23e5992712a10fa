//! What the interface knows about the workspace and its sessions. The engine's events keep it up to date, and the
//! panes and dialogs read it. Nothing here draws or starts any work.

pub(crate) mod changes;
mod others;
mod session;
mod turn;
mod workspace;

pub(crate) use self::others::SessionSummary;
pub(crate) use self::session::SessionState;
pub(crate) use self::turn::{CancelKey, Press, Turn};
pub(crate) use self::workspace::WorkspaceState;
