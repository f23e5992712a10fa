//! The agent loop. [`Turn`] decides each step; this carries it out.

mod approval;
mod calls;
mod errands;
mod errors;
mod folders;
mod hooks;
mod reply;
mod request;
mod summarize;
mod title;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crush_domain::cost::estimate_tokens;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::turn::{Outcome, Situation, Step, Turn};
use crush_domain::{history, selection, system_prompt, window};
use crush_ports::protocol::{Activity, SessionEvent};
use crush_ports::store::Change;
use crush_ports::tool::ToolSpec;
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

pub(crate) use self::errands::Errand;
use crate::live::{Live, Running, as_prompt};
use crate::models::Bound;
use crate::workspace::Shared;

struct Agent {
    shared: Arc<Shared>,
    live: Arc<Live>,
    cancel: CancellationToken,
    system: Arc<str>,
    tools: Vec<ToolSpec>,
}

/// Starts a turn on an idle session for an errand, or else for its last message, a prompt. The caller holds its gate.
pub(crate) fn start(shared: Arc<Shared>, live: Arc<Live>, errand: Option<Errand>) {
    let (cancel, settings) = (shared.closing.child_token(), shared.config.settings());
    let compose = || system_prompt::compose(&settings, &shared.config.context_files(), &shared.clock.today()).into();
    let system = {
        let mut state = live.state();
        state.turn = Some(Running { cancel: cancel.clone(), activity: Activity::AskingModel });
        live.emit(SessionEvent::TurnStarted);
        state.system.get_or_insert_with(compose).clone()
    };
    errand.iter().for_each(|errand| live.report(errand.activity()));
    let (tools, tasks) = (shared.tools.offered(&settings.rules), shared.tasks.clone());
    tasks.spawn(Agent { shared, live, cancel, system, tools }.run(errand));
}

impl Agent {
    async fn run(self, mut errand: Option<Errand>) {
        let mut turn = Turn::default();
        loop {
            let work = async {
                match errand.take() {
                    Some(errand) => self.run_errand(errand).await,
                    None => self.drive(&mut turn).await,
                }
            };
            let outcome = match AssertUnwindSafe(work).catch_unwind().await {
                Ok(outcome) => outcome.unwrap_or_else(Outcome::Failed),
                Err(_) => Outcome::Failed(Failure::new("the turn hit a bug in crush").hint("the log has the details")),
            };
            let _gate = self.live.gate.lock().await;
            // A prompt may have been queued since the turn decided that it was done.
            if outcome != Outcome::Done || self.live.state().queue.is_empty() {
                return self.end(outcome).await;
            }
        }
    }

    async fn drive(&self, turn: &mut Turn) -> Result<Outcome, Failure> {
        loop {
            match turn.next_step(self.situation()?) {
                Step::TakePrompts => {
                    // Under the gate, so that a prompt is either sent or withdrawn and never both.
                    let _gate = self.live.gate.lock().await;
                    self.live.commit(self.shared.with_reads(self.live.take_queue())).await?;
                    turn.took_prompts();
                }
                Step::AskModel => self.reply(turn).await?,
                Step::RunTools(calls) => self.run_calls(turn, &calls).await?,
                Step::Summarize if self.may_summarize(turn, "auto").await => self.summarize(turn).await?,
                Step::Summarize => {}
                Step::Stop(Outcome::Done) if self.is_sent_back(turn).await? => {}
                Step::Stop(outcome) => return Ok(outcome),
            }
        }
    }

    async fn end(&self, outcome: Outcome) {
        if let Outcome::Failed(failure) | Outcome::Stopped(failure) = &outcome {
            tracing::error!(session = %self.live.id, error = %failure.message, "turn ended early");
        }
        // As the workspace closes nobody is left to take prompts back, so they stay stored.
        let mut waiting = if self.shared.closing.is_cancelled() { Vec::new() } else { self.live.state().queue.clone() };
        let dequeue = waiting.iter().map(|prompt| Change::Dequeue(prompt.id.clone())).collect();
        if !waiting.is_empty() && self.live.commit(dequeue).await.is_err() {
            waiting.clear();
        }
        self.live.drop_draft();
        self.watch_for_idleness();
        let mut state = self.live.state();
        state.turn = None;
        self.live.emit(SessionEvent::TurnEnded { outcome, unsent: waiting.iter().map(|m| as_prompt(m)).collect() });
    }

    fn situation(&self) -> Result<Situation, Failure> {
        let (settings, model) = (self.shared.config.settings(), self.model()?);
        let context_tokens = self.context_tokens();
        let state = self.live.state();
        Ok(Situation {
            cancelled: self.cancel.is_cancelled(),
            prompts_waiting: !state.queue.is_empty(),
            window: window::Window(model.context_window),
            context_tokens,
            has_history: history::has_steps(&state.messages, state.session.summary.as_ref()),
            auto_summarize: settings.auto_summarize,
        })
    }

    /// Read anew for each step, so that a switch takes effect in the middle of a turn.
    fn model(&self) -> Result<Model, Failure> {
        let own = self.live.state().model.clone();
        Ok(selection::lookup(&self.shared.config.settings(), &self.shared.large(own)?.model)?.1.clone())
    }

    /// `None` if the turn is cancelled while a command fetches the key.
    async fn bind(&self) -> Result<Option<Bound>, Failure> {
        let own = self.live.state().model.clone();
        self.cancel.run_until_cancelled(self.shared.bind(self.shared.large(own)?)).await.transpose()
    }

    fn context_tokens(&self) -> u64 {
        let state = self.live.state();
        window::context_tokens(&state.session, &state.messages, || self.fixed_tokens())
    }

    /// A guess at what every request holds besides the conversation.
    fn fixed_tokens(&self) -> u64 {
        let tools = self.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
        estimate_tokens(self.system.len() + tools.sum::<usize>())
    }
}
