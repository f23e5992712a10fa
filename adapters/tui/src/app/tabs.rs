//! Keeps the open tabs, knows which of them is on screen, and closes those that the user has no more use for.

use crush_domain::session::SessionId;
use crush_ports::agents::Target;
use crush_ports::protocol::Prompt;

use crate::effect::{Effect, Effects, RootEffect, TabId};
use crate::tab::{LinkState, Tab, TabRequest};

/// Tabs that are idle, have been looked at and hold no draft are closed beyond this many, the least recent first.
const MAX_IDLE_TABS: usize = 5;

/// The tabs, of which there is always at least one.
pub(super) struct Tabs {
    /// The tabs in the order in which they were opened.
    open: Vec<Tab>,
    /// Their ids in the order in which they were last on screen. The last one is on screen now.
    recent: Vec<TabId>,
    last_id: TabId,
}

impl Tabs {
    pub(super) fn new(first: Tab) -> Self {
        Self { recent: vec![first.id], last_id: first.id, open: vec![first] }
    }

    fn active_position(&self) -> usize {
        self.open.iter().position(|tab| Some(&tab.id) == self.recent.last()).unwrap_or(0)
    }

    pub(super) fn active(&self) -> &Tab {
        &self.open[self.active_position()]
    }

    pub(super) fn active_mut(&mut self) -> &mut Tab {
        let position = self.active_position();
        &mut self.open[position]
    }

    pub(super) fn get_mut(&mut self, id: TabId) -> Option<&mut Tab> {
        self.open.iter_mut().find(|tab| tab.id == id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Tab> {
        self.open.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Tab> {
        self.open.iter_mut()
    }

    /// Takes the oldest effect of the first tab that has one.
    pub(super) fn take_effect(&mut self) -> Option<(TabId, Effect)> {
        let tab = self.open.iter_mut().find(|tab| !tab.effects.is_empty())?;
        Some((tab.id, tab.effects.pop()?))
    }

    /// Takes the oldest request of the first tab that has one.
    pub(super) fn take_request(&mut self) -> Option<(TabId, TabRequest)> {
        let tab = self.open.iter_mut().find(|tab| !tab.requests.is_empty())?;
        Some((tab.id, tab.requests.pop_front()?))
    }

    pub(super) fn showing(&self, session: &SessionId) -> Option<TabId> {
        Some(self.iter().find(|tab| tab.session_id() == Some(session))?.id)
    }

    /// Adds a tab behind the one on screen, with that one's mode.
    pub(super) fn add(&mut self, target: Target, effects: &mut Effects) -> &mut Tab {
        self.last_id.0 += 1;
        let mut tab = self.active().another(self.last_id);
        if let Target::Session { session, .. } = &target {
            tab.open_session(session.clone());
        }
        effects.push(RootEffect::Connect { tab: tab.id, target, mode: tab.workspace.mode() });
        self.recent.insert(self.recent.len() - 1, tab.id);
        let position = self.open.len();
        self.open.push(tab);
        &mut self.open[position]
    }

    /// Brings a tab on screen, if it is still open.
    pub(super) fn activate(&mut self, id: TabId) {
        if let Some(position) = self.recent.iter().position(|recent| *recent == id) {
            self.recent.remove(position);
            self.recent.push(id);
        }
    }

    /// The tab that lies this many places after the one on screen, going round at the end.
    pub(super) fn neighbour(&self, steps: isize) -> TabId {
        let position = (self.active_position() as isize + steps).rem_euclid(self.open.len() as isize);
        self.open[position as usize].id
    }

    /// Closes a tab unless it is the last, and returns whether it did. What the user has written in it goes to the tab
    /// on screen.
    pub(super) fn close(&mut self, id: TabId, effects: &mut Effects) -> bool {
        let Some(position) = self.open.iter().position(|tab| tab.id == id) else { return false };
        if self.open.len() == 1 {
            return false;
        }
        let tab = self.open.remove(position);
        self.recent.retain(|recent| *recent != id);
        effects.push(RootEffect::Disconnect(id));
        if tab.has_unsent() {
            self.active_mut().screen.recover_draft(tab.screen.unsent());
        }
        true
    }

    /// Closes the tabs that show nothing, and the idle ones that were left longest ago.
    pub(super) fn close_unused(&mut self, effects: &mut Effects) {
        // If the new tab cannot be connected, the user needs one to go back to.
        if self.active().link == LinkState::Connecting {
            return;
        }
        let mut idle_count = 0;
        for id in self.recent.clone().into_iter().rev().skip(1) {
            let Some(tab) = self.get_mut(id) else { continue };
            if tab.link == LinkState::Connecting
                || tab.screen.is_busy()
                || tab.has_unsent()
                || tab.summary().state.is_some()
            {
                continue;
            }
            let has_session = tab.screen.session().is_some();
            idle_count += usize::from(has_session);
            if !has_session || idle_count > MAX_IDLE_TABS {
                self.close(id, effects);
            }
        }
    }

    /// Returns all that the user has written in any tab and no session has got, as one prompt.
    pub(super) fn unsent(&self) -> Prompt {
        let mut all = Prompt::default();
        for unsent in self.iter().map(|tab| tab.screen.unsent()) {
            if !all.text.is_empty() && !unsent.text.is_empty() {
                all.text += "\n\n";
            }
            all.text += &unsent.text;
            all.attachments.extend(unsent.attachments);
        }
        all
    }
}
