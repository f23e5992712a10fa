//! Starts the sub-agents of one turn. Each is a turn in a session of its own, which may run in the background, and in
//! a worktree of its own.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::subagent::{self, Step, SubagentSpec};
use crush_domain::failure::Failure;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::session::{Session, SessionId, title};
use crush_domain::turn::Outcome;
use crush_domain::{text, worktree};
use crush_ports::config::SettingsStore;
use crush_ports::store::Change;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput};
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::background_subagents::MAX_RUNNING;
use super::state::{SubagentLink, TurnState};
use super::supervisor::TurnSupervisor;
use crate::new_id;
use crate::tools::registry::SubagentSpawner;

/// Opens a second workspace, in a new worktree, for one sub-agent.
#[async_trait]
pub(crate) trait Isolator: Send + Sync {
    async fn open(&self, cancel: &CancellationToken) -> Result<IsolatedWorkspace, Failure>;
}

pub(crate) struct IsolatedWorkspace {
    pub supervisor: Arc<TurnSupervisor>,
    pub settings: Arc<dyn SettingsStore>,
    /// Shuts the workspace down. It returns the worktree's top folder if that holds work, and removes it otherwise.
    pub close: BoxFuture<'static, Option<PathBuf>>,
}

#[derive(Clone)]
pub(super) struct Subagents {
    pub supervisor: Arc<TurnSupervisor>,
    pub isolator: Arc<dyn Isolator>,
    pub parent: Arc<TurnState>,
}

/// A sub-agent that is about to start.
struct Launch {
    session: SessionId,
    prompt: String,
    link: SubagentLink,
}

#[async_trait]
impl SubagentSpawner for Subagents {
    async fn run(&self, spec: SubagentSpec, prompt: String, call: &ToolContext) -> Result<ToolOutput, ToolError> {
        if spec.is_isolated && self.parent.mode().plan {
            return Err("No worktree can be made while you are planning. Leave isolation out.".into());
        }
        let reply = self.parent.session().state().history.last_reply_id().ok_or("No reply made this call.")?;
        let progress = call.progress.clone();
        let link = SubagentLink {
            spec,
            call_id: call.call.clone(),
            cancel: call.cancel.child_token(),
            show_steps: Box::new(move |steps| progress.report(steps.iter().map(|step| format!("{step}\n")).collect())),
            own_settings: None,
        };
        let launch = Launch { session: reply.session_for(&call.call), prompt, link };
        if launch.link.spec.is_background {
            return self.start_in_background(launch, call.max_output_bytes);
        }
        let (answer, steps) = self.run_to_end(launch).await?;
        Ok(ToolOutput::new(answer, json!({"steps": steps})))
    }
}

impl Subagents {
    fn start_in_background(&self, mut launch: Launch, max_answer_bytes: usize) -> Result<ToolOutput, ToolError> {
        let Some(number) = self.parent.background().add(&launch.prompt) else {
            return Err(format!("{MAX_RUNNING} agents are in the background already. Wait for one of them.").into());
        };
        let parent = self.parent.clone();
        launch.link.cancel = parent.background().cancel_token();
        launch.link.show_steps = Box::new(move |steps| parent.background().show_progress(number, steps));
        let this = self.clone();
        self.supervisor.factory().tasks.spawn(async move {
            let answer = this.run_to_end(launch).await.map_or_else(|error| error, |(answer, _)| answer);
            this.parent.background().finish(number, &text::clip_middle(&answer, max_answer_bytes));
        });
        let text = format!(
            "Background agent {number} has started. Its answer will come in a later message, so do not poll. Go on \
             with other work, or end your reply to wait for it."
        );
        Ok(ToolOutput::new(text, json!({})))
    }

    /// Returns the sub-agent's answer and its calls, or else a text that says why it has not finished.
    async fn run_to_end(&self, mut launch: Launch) -> Result<(String, Vec<Step>), String> {
        if !launch.link.spec.is_isolated {
            return self.run_in(&self.supervisor, launch).await;
        }
        let opened = self.isolator.open(&launch.link.cancel).await;
        let workspace = opened.map_err(|failure| format!("The sub-agent has no worktree: {}", failure.message))?;
        launch.link.own_settings = Some(workspace.settings);
        let mut result = self.run_in(&workspace.supervisor, launch).await;
        let (Ok((text, _)) | Err(text)) = &mut result;
        *text += &match workspace.close.await {
            Some(folder) => format!(
                "\n\nIts changes are in the worktree {}, and not in your files. The user can merge them with \
                 `crush session apply --worktree {}`.",
                folder.display(),
                worktree::name_of(&folder).unwrap_or_default()
            ),
            None => "\n\nIt changed no files, so its worktree has been removed.".to_owned(),
        };
        result
    }

    async fn run_in(&self, supervisor: &Arc<TurnSupervisor>, launch: Launch) -> Result<(String, Vec<Step>), String> {
        let (outcome, messages) = self.run_turn(supervisor, launch).await.map_err(|failure| failure.message)?;
        let answer = messages.last().filter(|last| last.role == Role::Assistant).map_or("", |last| last.text().trim());
        match outcome {
            Outcome::Done => Ok((answer.to_owned(), subagent::steps(messages.iter().map(|message| &**message)))),
            Outcome::Cancelled => Err("Cancelled by the user.".into()),
            Outcome::Denied => Err("The user refused a call of the sub-agent's.".into()),
            Outcome::Stopped(failure) | Outcome::Failed(failure) => {
                Err(format!("The sub-agent did not finish: {}\n{answer}", failure.message).trim_end().into())
            }
        }
    }

    /// Creates the sub-agent's session, and runs its turn. Returns how that ended, and the whole conversation.
    async fn run_turn(
        &self,
        supervisor: &Arc<TurnSupervisor>,
        launch: Launch,
    ) -> Result<(Outcome, Arc<Vec<Arc<Message>>>), Failure> {
        let Launch { session: id, prompt, link } = launch;
        let parent = self.parent.session();
        let model = self.supervisor.factory().model_of(&self.parent).for_subagent(&link.spec)?;
        let mut row = Session::new(id.clone(), title::provisional(&prompt), parent.now());
        row.parent = Some(parent.id().clone());
        let prompt = Message::new(MessageId(new_id()), Role::User, vec![Part::Text(prompt)], row.created_at);
        let changes = vec![Change::Message(Arc::new(prompt))];
        supervisor.factory().services.store.create(row.clone(), changes.clone()).await?;

        let session = supervisor.sessions().get_or_insert(&id).lock().await;
        session.begin(row, model);
        session.apply_stored(changes);
        let state = Arc::new(self.parent.for_subagent(Arc::clone(&session), link));
        let task = supervisor.start_subagent(&session, state.clone());
        drop(session);
        let outcome = task.await.map_err(|error| Failure::new(format!("The sub-agent crashed: {error}")))?;
        supervisor.sessions().remove(&id);
        let messages = state.session().state().history.messages().clone();
        Ok((outcome, messages))
    }
}
