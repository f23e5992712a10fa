//! Keeps the open screens, and finds the one that an event or a result is for.

use std::iter;

use crush_domain::session::SessionId;

use super::chat::ChatScreen;

/// The screen that the user sees, and those that stay open behind it. At most one shows any given session.
#[derive(Default)]
pub(crate) struct Screens {
    active: ChatScreen,
    background: Vec<ChatScreen>,
}

impl Screens {
    pub(crate) fn active(&self) -> &ChatScreen {
        &self.active
    }

    pub(crate) fn active_mut(&mut self) -> &mut ChatScreen {
        &mut self.active
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut ChatScreen> {
        iter::once(&mut self.active).chain(&mut self.background)
    }

    pub(crate) fn showing(&mut self, session: &SessionId) -> Option<&mut ChatScreen> {
        self.iter_mut().find(|screen| screen.session_id() == Some(session))
    }

    /// Returns the screen that asked for an effect in the name of `session`. If none shows that session any more, the
    /// active screen has moved on from it, and has taken its draft and outbox along.
    pub(crate) fn requester(&mut self, session: Option<&SessionId>) -> &mut ChatScreen {
        let in_background = self.background.iter_mut().find(|screen| screen.session_id() == session);
        in_background.unwrap_or(&mut self.active)
    }

    /// Moves the active screen to the background, and shows an empty one. No key does this yet.
    #[cfg(test)]
    pub(crate) fn open_another(&mut self) {
        self.background.push(std::mem::take(&mut self.active));
    }

    /// Swaps the active screen with the first one behind it. No key does this yet.
    #[cfg(test)]
    pub(crate) fn switch(&mut self) {
        std::mem::swap(&mut self.active, &mut self.background[0]);
    }
}
