//! Replacing a full context with a summary.

use std::sync::Arc;

use crush_domain::context::compaction::Context;
use crush_domain::context::history::{self, Content, Entry};
use crush_domain::context::summary::{self, Budget, SummaryAppendix};
use crush_domain::extension::hook::HookInput;
use crush_domain::failure::Failure;
use crush_domain::model::cost::estimate_tokens;
use crush_domain::model::retry::ErrorKind;
use crush_domain::model::window::Window;
use crush_domain::session::message::{CompactionMark, Delta, Message};
use crush_domain::turn::Turn;
use crush_ports::model::ModelError;
use crush_ports::store::Change;

use super::Agent;
use super::request::{Halt, Question};

/// The window that a provider really has may be far smaller than the one configured.
const MAX_SHRINKS: u32 = 6;

impl Agent {
    pub(super) async fn summarize(&self, turn: &mut Turn, focus: &str) -> Result<(), Failure> {
        let Some(mut bound) = self.bind().await? else { return Ok(()) };
        let instructions = summary::instructions(focus);
        let mut blank = Message { is_summary: true, ..self.blank_reply(&bound) };
        let (mut budget, mut shrinks, mut failed) = (Budget::of(bound.window()), 0, Vec::new());
        let (notes, usage) = loop {
            let transcript = self.transcript(budget);
            let max_tokens = bound.tuning.max_tokens.map(|limit| limit.min(budget.reply_tokens));
            let history = [Entry::User(vec![Content::Text(transcript.as_str().into())])];
            let question = Question { system: &instructions, tools: &[], history: &history, max_tokens, blank: &blank };
            let halt = match self.ask(&mut bound, question).await {
                Ok((notes, usage)) if !notes.text().trim().is_empty() => break (notes, usage),
                Ok((_, usage)) => {
                    self.commit(vec![self.charge(&bound, usage)]).await?;
                    Halt::Failed(ModelError::new(ErrorKind::Server, "the summary came back empty"))
                }
                Err(Halt::Failed(error)) if error.kind == ErrorKind::ContextOverflow && shrinks < MAX_SHRINKS => {
                    self.learns_window(&bound, &error, estimate_tokens(transcript.len())).await;
                    (budget, shrinks) = (budget.after_overflow(transcript.len()), shrinks + 1);
                    continue;
                }
                Err(Halt::Failed(error)) if self.fall_back((&mut bound, &mut blank), &error, &mut failed).await => {
                    budget = Budget::of(bound.window());
                    continue;
                }
                Err(halt) => halt,
            };
            return self.abandon(turn, &bound, blank, halt).await;
        };

        let window = self.window()?;
        let kept_from = self.live.state().context().kept_from(window);
        let mut changes = self.summary_changes(notes, kept_from, window).await;
        changes.push(self.charge(&bound, usage));
        turn.summarized();
        self.commit(changes).await
    }

    /// It covers the turns that stay too, since Go Crush reads nothing before a summary.
    pub(super) fn transcript(&self, budget: Budget) -> String {
        let (messages, summary) = (self.pruned(), self.live.state().session.summary.clone());
        summary::transcript(
            history::in_context(&messages, summary.as_ref()).map(|(_, message)| message),
            budget.transcript_bytes,
        )
    }

    /// What makes the model's notes the start of the context.
    pub(super) async fn summary_changes(&self, mut notes: Message, kept_from: usize, window: Window) -> Vec<Change> {
        let ((session, messages), trimmed) = {
            let state = self.live.state();
            (state.conversation(), state.trimmed)
        };
        // A summary is worth having without them.
        let changed_files = &self.shared.timeline().changed_paths(&session.id, &messages).await.unwrap_or_default();
        let keepsakes = SummaryAppendix {
            messages: &messages,
            kept_from,
            todos: &session.todos,
            changed_files,
            can_recall: self.can_recall(),
        };
        let mut appendix = keepsakes.text(window);
        let from_hooks = self.consult(HookInput::SessionStart { source: "compact" }).await.combined.context;
        if !from_hooks.is_empty() {
            appendix += &format!("\n\n## From the user's hooks\n\n{from_hooks}");
        }
        notes.append(&Delta::Text(appendix), self.shared.clock.now());
        notes
            .finish
            .iter_mut()
            .for_each(|finish| finish.horizon = CompactionMark { trimmed, kept_from: Some(kept_from) });
        let (id, notes) = (notes.id.clone(), Arc::new(notes));
        let messages = [&messages[..], std::slice::from_ref(&notes)].concat();
        let prompt =
            self.briefing(window).tokens() + Context { messages: &messages, summary: Some(&id), trimmed }.tokens();
        vec![Change::Message(notes), Change::Summary(id), Change::Tokens { prompt, completion: 0 }]
    }
}
