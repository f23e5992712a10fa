//! Joins what is known of sessions from three sources: the open tabs, the race, and the records of all processes.

use std::time::Duration;

use crush_domain::agents::{Agent, AgentState};
use crush_ports::agents::{RaceEntry, RaceView};

use super::tabs::Tabs;
use crate::effect::{Effect, Effects, RootEffect, RootResult};
use crate::state::SessionSummary;
use crate::tab::Tab;

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// The sessions that are not on screen and that this interface answers for: those of its other tabs, and the entries
/// of its race that are still working.
pub(super) fn others(tabs: &Tabs, race: Option<&RaceView>) -> Vec<SessionSummary> {
    let active = tabs.active().id;
    let mut others: Vec<_> = tabs.iter().filter(|tab| tab.id != active).map(Tab::summary).collect();
    others.extend(racing_without_tab(tabs, race));
    others
}

/// The entries of the race that are still working, and that no tab shows.
pub(super) fn racing_without_tab(tabs: &Tabs, race: Option<&RaceView>) -> Vec<SessionSummary> {
    let has_tab = |entry: &RaceEntry| entry.session.as_ref().is_some_and(|session| tabs.showing(session).is_some());
    let entries = race.into_iter().flat_map(|race| &race.entries);
    entries.filter(|entry| !entry.has_finished && !has_tab(entry)).map(summary_of_entry).collect()
}

fn summary_of_entry(entry: &RaceEntry) -> SessionSummary {
    SessionSummary {
        session: entry.session.clone(),
        title: format!("Race: {}", entry.model),
        folder: entry.folder.clone().unwrap_or_default(),
        state: Some(if entry.permission.is_some() { AgentState::Waiting } else { AgentState::Working }),
        activity: entry.permission.as_ref().map_or_else(|| entry.activity.clone(), |request| request.describe()),
        change: entry.size,
        cost: entry.spent.cost,
    }
}

/// The records of all processes. They are read again and again for as long as the agents screen is open.
#[derive(Default)]
pub(super) struct AgentRecords {
    agents: Vec<Agent>,
    /// Whether a read, or the pause after one, is under way.
    is_polling: bool,
}

impl AgentRecords {
    pub(super) fn start_polling(&mut self, effects: &mut Effects) {
        if !self.is_polling {
            self.is_polling = true;
            effects.push(RootEffect::ListAgents);
        }
    }

    pub(super) fn listed(&mut self, agents: Vec<Agent>, effects: &mut Effects) {
        self.agents = agents;
        effects.push(Effect::after(POLL_INTERVAL, RootResult::AgentsPollDue));
    }

    pub(super) fn poll_due(&mut self, is_shown: bool, effects: &mut Effects) {
        self.is_polling = false;
        if is_shown {
            self.start_polling(effects);
        } else {
            self.agents.clear();
        }
    }

    /// The rows of the agents screen. A tab knows its session's state sooner than its record does.
    pub(super) fn rows(&self, tabs: &Tabs, race: Option<&RaceView>) -> Vec<SessionSummary> {
        let mut rows: Vec<_> = tabs.iter().map(Tab::summary).chain(racing_without_tab(tabs, race)).collect();
        rows.retain(|row| row.session.is_some());
        for agent in &self.agents {
            match rows.iter_mut().find(|row| row.session.as_ref() == Some(&agent.session)) {
                Some(row) if row.has_turn() => row.change = agent.change,
                Some(_) => {}
                None => rows.push(summary_of_agent(agent)),
            }
        }
        rows.sort_by_key(|row| (row.state.is_none(), row.state));
        rows
    }
}

fn summary_of_agent(agent: &Agent) -> SessionSummary {
    SessionSummary {
        session: Some(agent.session.clone()),
        title: agent.title.clone(),
        folder: agent.cwd.clone(),
        state: Some(agent.state()),
        activity: agent.activity.clone(),
        change: agent.change,
        cost: agent.cost,
    }
}
