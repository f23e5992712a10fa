//! The rules of `crush doctor --live`: a short, made-up conversation with a model, and what its course shows.
//!
//! The model is asked to call a tool, is given a result, and has to report it. The second request thus holds the first
//! reply's reasoning, and begins with the whole of the first request, which the provider should have in its cache.

mod script;
#[cfg(test)]
mod tests;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use self::verdict::{Answer, Evidence, Refusal};
pub use self::verdict::{Verdict, Verdicts};
use crate::context::prefix::{NextRequest, PrunedHistory, Wanted};
use crate::context::tokens;
use crate::failure::Failure;
use crate::model::cost::Usage;
use crate::model::family::Extensions;
use crate::model::retry::ErrorKind;
use crate::model::window::Window;
use crate::model::{Model, ModelRef};
use crate::session::Timestamp;
use crate::session::message::{Message, MessageId, Part, Role};
use crate::session::sent::{Refused, Section};

/// A cache that has missed gets this long to fill before it is tried once more.
const CACHE_DELAY: Duration = Duration::from_secs(3);

/// The conversation so far.
#[derive(Debug)]
pub struct Trial {
    name: ModelRef,
    model: Model,
    extensions: Extensions,
    /// This text starts the system prompt, so that a cache hit cannot come from an earlier run.
    run_id: String,
    messages: Arc<Vec<Arc<Message>>>,
    answers: Vec<Answer>,
    refusal: Option<Refusal>,
    has_shrunk: bool,
}

impl Trial {
    pub fn new(name: ModelRef, model: Model, extensions: Extensions, run_id: String) -> Self {
        let mut trial = Self {
            name,
            model,
            extensions,
            run_id,
            messages: Arc::default(),
            answers: Vec::new(),
            refusal: None,
            has_shrunk: false,
        };
        trial.restart();
        trial
    }

    /// Returns how long to wait before the next request, or `None` if no further one would show anything.
    pub fn next_pause(&self) -> Option<Duration> {
        if self.refusal.is_some() {
            return None;
        }
        match self.answers.len() {
            0 | 1 => Some(Duration::ZERO),
            2 if matches!(self.verdicts().cache, Verdict::Failed(_)) => Some(CACHE_DELAY),
            _ => None,
        }
    }

    /// Plans the next request as that of a session's step is planned.
    pub fn plan(&self) -> NextRequest {
        let history = PrunedHistory { messages: self.messages.clone(), summary: None, pruned_to: 0 };
        NextRequest::plan(history, &self.name, Refused::default(), self.wanted())
    }

    /// The limit on the next reply, for a model whose settings ask for `wanted`.
    pub fn reply_tokens(&self, wanted: Option<u64>) -> Option<u64> {
        let conversation: u64 = self.messages.iter().map(|message| tokens::message_tokens(message)).sum();
        Window(self.model.context_window).reply_tokens(wanted, self.wanted().tokens() + conversation)
    }

    /// Adds a finished reply, and then the results of its calls or else a further prompt.
    pub fn record_reply(&mut self, reply: Message, usage: Option<Usage>) {
        let reply = Arc::new(reply);
        Arc::make_mut(&mut self.messages).push(reply.clone());
        for call in reply.tool_calls() {
            self.add_message(Role::Tool, Part::ToolResult(script::result_of(call)), reply.created_at);
        }
        if reply.tool_calls().next().is_none() {
            self.add_message(Role::User, Part::Text(script::FOLLOW_UP.into()), reply.created_at);
        }
        self.answers.push(Answer { reply, usage });
    }

    /// Starts again without what the provider has refused, where a session would go on without it too. Returns what
    /// to tell the user, or `None` if the error stands.
    pub fn adapt_to(&mut self, error: ErrorKind, message: &str) -> Option<String> {
        let notice = match error {
            ErrorKind::ExtensionRejected if self.extensions != Extensions::default() => {
                self.extensions = Extensions::default();
                format!("the provider refused an optional feature of the API, which was then left out: {message}")
            }
            ErrorKind::ContextOverflow if !self.has_shrunk => {
                let real = Window(self.model.context_window).after_overflow(message, self.wanted().tokens())?;
                self.model.context_window = real.0;
                self.has_shrunk = true;
                format!("the model's window is only {} tokens, so the requests were made smaller", real.0)
            }
            _ => return None,
        };
        self.restart();
        Some(notice)
    }

    /// Ends the trial with the error of its latest request.
    pub fn record_refusal(&mut self, kind: ErrorKind, failure: Failure) {
        self.refusal = Some(Refusal { kind, failure });
    }

    pub fn verdicts(&self) -> Verdicts {
        let has_full_prefix = script::has_full_padding(self.model.window());
        Evidence { model: &self.model, answers: &self.answers, refusal: self.refusal.as_ref(), has_full_prefix }.judge()
    }

    fn restart(&mut self) {
        self.messages = Arc::default();
        self.answers.clear();
        self.add_message(Role::User, Part::Text(script::TASK.into()), 0);
    }

    fn add_message(&mut self, role: Role, part: Part, now: Timestamp) {
        let id = MessageId(format!("message-{}", self.messages.len()));
        Arc::make_mut(&mut self.messages).push(Arc::new(Message::new(id, role, vec![part], now)));
    }

    fn wanted(&self) -> Wanted {
        let window = self.model.window();
        Wanted {
            sections: vec![Section::new("the instructions", script::system_prompt(&self.run_id, window))],
            tools: vec![script::tool()],
            extensions: self.extensions,
            window: window.0,
            ..Wanted::default()
        }
    }
}
