//! The events through which the engine tells a front end what has happened.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::extension::subagent;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Delta, Message, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_domain::turn::Outcome;
use crush_domain::turn::limits::Spent;
use serde::{Deserialize, Serialize};

use super::{
    ModelView, PermissionRequest, Prompt, QuestionRequest, QueuedPrompt, RequestId, SessionView, SubagentView,
    WorkspaceView,
};
use crate::login::SignInPrompt;

/// Something that has happened in a workspace. A client gets the events that its [`Subscription`](super::Subscription)
/// covers. None is dropped, but deltas may be merged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The state of the workspace. It is sent on connecting, and again whenever it changes.
    Workspace(WorkspaceView),
    /// The end of a long session that a person is opening, to show until all of it has been read.
    SessionTail { session: Session, messages: Vec<Arc<Message>> },
    /// A snapshot of the session that this client has opened. Later events build on it.
    SessionOpened(Box<SessionView>),
    /// The progress of a sign-in that the user asked for, or that a turn needs.
    SignIn { account: Account, step: SignInStep },
    /// Something has happened in one session.
    Session { session: SessionId, event: SessionEvent },
    /// The answer that this client last got to [`Query::Sessions`](super::Query::Sessions) is out of date.
    /// It comes once for each answer, so a client that shows no list pays nothing for other sessions.
    SessionsChanged,
    /// The connection to a workspace in another process has broken. Commands fail until it is restored.
    Disconnected(Failure),
    /// The connection works again. A snapshot of the workspace follows, and one of the open session.
    Reconnected,
}

impl Event {
    /// Whether the event makes a list of sessions out of date.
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

/// Something that the user can sign in to.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Account {
    /// The account with the model provider that has this id.
    Provider(String),
    /// The account with the MCP server of this name. If the server needs no sign-in, signing in only reconnects it.
    Mcp(String),
}

impl Account {
    /// The provider's id or the server's name.
    pub fn name(&self) -> &str {
        let (Self::Provider(name) | Self::Mcp(name)) = self;
        name
    }
}

/// How far a sign-in has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignInStep {
    /// The sign-in has begun, and there is nothing to show yet.
    Started,
    /// The user must now open a page, and perhaps enter a code.
    Invited(SignInPrompt),
    /// The user is signed in.
    Done,
    /// The sign-in was stopped before it was complete.
    Cancelled,
    /// The sign-in failed for this reason.
    Failed(Failure),
}

/// Something that has happened in one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum SessionEvent {
    /// The session was created.
    Created(Session),
    /// The session's title, tokens, cost or to-dos changed.
    Updated(Session),
    /// The provider did not count the tokens of the latest update, so they are a guess.
    TokensEstimated,
    /// The session was deleted.
    Deleted,
    /// The session now uses this model.
    ModelChanged(ModelView),
    /// How many clients have the session open now.
    Viewers(usize),
    /// A turn has begun.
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
    /// These messages have left the conversation.
    Removed(Vec<Arc<Message>>),
    /// The next piece of a reply, which the client adds with [`Message::append`].
    Delta { message: MessageId, delta: Delta },
    /// The turn has moved on to this activity.
    Activity(Activity),
    /// A call waits for permission, which [`Command::Decide`](super::Command::Decide) gives or refuses.
    PermissionAsked(PermissionRequest),
    /// The request was answered, here or elsewhere, or its turn ended.
    PermissionClosed { request: RequestId, is_granted: bool },
    /// A call waits for answers, which [`Command::Respond`](super::Command::Respond) gives.
    QuestionAsked(QuestionRequest),
    /// The questions were answered, here or elsewhere, or their turn ended.
    QuestionClosed(RequestId),
    /// The end of what a running command has printed. It replaces the last one for that call, and the
    /// call's result replaces it in turn. `call` is empty for the user's own command.
    Output { call: String, tail: String },
    /// The prompts that wait for the next step.
    Queue(Vec<QueuedPrompt>),
    /// The sub-agents that are now at work in the background.
    Subagents(Vec<SubagentView>),
    /// Something that the user should know, and that does not end the turn.
    Notice(String),
    /// The turn has ended. This comes exactly once for each `TurnStarted`. `unsent` returns this client's prompts that
    /// were still queued. The prompts of a client that does not have the session open stay queued.
    TurnEnded { outcome: Outcome, unsent: Vec<Prompt> },
}

/// What a turn is doing now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    /// The turn is waiting for the model's reply, or receiving it.
    AskingModel,
    /// The model is writing a call to this tool.
    WritingCall { tool: String },
    /// These calls are permitted and under way. Each ends with a message that holds its result.
    RunningTools { calls: Vec<String> },
    /// The conversation is being summarised.
    Summarizing,
    /// The user's own command is running.
    RunningShell { command: String },
    /// The project's verify command is running.
    Verifying { command: String },
    /// The model has answered, and waits for its sub-agents in the background.
    WaitingForSubagents,
    /// A request failed for `reason`, and is sent again after `wait_ms` milliseconds.
    Retrying { retry: u32, max_retries: u32, wait_ms: u64, reason: String },
}

impl Activity {
    /// Says what the turn is doing, for somebody who cannot see its transcript. `reply` is the model's latest.
    pub fn describe(&self, reply: Option<&Message>) -> String {
        match self {
            Self::AskingModel => "asking the model".to_owned(),
            Self::WritingCall { tool } => format!("preparing {tool}"),
            Self::RunningTools { calls } => {
                let call = reply.and_then(|reply| reply.tool_calls().find(|call| calls.contains(&call.id)));
                match call {
                    Some(call) => format!("{} {}", call.name, subagent::subject(call)),
                    None => "running a tool".to_owned(),
                }
            }
            Self::Summarizing => "summarising the conversation".to_owned(),
            Self::RunningShell { command } => format!("running {command}"),
            Self::Verifying { command } => format!("checking with {command}"),
            Self::WaitingForSubagents => "waiting for its sub-agents".to_owned(),
            Self::Retrying { reason, .. } => format!("retrying: {reason}"),
        }
    }
}
