//! The options that set one client of a workspace apart from the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crush_domain::agents::OutputFormat;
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
    /// The compiled form of [`Overrides::output_schema`].
    pub answer_check: Option<Arc<dyn AnswerCheck>>,
    /// The total against which the limit on cost is checked, if several clients have one limit together.
    pub shared_cost: Option<Arc<SharedCost>>,
}

/// Checks the model's final answer against a JSON Schema.
pub trait AnswerCheck: std::fmt::Debug + Send + Sync {
    /// Describes what is wrong with the answer, or returns `None` if it fits.
    fn errors(&self, answer: &str) -> Option<String>;
}

/// What several clients have spent together.
#[derive(Debug, Default)]
pub struct SharedCost {
    nanodollars: AtomicU64,
}

impl SharedCost {
    pub fn add(&self, dollars: f64) {
        self.nanodollars.fetch_add((dollars * 1e9).ceil() as u64, Ordering::Relaxed);
    }

    pub fn dollars(&self) -> f64 {
        self.nanodollars.load(Ordering::Relaxed) as f64 / 1e9
    }
}

/// The settings that a client uses in place of the workspace's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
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
    /// The JSON Schema that the answers of the client's turns must fit.
    pub output_schema: Option<serde_json::Value>,
    /// The format in which the answer is to be printed later, if the client's turns start in the background.
    pub background: Option<OutputFormat>,
    /// Whether the client's first session takes the place of one in which the user has worked.
    pub replaces_a_session: bool,
}

impl From<ClientKind> for ClientOptions {
    fn from(client_kind: ClientKind) -> Self {
        Self {
            client_kind,
            allow: Vec::new(),
            deny: Vec::new(),
            overrides: Overrides::default(),
            variables: Vec::new(),
            answer_check: None,
            shared_cost: None,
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
    /// An entry of a race that a person watches, and whose permission requests they answer.
    RaceEntry,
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
