//! The steps between the model's answer and the end of the turn. Each may send the model back to work.
//! The end of a background job or sub-agent is reported here too, whether or not the model has answered.

use std::sync::Arc;

use crush_domain::extension::hook::{HookDecision, HookInput};
use crush_domain::failure::{Failure, Kind, Stop};
use crush_domain::session::message::{Attachment, Part, ShellCommand};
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
        let mut check = self.run_check(verify::NAME, &command).await?;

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

    /// Runs the project's check as a turn of its own. The model is not told of it.
    pub(super) async fn verify_on_request(&self, command: &str) -> Result<Outcome, Failure> {
        let check = self.run_check(&new_id(), command).await?;
        if self.state.cancel_token().is_cancelled() {
            return Ok(Outcome::Cancelled);
        }
        if check.exit_code == 0 {
            return Ok(Outcome::Done);
        }
        let failure = Failure::new(format!("the check ended with exit code {}", check.exit_code));
        Ok(Outcome::Stopped(failure.of(Kind::Stop(Stop::CheckFailed))))
    }

    async fn run_check(&self, step_name: &str, command: &str) -> Result<ShellCommand, Failure> {
        self.state.session().set_activity(Activity::Verifying { command: command.to_owned() });
        let mut context = self.command_context()?;
        // A check may format or generate files, so it gets a checkpoint too.
        let step = self.checkpointer.begin(PlannedWrite::command(step_name, command)).await;
        self.checkpointer.track_processes(step.as_ref(), &mut context);
        let check = self.jobs.check(command, &context).await;
        self.checkpointer.finish(step, None).await;
        check
    }

    /// Waits until a sub-agent in the background has ended, or there is something else to do.
    pub(super) async fn wait_for_subagents(&self) {
        self.state.session().set_activity(Activity::WaitingForSubagents);
        self.state.cancel_token().run_until_cancelled(self.state.background().wait_for_news()).await;
    }

    /// Gives the model the answers of the sub-agents that have ended in the background.
    pub(super) async fn report_subagents(&self, turn: &mut Turn) -> Result<(), Failure> {
        if self.state.is_denied() {
            turn.end(Outcome::Denied);
        } else {
            turn.reported_subagents();
        }
        self.store_subagent_reports().await
    }

    pub(super) async fn store_subagent_reports(&self) -> Result<(), Failure> {
        let reports = self.state.background().take_reports();
        if reports.is_empty() {
            return Ok(());
        }
        self.state.session().add_user_message(reports).await
    }

    /// Checks the answer against the output schema. If it does not fit, the model gets the errors and another try.
    pub(super) async fn check_answer(&self, turn: &mut Turn) -> Result<(), Failure> {
        let answer =
            self.state.session().state().history.messages().iter().rfind(|message| message.is_answer()).cloned();
        let answer = answer.as_ref().map_or("", |reply| reply.text().trim());
        let Some(errors) = self.state.client().answer_check().and_then(|check| check.errors(answer)) else {
            turn.answer_fits_schema();
            return Ok(());
        };
        match turn.reject_answer(&errors) {
            Some(prompt) => self.state.session().add_user_message(vec![Part::Text(prompt)]).await,
            None => Ok(()),
        }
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
