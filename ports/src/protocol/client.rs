//! The options that set one client of a workspace apart from the others.

use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::permission::{Mode, Rule};
use crush_domain::session::SessionId;
use crush_domain::settings::client_variables::VariableChange;
use crush_domain::turn::limits::Limits;
use serde::{Deserialize, Serialize};

use super::Event;

/// A client's own options. They apply to the turns that the client starts.
#[derive(Debug, Clone)]
pub struct ClientOptions {
    pub client_kind: ClientKind,
    /// Allow rules that are added to the workspace's.
    pub allow: Vec<Rule>,
    /// Deny rules that are added to the workspace's.
    pub deny: Vec<Rule>,
    pub overrides: Overrides,
    /// Where the client's variables differ from those that the workspace was opened with.
    pub variables: Vec<VariableChange>,
}

/// The settings that a client uses in place of the workspace's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    /// The client's own permission mode, which its [`SetMode`](super::Command::SetMode) then changes. With `None`, the
    /// client follows the workspace's mode.
    pub mode: Option<Mode>,
    pub limits: Limits,
    /// The client's changes to the system prompt. Its replacement outranks the workspace's, and its additions come
    /// last.
    pub prompt_overrides: PromptOverrides,
    /// The level of reasoning for the main agent of the client's turns.
    pub reasoning_effort: Option<String>,
}

impl From<ClientKind> for ClientOptions {
    fn from(client_kind: ClientKind) -> Self {
        Self {
            client_kind,
            allow: Vec::new(),
            deny: Vec::new(),
            overrides: Overrides::default(),
            variables: Vec::new(),
        }
    }
}

/// Which kind of front end a client is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientKind {
    /// A person at the terminal interface.
    Person,
    /// A script that uses `crush run`.
    Script,
    /// An editor, which shows permission requests but cannot show forms with questions.
    Editor,
    /// A client of the HTTP API. Its turns use the workspace's model, whichever the session had.
    Program { has_a_user: bool },
}

impl ClientKind {
    /// Whether somebody is there to fill in a form.
    pub fn is_attended(self) -> bool {
        matches!(self, Self::Person | Self::Program { has_a_user: true })
    }
}

/// Which events a client gets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subscription {
    /// The client gets the events of the session that it has open, and of no other session.
    OpenSession,
    /// The client gets the events of this session, which it need not open.
    Session(SessionId),
    /// The client gets the events of every session.
    Everything,
    /// The client gets no events, not even those of the workspace.
    Nothing,
}

impl Subscription {
    /// Whether a client that has the session `open` gets this event.
    pub fn covers(&self, event: &Event, open: Option<&SessionId>) -> bool {
        match (self, event) {
            (Self::Nothing, _) => false,
            (Self::Session(own), Event::Session { session, .. }) => own == session,
            (Self::OpenSession, Event::Session { session, .. }) => open == Some(session),
            _ => true,
        }
    }
}
