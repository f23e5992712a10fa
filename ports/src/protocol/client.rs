//! What sets one client of a workspace apart from the others.

use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::permission::{Mode, Rule};
use crush_domain::session::SessionId;
use crush_domain::settings::client_variables::VariableChange;
use crush_domain::turn::limits::Limits;
use serde::{Deserialize, Serialize};

use super::Event;

/// They hold for the turns that the client starts.
#[derive(Debug, Clone)]
pub struct ClientOptions {
    pub client_kind: ClientKind,
    /// Added to the workspace's.
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub overrides: Overrides,
    /// Where the client's variables differ from those that the workspace was opened with.
    pub variables: Vec<VariableChange>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    /// A mode of the client's own, which its `SetMode` then changes. `None` follows the workspace's.
    pub mode: Option<Mode>,
    pub limits: Limits,
    /// Its replacement outranks the workspace's, and its additions come last.
    pub prompt_overrides: PromptOverrides,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientKind {
    /// At our own interface.
    Person,
    /// `crush run`.
    Script,
    /// At an editor, which shows permission requests and no forms.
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
    /// All of the session that it has open, and of no other.
    OpenSession,
    /// All of one session, which it need not open.
    Session(SessionId),
    Everything,
    Nothing,
}

impl Subscription {
    pub fn covers(&self, event: &Event, open: Option<&SessionId>) -> bool {
        match (self, event) {
            (Self::Nothing, _) => false,
            (Self::Session(own), Event::Session { session, .. }) => own == session,
            (Self::OpenSession, Event::Session { session, .. }) => open == Some(session),
            _ => true,
        }
    }
}
