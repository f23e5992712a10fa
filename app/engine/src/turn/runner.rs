//! The loop of a turn. The domain's [`Turn`] picks each step, and the runner hands it to the component that does it.

use std::sync::Arc;

use crush_domain::context::{caching, tokens};
use crush_domain::failure::Failure;
use crush_domain::session::message::{Part, Role};
use crush_domain::turn::{Outcome, Step, SummaryProgress, Turn, TurnInputs, loop_warning};
use crush_ports::protocol::Activity;

use super::command_expander::CommandExpander;
use super::compaction::Compactor;
use super::completion::Completion;
use super::hooks::TurnHooks;
use super::model::TurnModel;
use super::prompt::PromptBuilder;
use super::reply::Replier;
use super::state::TurnState;
use super::tool_pipeline::ToolPipeline;
use super::user_command::UserCommand;
use crate::attachments::Attachments;

/// What a turn is for.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum TurnKind {
    /// Has the model answer the session's last message.
    Prompt,
    /// Runs the user's own command.
    Shell { command: String },
    /// Summarises the conversation. `focus` says what the summary should dwell on, or is empty.
    Summary { focus: String },
    /// Runs the project's check.
    Verify { command: String },
}

impl TurnKind {
    pub(crate) fn first_activity(&self) -> Activity {
        match self {
            Self::Prompt => Activity::AskingModel,
            Self::Shell { command } => Activity::RunningShell { command: command.clone() },
            Self::Summary { .. } => Activity::Summarizing,
            Self::Verify { command } => Activity::Verifying { command: command.clone() },
        }
    }
}

pub(crate) struct TurnRunner {
    pub(super) state: Arc<TurnState>,
    pub(super) model: TurnModel,
    pub(super) prompt: PromptBuilder,
    pub(super) attachments: Arc<Attachments>,
    pub(super) replier: Replier,
    pub(super) tools: ToolPipeline,
    pub(super) compactor: Compactor,
    pub(super) completion: Completion,
    pub(super) hooks: TurnHooks,
    pub(super) user_command: UserCommand,
    pub(super) expander: CommandExpander,
}

impl TurnRunner {
    /// A client that nobody sits at gets one turn, which must have the MCP servers' tools, so it waits for them. An
    /// interactive client starts at once, and gets those tools in a later step.
    pub(crate) async fn wait_for_tools(&self, kind: &TurnKind) {
        let needs_tools = !matches!(kind, TurnKind::Shell { .. } | TurnKind::Verify { .. });
        if needs_tools && !self.state.client().behavior().can_answer_questions {
            self.tools.planner.wait_for_servers().await;
        }
    }

    /// Runs until the turn stops. The caller keeps `turn`, so that it can go on if a prompt arrives at the last moment.
    pub(crate) async fn run(&self, turn: &mut Turn, kind: TurnKind) -> Result<Outcome, Failure> {
        match kind {
            TurnKind::Prompt => {
                self.hooks.start_subagent().await?;
                let result = self.run_steps(turn).await;
                self.hooks.end_turn(&result).await;
                return result;
            }
            TurnKind::Shell { command } => self.user_command.run(&command).await?,
            TurnKind::Verify { command } => return self.completion.verify_on_request(&command).await,
            TurnKind::Summary { focus } => {
                let mut summary_turn = Turn::default();
                self.compactor.summarize_on_request(&mut summary_turn, &focus).await?;
                if let Some(outcome) = summary_turn.outcome() {
                    return Ok(outcome.clone());
                }
            }
        }
        Ok(if self.state.cancel_token().is_cancelled() { Outcome::Cancelled } else { Outcome::Done })
    }

    /// Ends the sub-agents that a turn which has ended early leaves in the background, and stores what they answered.
    pub(crate) async fn stop_subagents(&self) {
        self.state.background().stop_all().await;
        if let Err(failure) = self.completion.store_subagent_reports().await {
            tracing::warn!(error = %failure.message, "could not store the answers of sub-agents");
        }
    }

    async fn run_steps(&self, turn: &mut Turn) -> Result<Outcome, Failure> {
        self.expander.expand_new_prompts(turn).await?;
        loop {
            let inputs = self.inputs()?;
            match turn.next_step(inputs) {
                Step::TakePrompts => self.take_prompts(turn).await?,
                Step::ReportJobs => self.completion.report_ended_jobs().await?,
                Step::ReportSubagents => self.completion.report_subagents(turn).await?,
                Step::WaitForSubagents => self.completion.wait_for_subagents().await,
                Step::WarnOfLoop => self.warn_of_loop(turn).await?,
                Step::AskModel => self.replier.ask_model(turn).await?,
                Step::RunTools(calls) => {
                    self.tools.run_calls(turn, &calls).await?;
                    self.hooks.after_calls(turn, &calls).await?;
                }
                Step::Prune { up_to } => {
                    self.compactor.prune(up_to);
                    turn.made_room(inputs);
                }
                Step::PrepareSummary => self.compactor.prepare_summary(turn).await?,
                Step::AdoptSummary => {
                    let was_adopted = self.compactor.adopt_summary().await?;
                    if was_adopted {
                        turn.made_room(inputs);
                    }
                }
                Step::Summarize => self.compactor.summarize(turn).await?,
                Step::WaitForCommands => self.completion.wait_for_commands(turn).await?,
                Step::Verify => self.completion.verify(turn).await?,
                Step::RunStopHooks => self.completion.run_stop_hooks(turn).await?,
                Step::CheckAnswer => self.completion.check_answer(turn).await?,
                Step::Stop(outcome) => return self.stop(outcome, inputs).await,
            }
        }
    }

    /// Gathers the facts from which the domain picks the next step.
    fn inputs(&self) -> Result<TurnInputs, Failure> {
        let client = self.state.client();
        let behavior = client.behavior();
        let settings = self.state.settings();
        let model = self.model.current()?;
        let window = model.window();
        let now = self.state.session().now();
        let context_tokens = self.prompt.context_tokens(window);
        let lacks_required_tools = behavior.requires_capable_model
            && !self.model.takes_tools()
            && client.mode().allows_changes(&settings.rules);
        let must_wait_for_commands = self.completion.must_wait_for_commands();
        let has_ended_jobs = self.completion.has_ended_jobs();
        let has_running_subagents = self.state.background().has_running();
        let has_ended_subagents = self.state.background().has_reports();
        let must_verify = self.completion.must_verify();

        let session = self.state.session().state();
        let last_role = session.history.messages().last().map(|message| message.role);
        let replies = || session.history.messages().iter().filter(|message| message.role == Role::Assistant).count();
        let max_turns = self.state.definition().and_then(|definition| definition.max_turns);
        let cache_prices = || caching::prices(&model, session.history.messages(), context_tokens, now);
        // An earlier run may then have paid for a summary and left without it, which every short run would repeat.
        let was_filling_before = || {
            window.is_filling(context_tokens)
                && window.is_filling(tokens::before_last_prompt(session.history.messages()))
        };
        Ok(TurnInputs {
            cancelled: self.state.cancel_token().is_cancelled(),
            prompts_waiting: !session.queue.is_empty(),
            has_ended_jobs,
            has_ended_subagents,
            has_running_subagents,
            is_subagent: self.state.subagent().is_some(),
            limits: client.limits(),
            spent: client.spent_against_limits(),
            has_used_its_turns: max_turns.is_some_and(|max| replies() >= max),
            window,
            capacity: model.capacity(),
            context_tokens,
            auto_summarize: settings.auto_summarize,
            has_history: session.history.context_has_steps(),
            has_new_steps: session.history.has_new_steps(),
            prunable_up_to: session.conversation().next_prune(window, context_tokens, cache_prices),
            pending_summary: session.context.summary_progress(),
            may_exit_soon: behavior.exits_after_turn && (last_role != Some(Role::Tool) || was_filling_before()),
            lacks_required_tools,
            must_wait_for_commands,
            must_verify,
            has_output_schema: self.state.subagent().is_none() && client.answer_check().is_some(),
        })
    }

    /// Moves the prompts that were sent during the turn into the conversation.
    async fn take_prompts(&self, turn: &mut Turn) -> Result<(), Failure> {
        let session = self.state.session().lock().await;
        session.commit(self.attachments.with_reads(session.drain_queue_changes())).await?;
        drop(session);
        turn.took_prompts();
        self.expander.expand_new_prompts(turn).await
    }

    async fn warn_of_loop(&self, turn: &mut Turn) -> Result<(), Failure> {
        turn.warned_of_loop();
        self.state.session().add_user_message(vec![Part::Attachment(loop_warning())]).await
    }

    async fn stop(&self, outcome: Outcome, inputs: TurnInputs) -> Result<Outcome, Failure> {
        // A summary that is ready has been paid for, and would be lost when the client exits.
        if self.state.client().behavior().exits_after_turn && inputs.pending_summary == SummaryProgress::Ready {
            self.compactor.adopt_summary().await?;
        }
        Ok(outcome)
    }
}
