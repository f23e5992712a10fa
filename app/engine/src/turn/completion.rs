//! The steps between the model's answer and the end of the turn. Each may send the model back to work.

use std::sync::Arc;

use crush_domain::extension::hook::{HookDecision, HookEvent, HookInput};
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, Part};
use crush_domain::turn::{Outcome, Turn, slow_command, verify};
use crush_ports::config::CredentialStore;
use crush_ports::jobs::Jobs;
use crush_ports::protocol::Activity;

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
        let minutes = slow_command::WAIT_LIMIT.as_secs() / 60;
        let notice = format!("A command is still in the background. Waiting up to {minutes} minutes for it.");
        self.state.visible_session().notice(notice);
        let step = self.checkpointer.begin(PlannedWrite::command(&new_id(), "background commands")).await;
        let ended = self.jobs.finish_slow_commands(slow_command::WAIT_LIMIT, &self.state.command_context()).await;
        self.checkpointer.finish(step, None).await;
        if ended.is_empty() {
            return Ok(());
        }
        let masker = self.state.masker(&*self.credentials);
        let mut reports = Vec::new();
        for mut command in ended {
            masker.mask_in_place(&mut command.output);
            reports.push(Part::Attachment(slow_command::report(&command)));
        }
        self.state.mark_files_changed();
        turn.retry_request();
        self.state.session().add_user_message(reports).await
    }

    /// Runs the project's check. If it fails, the model gets its output and another try.
    pub(super) async fn verify(&self, turn: &mut Turn) -> Result<(), Failure> {
        let Some(command) = self.state.settings().verify_command.clone() else { return Ok(()) };
        self.state.session().set_activity(Activity::Verifying { command: command.clone() });
        let mut context = self.state.command_context();
        context.max_output_bytes = self.model.window()?.result_bytes_among(1);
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

    /// Shows the answer to the `Stop` hooks. If one objects, the model gets its reason and another try.
    pub(super) async fn run_stop_hooks(&self, turn: &mut Turn) -> Result<(), Failure> {
        let last_message = self.state.session().state().history.messages().last().cloned();
        let answer = last_message.as_ref().map_or("", |message| message.text());
        let hooks = self.hooks.run(HookInput::Stop { answer, was_continued: turn.was_sent_back() }).await.combined;
        if hooks.halt || hooks.decision != HookDecision::Deny {
            turn.accept_answer();
            return Ok(());
        }
        turn.send_back(&hooks.reason);
        if turn.has_ended() {
            return Ok(());
        }
        let feedback = Attachment::from_hook(HookEvent::Stop, &hooks.reason).map(Part::Attachment);
        self.state.session().add_user_message(Vec::from_iter(feedback)).await
    }
}
