//! The steps between the model's answer and the end of the turn. Each may send the model back to work.
//! The end of a background job is reported here too, whether or not the model has answered.

use std::sync::Arc;

use crush_domain::extension::hook::{HookDecision, HookInput};
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, Part};
use crush_domain::turn::ended_job::{self, EndedJob};
use crush_domain::turn::{Outcome, Turn, verify};
use crush_ports::config::CredentialStore;
use crush_ports::jobs::Jobs;
use crush_ports::protocol::Activity;
use crush_ports::tool::ToolContext;

use super::checkpoints::{Checkpointer, PlannedWrite};
use super::hooks::TurnHooks;
use super::model::TurnModel;
use super::state::TurnState;
use crate::new_id;

pub(super) struct Completion {
    pub state: Arc<TurnState>,
    pub model: TurnModel,
    pub hooks: TurnHooks,
    pub checkpointer: Checkpointer,
    pub jobs: Arc<dyn Jobs>,
    pub credentials: Arc<dyn CredentialStore>,
}

impl Completion {
    /// Whether the client would exit while a command that was moved to the background for being slow still runs.
    pub(super) fn must_wait_for_commands(&self) -> bool {
        self.state.client().behavior().exits_after_turn && self.jobs.has_slow_commands(self.state.session().id())
    }

    /// Whether the project has a check, and files may have changed since it last passed.
    pub(super) fn must_verify(&self) -> bool {
        self.state.has_unverified_changes() && self.state.settings().verify_command.is_some()
    }

    /// Waits for the slow commands, and tells the model how they ended.
    pub(super) async fn wait_for_commands(&self, turn: &mut Turn) -> Result<(), Failure> {
        let minutes = ended_job::WAIT_LIMIT.as_secs() / 60;
        let notice = format!("A command is still in the background. Waiting up to {minutes} minutes for it.");
        self.state.visible_session().notice(notice);
        let context = self.command_context()?;
        let step = self.checkpointer.begin(PlannedWrite::command(&new_id(), "background commands")).await;
        let ended = self.jobs.finish_slow_commands(ended_job::WAIT_LIMIT, &context).await;
        self.checkpointer.finish(step, None).await;
        if ended.is_empty() {
            return Ok(());
        }
        let mut reports = self.reports_of(ended);
        reports.push(Part::Attachment(ended_job::request_to_go_on()));
        self.state.mark_files_changed();
        turn.retry_request();
        self.state.session().add_user_message(reports).await
    }

    pub(super) fn has_ended_jobs(&self) -> bool {
        self.jobs.has_ended_jobs(self.state.session().id())
    }

    /// Tells the model of the jobs that have ended since its last step.
    pub(super) async fn report_ended_jobs(&self) -> Result<(), Failure> {
        let ended = self.jobs.take_ended_jobs(&self.command_context()?);
        if ended.is_empty() {
            return Ok(());
        }
        // A slow command went on working after its call, where no checkpoint saw what it changed.
        if ended.iter().any(|job| job.was_slow) {
            self.state.mark_files_changed();
        }
        self.state.session().add_user_message(self.reports_of(ended)).await
    }

    fn reports_of(&self, ended: Vec<EndedJob>) -> Vec<Part> {
        let masker = self.state.masker(&*self.credentials);
        let mut reports = Vec::new();
        for mut job in ended {
            masker.mask_in_place(&mut job.command);
            masker.mask_in_place(&mut job.output);
            reports.push(Part::Attachment(job.report()));
        }
        reports
    }

    /// A context for commands whose output goes to the model.
    fn command_context(&self) -> Result<ToolContext, Failure> {
        let mut context = self.state.command_context();
        context.max_output_bytes = self.model.window()?.result_bytes_among(1);
        context.masker = Arc::new(self.state.masker(&*self.credentials));
        Ok(context)
    }

    /// Runs the project's check. If it fails, the model gets its output and another try.
    pub(super) async fn verify(&self, turn: &mut Turn) -> Result<(), Failure> {
        let Some(command) = self.state.settings().verify_command.clone() else { return Ok(()) };
        self.state.session().set_activity(Activity::Verifying { command: command.clone() });
        let mut context = self.command_context()?;
        // A check may format or generate files, so it gets a checkpoint too.
        let step = self.checkpointer.begin(PlannedWrite::command(verify::NAME, &command)).await;
        self.checkpointer.track_processes(step.as_ref(), &mut context);
        let check = self.jobs.check(&command, &context).await;
        self.checkpointer.finish(step, None).await;
        let mut check = check?;

        if self.state.cancel_token().is_cancelled() {
            turn.end(Outcome::Cancelled);
            return Ok(());
        }
        if check.exit_code == 0 {
            self.state.mark_verified();
            return Ok(());
        }
        self.state.masker(&*self.credentials).mask_in_place(&mut check.output);
        turn.record_failed_check(&check);
        if turn.has_ended() {
            return Ok(());
        }
        self.state.session().add_user_message(vec![Part::Attachment(verify::failure_notice(&check))]).await
    }

    /// Shows the answer to the `Stop` or `SubagentStop` hooks. If one objects, the model gets its reason and another
    /// try.
    pub(super) async fn run_stop_hooks(&self, turn: &mut Turn) -> Result<(), Failure> {
        let last_message = self.state.session().state().history.messages().last().cloned();
        let answer = last_message.as_ref().map_or("", |message| message.text());
        let was_continued = turn.was_sent_back();
        let input = match self.state.subagent() {
            Some(_) => HookInput::SubagentStop { answer, was_continued },
            None => HookInput::Stop { answer, was_continued },
        };
        let hooks = self.hooks.run(input).await.combined;
        if hooks.halt || hooks.decision != HookDecision::Deny {
            turn.accept_answer();
            return Ok(());
        }
        turn.send_back(&hooks.reason);
        if turn.has_ended() {
            return Ok(());
        }
        let feedback = Attachment::from_hook(input.event(), &hooks.reason).map(Part::Attachment);
        self.state.session().add_user_message(Vec::from_iter(feedback)).await
    }
}
