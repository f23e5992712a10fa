//! Replacing a full context with a summary.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::history::{self, Content, Entry};
use crush_domain::hook::Occasion;
use crush_domain::message::{Delta, Message};
use crush_domain::retry::ErrorKind;
use crush_domain::summary::{self, Budget};
use crush_domain::turn::Turn;
use crush_domain::window;
use crush_ports::model::ModelError;
use crush_ports::store::Change;

use super::request::{Halt, Question};
use super::{Agent, reply};

/// The window that a provider really has may be far smaller than the one configured.
const MAX_SHRINKS: u32 = 6;

impl Agent {
    pub(super) async fn summarize(&self, turn: &mut Turn) -> Result<(), Failure> {
        let Some(mut bound) = self.bind().await? else { return Ok(()) };
        let (messages, session) = {
            let state = self.live.state();
            (state.messages.clone(), state.session.clone())
        };
        let mut blank = Message { is_summary: true, ..self.blank_reply(&bound) };
        let (mut budget, mut shrinks, mut failed) = (Budget::of(bound.window()), 0, Vec::new());
        let (mut notes, usage) = loop {
            let context = history::in_context(&messages, session.summary.as_ref()).map(|(_, message)| message);
            let transcript = summary::transcript(context, budget.transcript_bytes);
            let max_tokens = bound.tuning.max_tokens.map(|limit| limit.min(budget.reply_tokens));
            let history = [Entry::User(vec![Content::Text(transcript.as_str().into())])];
            let question =
                Question { system: summary::INSTRUCTIONS, tools: &[], history: &history, max_tokens, blank: &blank };
            let halt = match self.ask(&mut bound, question).await {
                Ok((notes, usage)) if !notes.text().trim().is_empty() => break (notes, usage),
                Ok(_) => Halt::Failed(ModelError::new(ErrorKind::Server, "the summary came back empty")),
                Err(Halt::Failed(error)) if error.kind == ErrorKind::ContextOverflow && shrinks < MAX_SHRINKS => {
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

        let mut appendix = summary::appendix(history::request_in_hand(&messages), &session.todos, bound.window());
        let from_hooks = self.consult(Occasion::SessionStart { source: "compact" }).await.combined.context;
        if !from_hooks.is_empty() {
            appendix += &format!("\n\n## From the user's hooks\n\n{from_hooks}");
        }
        notes.append(&Delta::Text(appendix), self.shared.clock.now());
        let (id, notes) = (notes.id.clone(), Arc::new(notes));
        let messages = [&messages[..], std::slice::from_ref(&notes)].concat();
        let kept = history::in_context(&messages, Some(&id)).map(|(_, message)| window::message_tokens(message));
        let tokens =
            Change::Tokens { prompt: self.briefing(bound.window()).tokens() + kept.sum::<u64>(), completion: 0 };
        turn.summarized();
        self.commit(vec![Change::Message(notes), Change::Summary(id), tokens, reply::cost(&bound, usage)]).await
    }
}
