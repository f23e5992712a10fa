//! The effects that concern the interface as a whole and use no tab's connection, and their results.

use crush_domain::agents::Agent;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::agents::{RaceView, Target};
use crush_ports::protocol::Prompt;

/// Names one of the sessions that are open in the interface, even before that session exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TabId(pub usize);

impl TabId {
    /// The tab that gets the connection with which the interface is started.
    pub(crate) const FIRST: Self = Self(0);
}

pub(crate) enum RootEffect {
    RecoverDraft,
    SaveDraft(Prompt),
    /// Shows a notification through the system. If that fails, `fallback` is written to the terminal.
    Notify {
        title: String,
        body: String,
        fallback: String,
    },
    /// Gives a tab a new connection. The tab's effects wait until that is made.
    Connect {
        tab: TabId,
        target: Target,
        mode: Mode,
    },
    Disconnect(TabId),
    ListAgents,
    /// Lets the turns in this process, and those of these tabs in other processes, go on without the interface.
    SendToBackground(Vec<(TabId, SessionId)>),
    StartRace {
        models: Vec<String>,
        prompt: Prompt,
        mode: Mode,
    },
    StopRace,
    ApplyRaceEntry {
        entry: usize,
        session: SessionId,
    },
}

/// What came of a [`RootEffect`], or of a timer of the interface as a whole.
pub(crate) enum RootResult {
    DraftRecovered(Option<Prompt>),
    DraftSaveDue,
    DraftSaved {
        draft: Prompt,
        result: Result<(), Failure>,
    },
    NotificationFailed {
        fallback: String,
    },
    /// The terminal has had its time to report its background colour.
    BackgroundQueryTimedOut,
    Highlighted,
    /// On success it says whether the tab's workspace is in this process.
    Connected {
        tab: TabId,
        result: Result<bool, Failure>,
    },
    Agents(Vec<Agent>),
    AgentsPollDue,
    SentToBackground,
    RaceRefused {
        prompt: Prompt,
        failure: Failure,
    },
    RaceChanged(RaceView),
    RaceEntryApplied(usize),
}
