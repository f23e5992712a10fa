//! Answers one `session/prompt` request.

use std::pin::pin;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{ContentBlock, Error, StopReason};
use crush_domain::failure::{Kind, Stop};
use crush_domain::permission::plan;
use crush_domain::turn::Outcome;
use crush_ports::protocol::{Command, Prompt};

use super::content;
use super::open::Session;
use super::permission::PlanDecision;
use super::prompt_slot::SlotClaim;
use crate::rpc::errors::from_failure;

/// One prompt, from the request to its response. It runs one of the engine's turns, and a second if the first
/// proposes a plan that the user accepts.
pub(crate) struct PromptTurn {
    session: Arc<Session>,
    claim: SlotClaim,
}

impl PromptTurn {
    /// Fails if the session is already running a prompt. From now on the editor can cancel this one.
    pub(crate) fn begin(session: Arc<Session>) -> Result<Self, Error> {
        let claim = session.claim_prompt_slot()?;
        Ok(Self { session, claim })
    }

    pub(crate) async fn run(self, blocks: Vec<ContentBlock>) -> Result<StopReason, Error> {
        let cancelled = self.claim.cancelled();
        let build_prompt = content::build_prompt(self.session.connection(), blocks);
        let Some(prompt) = cancelled.run_until_cancelled(build_prompt).await else {
            return Ok(StopReason::Cancelled);
        };
        let mut outcome = self.run_engine_turn(prompt?).await?;

        if outcome == Outcome::Done && self.session.options().mode().plan {
            let Some(is_accepted) = cancelled.run_until_cancelled(self.offer_plan()).await else {
                return Ok(StopReason::Cancelled);
            };
            if is_accepted? {
                outcome = self.run_engine_turn(plan::go_ahead(None).as_str().into()).await?;
            }
        }

        // ACP requires this answer to a cancel, whatever else has happened.
        if cancelled.is_cancelled() {
            return Ok(StopReason::Cancelled);
        }
        self.report_outcome(outcome).await
    }

    /// Asks the user about the plan, and leaves plan mode if they accept it. Returns whether they did.
    async fn offer_plan(&self) -> Result<bool, Error> {
        let decision = self.session.permissions().ask_about_plan().await;
        if decision == PlanDecision::Reject {
            return Ok(false);
        }
        let options = self.session.options();
        let accepts_edits = decision == PlanDecision::AcceptWithEdits;
        options.set_mode(options.mode().after_planning(accepts_edits)).await?;
        Ok(true)
    }

    /// Starts a turn in the engine and waits for its end. If the editor cancels, the engine's turn is cancelled too.
    async fn run_engine_turn(&self, prompt: Prompt) -> Result<Outcome, Error> {
        let session = &self.session;
        let cancelled = self.claim.cancelled();
        session.ensure_stored().await?;
        let mut outcome = self.claim.expect_outcome();

        let mut start =
            pin!(session.command(Command::StartTurn { session: Some(session.id().clone()), prompt, tag: None }));
        match cancelled.run_until_cancelled(&mut start).await {
            Some(result) => result?,
            None => {
                // Starting waits for the prompt's hooks. `CancelPromptHooks` stops them, but the turn may start regardless.
                let (start_result, _) = tokio::join!(start, session.command(Command::CancelPromptHooks));
                if start_result.is_err() {
                    return Ok(Outcome::Cancelled);
                }
            }
        }

        if let Some(Ok(outcome)) = cancelled.run_until_cancelled(&mut outcome).await {
            return Ok(outcome);
        }
        session.command(Command::Cancel { session: session.id().clone() }).await?;
        self.claim.wait_for_end(outcome).await;
        Ok(Outcome::Cancelled)
    }

    /// Turns an outcome into ACP's stop reason. An early end that ACP has no reason for is explained in a notice.
    async fn report_outcome(&self, outcome: Outcome) -> Result<StopReason, Error> {
        match outcome {
            Outcome::Cancelled => Ok(StopReason::Cancelled),
            Outcome::Done | Outcome::Denied => Ok(StopReason::EndTurn),
            Outcome::Stopped(failure) if failure.kind == Kind::Stop(Stop::MaxTokens) => Ok(StopReason::MaxTokens),
            Outcome::Failed(failure) if failure.kind != Kind::Stop(Stop::ContentFilter) => Err(from_failure(failure)),
            // A filtered reply is not reported as `Refusal`, which would tell the editor that the prompt has been
            // removed from the conversation.
            Outcome::Stopped(failure) | Outcome::Failed(failure) => {
                self.session.send_notice(&failure.to_string()).await;
                Ok(StopReason::EndTurn)
            }
        }
    }
}
