//! What a front end is told unasked.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::{Delta, Message, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_domain::turn::Outcome;
use crush_domain::turn::limits::Spent;
use serde::{Deserialize, Serialize};

use super::{
    ModelView, PermissionRequest, Prompt, QuestionRequest, QueuedPrompt, RequestId, SessionView, WorkspaceView,
};
use crate::login::SignInPrompt;

/// A client gets those that its [`Subscription`](super::Hearing) covers. None is dropped, but deltas may be merged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Sent on connecting, and again whenever it changes.
    Workspace(WorkspaceView),
    /// The end of a long session that a person is opening, to show until all of it has been read.
    SessionTail {
        session: Session,
        messages: Vec<Arc<Message>>,
    },
    SessionOpened(Box<SessionView>),
    /// The user asked for it, or a turn needs it.
    SignIn {
        account: Account,
        step: SignInStep,
    },
    Session {
        session: SessionId,
        event: SessionEvent,
    },
    /// The answer that this client last got to [`Query::Sessions`](super::Query::Sessions) is out of date.
    /// It comes once for each answer, so a client that shows no list pays nothing for other sessions.
    SessionsChanged,
    /// The way to a workspace in another process has broken. Commands fail until it is mended.
    Disconnected(Failure),
    /// A snapshot of the workspace follows, and one of the open session.
    Reconnected,
}

impl Event {
    pub fn changes_the_list(&self) -> bool {
        use SessionEvent::{Created, Deleted, TurnEnded, TurnStarted, Updated, Viewers};
        matches!(
            self,
            Self::Session {
                event: Created(_) | Updated(_) | Deleted | TurnStarted | TurnEnded { .. } | Viewers(_),
                ..
            }
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Account {
    Provider(String),
    /// Signing in to one that needs none connects it anew.
    Mcp(String),
}

impl Account {
    pub fn name(&self) -> &str {
        let (Self::Provider(name) | Self::Mcp(name)) = self;
        name
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignInStep {
    Started,
    Invited(SignInPrompt),
    Done,
    Cancelled,
    Failed(Failure),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum SessionEvent {
    Created(Session),
    /// Its title, tokens, cost or to-dos changed.
    Updated(Session),
    /// The provider did not count the tokens of the latest update, so they are a guess.
    TokensEstimated,
    Deleted,
    ModelChanged(ModelView),
    /// How many clients have the session open now.
    Viewers(usize),
    TurnStarted,
    /// The turn that has just started is the one given this tag.
    Tagged(String),
    /// All that a script's turns have spent so far.
    Spent(Spent),
    /// A tool has changed this file.
    Edited(PathBuf),
    /// A new message, or the whole of one already sent, which it replaces. A reply is sent empty as
    /// it starts, empty again if it is retried, and whole with a `finish` as it ends.
    Message(Arc<Message>),
    /// These have left the conversation.
    Removed(Vec<Arc<Message>>),
    /// To be added to a reply with [`Message::append`].
    Delta {
        message: MessageId,
        delta: Delta,
    },
    Activity(Activity),
    PermissionAsked(PermissionRequest),
    /// The request was answered, here or elsewhere, or its turn ended.
    PermissionClosed {
        request: RequestId,
        is_granted: bool,
    },
    QuestionAsked(QuestionRequest),
    /// As `PermissionClosed`.
    QuestionClosed(RequestId),
    /// The end of what a running command has printed. It replaces the last one for that call, and the
    /// call's result replaces it in turn. `call` is empty for the user's own command.
    Output {
        call: String,
        tail: String,
    },
    /// The prompts that wait for the next step.
    Queue(Vec<QueuedPrompt>),
    /// Something that the user should know, and that does not end the turn.
    Notice(String),
    /// Comes exactly once for each `TurnStarted`. `unsent` hands back this client's prompts that were
    /// still queued. Those of a client that does not have the session open stay queued.
    TurnEnded {
        outcome: Outcome,
        unsent: Vec<Prompt>,
    },
}

/// What a turn is doing now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    AskingModel,
    WritingCall {
        tool: String,
    },
    /// These calls are permitted and under way. Each ends with a message that holds its result.
    RunningTools {
        calls: Vec<String>,
    },
    Summarizing,
    /// The user's own command.
    RunningShell {
        command: String,
    },
    /// The project's own check.
    Verifying {
        command: String,
    },
    Retrying {
        retry: u32,
        max_retries: u32,
        wait_ms: u64,
        reason: String,
    },
}
