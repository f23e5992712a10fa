//! The protocol through which a front end drives the engine. The front end sends commands and queries, and gets events.
//! All of them are plain data, so they can also travel over HTTP.

mod asking;
mod client;
mod command;
mod event;
mod query;
mod rewind;
mod view;

use async_trait::async_trait;
use crush_domain::failure::Failure;

pub use self::asking::{
    Decision, PermissionRequest, Preview, QuestionRequest, RequestId, TrustAnswer, TrustRequest, UntrustedFile,
};
pub use self::client::{AnswerCheck, ClientKind, ClientOptions, Overrides, SharedCost, Subscription};
pub use self::command::{Command, EnteredApiKey, Prompt};
pub use self::event::{Account, Activity, Event, SessionEvent, SignInStep};
pub use self::query::{Answer, Expansion, FoundModel, ModelList, Query, SessionChanges, SessionList};
pub use self::rewind::{ApplyView, FileDiff, FileSide, RewindView, change_size};
pub use self::view::{
    JobView, ModelView, QueuedPrompt, Reasoning, SessionView, SkillView, SubagentView, WorkspaceView,
};
pub use crate::servers::{ServerState, ServerView};

/// One front end's link to a workspace.
#[async_trait]
pub trait Connection: Send + Sync {
    /// Returns once the command is accepted and its first events are queued. It never waits for a
    /// model, a tool or unread events.
    async fn command(&self, command: Command) -> Result<(), Failure>;

    /// Answers a query. Callers usually use a typed method, such as `sessions()`, which calls this.
    async fn query(&self, query: Query) -> Result<Answer, Failure>;

    /// Waits for events, and returns all that are ready, in order. The result is empty once the workspace has closed.
    /// The very first event is [`Event::Workspace`]. Dropping the future loses no event.
    async fn events(&self) -> Vec<Event>;
}
