//! Runs a task to its end. That takes more than one turn if a plan is accepted.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::Slot;
use crush_domain::session::SessionId;
use crush_ports::desktop::TextEditor;
use crush_ports::protocol::{Command, Connection, Prompt};

use crate::follower::TurnFollower;
use crate::options::{OutputFormat, RunOptions};
use crate::plan;
use crate::printer::Printer;
use crate::report::Report;
use crate::status::Status;
use crate::task::Task;

/// Drives the turns of one `crush run` over a connection.
pub struct Runner {
    connection: Arc<dyn Connection>,
    follower: TurnFollower,
    options: RunOptions,
}

impl Runner {
    pub fn new(connection: Arc<dyn Connection>, task: &Task, options: RunOptions) -> Self {
        let printer = Printer::new(&options, task.schema.is_some());
        Self { follower: TurnFollower::new(connection.clone(), printer), connection, options }
    }

    /// Handles the workspace's first events. Call this first, since their warnings may explain a later error.
    pub async fn print_startup_warnings(&mut self, report: &mut Report) -> Result<(), Failure> {
        self.follower.handle_next_events(report).await?;
        Ok(())
    }

    /// Selects the models that the options name.
    pub async fn select_models(&self) -> Result<(), Failure> {
        for (slot, name) in [(Slot::Large, &self.options.large_model), (Slot::Small, &self.options.small_model)] {
            let Some(name) = name else { continue };
            let found = self.connection.find_model(slot, name.clone()).await?;
            // A large model brings its own provider's small model, so that the prompt reaches no other provider.
            for (slot, model) in [(Slot::Small, found.small), (slot, found.model)] {
                self.connection.command(Command::SelectModel { slot, model, session: None, remember: false }).await?;
            }
        }
        Ok(())
    }

    /// Makes the run continue `session`. Without this, the first turn starts a new one.
    pub async fn open_session(&self, session: SessionId, report: &mut Report) -> Result<(), Failure> {
        report.session = Some(session.clone());
        self.connection.command(Command::OpenSession { session }).await
    }

    /// Sends `prompt` and any prompts that follow from the answer. `find_editor` is called only to review a plan.
    pub async fn run(
        &mut self,
        mut task: Task,
        mut prompt: Prompt,
        find_editor: impl Fn() -> Option<Arc<dyn TextEditor>>,
        report: &mut Report,
    ) -> Result<Status, Failure> {
        loop {
            let status = tokio::select! {
                biased;
                failure = task.piped.wait_for_late_input() => return Err(failure),
                status = self.follower.run_turn(prompt, report) => status?,
            };
            if status != Status::Done {
                return Ok(status);
            }
            if task.schema.is_some() {
                report.parse_structured_output();
                return Ok(Status::Done);
            }
            match self.review_plan(&report.answer, &find_editor).await? {
                Some(text) => prompt = Prompt::from(text.as_str()),
                None => return Ok(Status::Done),
            }
        }
    }

    /// Starts the turn, and returns its session without waiting for the answer. The connection's client must be one
    /// whose turns start in the background.
    pub async fn start_in_background(&mut self, prompt: Prompt, report: &mut Report) -> Result<SessionId, Failure> {
        self.connection.command(Command::StartTurn { session: report.session.clone(), prompt, tag: None }).await?;
        loop {
            if let Some(session) = &report.session {
                return Ok(session.clone());
            }
            self.follower.handle_next_events(report).await?;
        }
    }

    /// If the turn wrote a plan and the user accepts it, this ends plan mode and returns the prompt that executes it.
    async fn review_plan(
        &mut self,
        answer: &str,
        find_editor: impl Fn() -> Option<Arc<dyn TextEditor>>,
    ) -> Result<Option<String>, Failure> {
        let Some(mode) = self.options.plan_mode.take() else { return Ok(None) };
        if self.options.format != OutputFormat::Text {
            return Ok(None);
        }
        let Some(prompt) = plan::review(answer.to_owned(), find_editor()).await else { return Ok(None) };
        self.connection.command(Command::SetMode { mode: mode.after_planning(false) }).await?;
        Ok(Some(prompt))
    }

    /// Gives up a turn that is still running, since a shared workspace would otherwise go on with it after we exit.
    pub async fn abandon_turn(&self, report: &Report) {
        if self.follower.is_running()
            && let Some(session) = report.session.clone()
        {
            // If the workspace cannot be told, it has gone, and the turn with it.
            let _ = self.connection.command(Command::Abandon { session }).await;
        }
    }
}
