//! The agent loop. [`Turn`] decides each step; this carries it out.

mod approval;
mod aside;
mod briefing;
mod calls;
mod checkpoints;
mod child;
mod compaction;
mod diagnostics;
mod errands;
mod errors;
mod folders;
mod hooks;
mod precedents;
mod recovery;
mod reply;
mod request;
mod slow_commands;
mod spending;
mod summarize;
mod title;
mod usage;
mod verification;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::context::history;
use crush_domain::extension::hook::HookInput;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::window::Window;
use crush_domain::permission::Mode;
use crush_domain::settings::Settings;
use crush_domain::turn::{Outcome, Step, Turn, TurnInputs};
use crush_ports::protocol::{Activity, ClientKind, Event, SessionEvent};
use crush_ports::store::{Change, Claim};
use futures_util::FutureExt;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::child::Child;
pub(crate) use self::child::delegate;
pub(crate) use self::errands::Errand;
pub(crate) use self::usage::breakdown;
use crate::live::{Live, Running};
use crate::models::Bound;
use crate::patron::Patron;
use crate::workspace::Shared;

/// Until then a session could change again within the second that its row records.
const INDEX_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone)]
struct Agent {
    shared: Arc<Shared>,
    live: Arc<Live>,
    cancel: CancellationToken,
    patron: Arc<Patron>,
    /// Set for a sub-agent.
    child: Option<Arc<Child>>,
}

/// Starts a turn on an idle session for an errand, or else for its last message, a prompt. The caller holds its gate.
pub(crate) fn start(shared: Arc<Shared>, live: Arc<Live>, patron: Arc<Patron>, claim: Claim, errand: Option<Errand>) {
    let cancel = shared.closing.child_token();
    drop(Agent { shared, live, cancel, patron, child: None }.launch(Some(claim), errand));
}

impl Agent {
    fn launch(self, claim: Option<Claim>, errand: Option<Errand>) -> JoinHandle<Outcome> {
        {
            let mut state = self.live.state();
            state.turn = Some(Running {
                cancel: self.cancel.clone(),
                activity: Activity::AskingModel,
                patron: self.patron.clone(),
                is_abandoned: false,
                tag: None,
                _claim: claim,
            });
            (state.is_denied, state.is_unverified) = (false, false);
            self.live.emit(SessionEvent::TurnStarted);
        }
        errand.iter().for_each(|errand| self.live.report(errand.activity()));
        self.shared.tasks.clone().spawn(self.run(errand))
    }

    async fn run(self, mut errand: Option<Errand>) -> Outcome {
        // A script gets one turn, which must have its tools. A person's next step can have them.
        if !self.patron.is_attended() && !matches!(errand, Some(Errand::Shell(_))) {
            self.cancel.run_until_cancelled(self.shared.mcp.ready()).await;
        }
        // A prompt that a crash left in the queue waits for the user's next prompt, and not for a command or a summary.
        let left_over = if errand.is_some() { self.live.state().queue.clone() } else { Vec::new() };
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
            let has_new_prompt = self.live.state().queue.iter().any(|prompt| !left_over.contains(prompt));
            if outcome != Outcome::Done || !has_new_prompt {
                self.end(outcome.clone()).await;
                return outcome;
            }
        }
    }

    async fn drive(&self, turn: &mut Turn) -> Result<Outcome, Failure> {
        loop {
            let now = self.situation()?;
            match turn.next_step(now) {
                Step::TakePrompts => {
                    // Under the gate, so that a prompt is either sent or withdrawn and never both.
                    let _gate = self.live.gate.lock().await;
                    self.live.commit(self.shared.with_reads(self.live.take_queue())).await?;
                    turn.took_prompts();
                }
                Step::AskModel | Step::Summarize if self.is_at_limit(turn) => {}
                Step::AskModel if self.makes_room(turn, now, false).await? => {}
                Step::AskModel => {
                    self.prepare_summary(turn, now).await?;
                    if self.takes_step(turn) {
                        self.reply(turn).await?;
                    }
                }
                Step::RunTools(calls) => self.run_calls(turn, &calls).await?,
                Step::Summarize if self.makes_room(turn, now, true).await? || self.cancel.is_cancelled() => {}
                Step::Summarize if self.may_summarize(turn, HookInput::BeforeSummary { trigger: "auto" }).await => {
                    self.summarize(turn, "").await?
                }
                Step::Summarize => {}
                Step::Stop(Outcome::Done) if self.lacked_tools() => turn.end_without_tools(),
                Step::Stop(Outcome::Done) if self.must_wait_for_commands() => self.wait_for_commands(turn).await?,
                Step::Stop(Outcome::Done)
                    if self.child.is_none() && (self.fails_check(turn).await? || self.is_sent_back(turn).await?) => {}
                Step::Stop(outcome) => {
                    // A script is about to exit, and a summary that is ready has been paid for.
                    if self.patron.client_kind() == ClientKind::Script {
                        self.adopts_summary(now.window, false).await?;
                    }
                    return Ok(outcome);
                }
            }
        }
    }

    async fn end(&self, outcome: Outcome) {
        if let Outcome::Failed(failure) | Outcome::Stopped(failure) = &outcome {
            tracing::error!(session = %self.live.id, error = %failure.message, "turn ended early");
        }
        // With nobody left to take prompts back, they stay stored.
        let is_abandoned =
            self.shared.closing.is_cancelled() || self.live.state().turn.as_ref().is_some_and(|turn| turn.is_abandoned);
        let mut waiting = self.live.state().queued();
        waiting.retain(|queued| !is_abandoned && self.shared.hub.is_viewing(queued.sender, &self.live.id));
        let dequeue = waiting.iter().map(|prompt| Change::Dequeue(prompt.id.clone())).collect();
        if !waiting.is_empty() && self.live.commit(dequeue).await.is_err() {
            waiting.clear();
        }
        self.live.drop_draft();
        if self.child.is_none() {
            self.watch_for_idleness();
            self.shared.in_background(async |shared| shared.count_credits().await);
            if self.patron.client_kind() == ClientKind::Person && !self.shared.settings.settings().recall.is_empty() {
                self.shared.in_background(async |shared| {
                    tokio::time::sleep(INDEX_AFTER).await;
                    shared.recall.refresh().await;
                });
            }
        }
        let is_unused = self.child.is_none() && self.shared.hub.viewers_of(&self.live.id) == 0;
        let mut state = self.live.state();
        state.turn = None;
        if is_unused {
            state.unload();
        }
        self.shared.hub.tailor(|client| {
            let unsent =
                waiting.iter().filter(|queued| queued.sender == client).map(|queued| queued.prompt.clone()).collect();
            Event::Session {
                session: self.live.id.clone(),
                event: SessionEvent::TurnEnded { outcome: outcome.clone(), unsent },
            }
        });
        if !state.queue.is_empty() {
            self.live.emit(SessionEvent::Queue(state.queued()));
        }
    }

    /// With the rules of the client that started the turn.
    fn settings(&self) -> Arc<Settings> {
        self.patron.settings(self.shared.settings.settings())
    }

    fn mode(&self) -> Mode {
        self.patron.mode(*crate::lock(&self.shared.mode), &self.shared.settings.settings())
    }

    fn situation(&self) -> Result<TurnInputs, Failure> {
        let (settings, window) = (self.shared.settings.settings(), self.window()?);
        let context_tokens = self.context_tokens(window);
        let state = self.live.state();
        Ok(TurnInputs {
            cancelled: self.cancel.is_cancelled(),
            prompts_waiting: !state.queue.is_empty(),
            window,
            context_tokens,
            has_history: history::holds_steps(&state.messages, state.session.summary.as_ref()),
            auto_summarize: settings.auto_summarize,
        })
    }

    /// Read anew for each step, so that a switch takes effect in the middle of a turn.
    fn model(&self) -> Result<Model, Failure> {
        let own = self.live.state().model.clone();
        let name = self.shared.large(own)?.model;
        Ok(self.shared.fitted(&name, self.shared.settings.settings().models.lookup(&name)?.1))
    }

    fn window(&self) -> Result<Window, Failure> {
        Ok(Window(self.model()?.context_window))
    }

    /// `None` if the turn is cancelled while a command fetches the key.
    async fn bind(&self) -> Result<Option<Bound>, Failure> {
        let own = self.live.state().model.clone();
        let bound = self.cancel.run_until_cancelled(self.shared.bind(self.shared.large(own)?)).await.transpose()?;
        bound.iter().try_for_each(|bound| self.check_price(bound)).map(|()| bound)
    }
}
