//! Finds the reasoning and the tool calls that a server has left in a reply's text.
//!
//! Open models write both as tagged text, which their server should parse. One that lacks the right parser, or whose
//! parser fails, passes the tags on. This module stands between a decoder and the engine, and does the server's work.

mod call_forms;
mod call_scanner;
mod known_tools;
mod quoting;
mod think_tags;

use std::collections::VecDeque;

use crush_domain::model::family;
use crush_domain::session::message::{Delta, FinishReason};
use crush_ports::model::{ErrorKind, ModelError, ModelEvent, ModelRequest, ModelStream};
use futures_util::StreamExt;

use self::call_scanner::{CallScanner, Ending};
use self::known_tools::KnownTools;
use self::think_tags::ThinkTags;

/// Returns the reply to `request`, with its tagged text turned into the events that it stands for.
pub(crate) fn read(events: ModelStream, request: &ModelRequest<'_>) -> ModelStream {
    if !family::may_write_markup(&request.model.id, request.api()) {
        return events;
    }
    let mut reader = MarkupReader {
        think_tags: ThinkTags::default(),
        calls: CallScanner::new(KnownTools::of(request)),
        ready: VecDeque::new(),
    };
    events.flat_map(move |event| futures_util::stream::iter(reader.convert(event))).boxed()
}

type Events = VecDeque<Result<ModelEvent, ModelError>>;

struct MarkupReader {
    think_tags: ThinkTags,
    calls: CallScanner,
    ready: Events,
}

impl MarkupReader {
    /// Returns the events that take the place of one.
    fn convert(&mut self, event: Result<ModelEvent, ModelError>) -> Events {
        match event {
            Ok(ModelEvent::Delta(Delta::Text(text))) => {
                let split = self.think_tags.push(text);
                self.add_split(split);
            }
            Ok(ModelEvent::Finished { reason: reason @ (FinishReason::EndTurn | FinishReason::Unknown), usage }) => {
                if let Some(reason) = self.finish(reason) {
                    self.ready.push_back(Ok(ModelEvent::Finished { reason, usage }));
                    return std::mem::take(&mut self.ready);
                }
                // The request has to be paid for, although it gave no reply.
                self.ready.extend(usage.map(|usage| Ok(ModelEvent::Usage(usage))));
                let message = "the model wrote a tool call as text, in a form that cannot be read";
                self.ready.push_back(Err(ModelError::new(ErrorKind::Interrupted, message)));
            }
            // The server has parsed the calls itself, or the reply is not whole. Either way, its text is only text.
            Ok(ModelEvent::Call(_) | ModelEvent::Finished { .. }) | Err(_) => {
                self.flush_think_tags();
                let text = self.calls.take_held_text();
                self.add_text(text);
                self.ready.push_back(event);
            }
            Ok(_) => self.ready.push_back(event),
        }
        // Text that is held back must not look like a server that has gone silent.
        if self.ready.is_empty() {
            self.ready.push_back(Ok(ModelEvent::Alive));
        }
        std::mem::take(&mut self.ready)
    }

    /// Adds what was held back. Returns why the reply ended, or `None` if it ends in a call that cannot be read.
    fn finish(&mut self, reason: FinishReason) -> Option<FinishReason> {
        self.flush_think_tags();
        match self.calls.finish() {
            Ending::Text { text, has_stray_call } => {
                self.add_text(text);
                if has_stray_call {
                    let notice = "The reply's text holds what looks like a tool call. It was not run, because more \
                                  text follows it or it names no tool.";
                    self.ready.push_back(Ok(ModelEvent::Notice(notice.into())));
                }
                Some(reason)
            }
            Ending::Calls { text, calls } => {
                self.add_text(text);
                for call in calls {
                    self.ready.push_back(Ok(ModelEvent::CallStarted(call.name.clone())));
                    self.ready.push_back(Ok(ModelEvent::Call(call)));
                }
                Some(FinishReason::ToolUse)
            }
            Ending::UnreadableCall => None,
        }
    }

    fn flush_think_tags(&mut self) {
        let split = self.think_tags.finish();
        self.add_split(split);
    }

    fn add_split(&mut self, split: think_tags::Split) {
        if !split.reasoning.is_empty() {
            self.ready.push_back(Ok(ModelEvent::Delta(Delta::Reasoning(split.reasoning))));
        }
        let text = self.calls.push(split.text);
        self.add_text(text);
    }

    fn add_text(&mut self, text: String) {
        if !text.is_empty() {
            self.ready.push_back(Ok(ModelEvent::Delta(Delta::Text(text))));
        }
    }
}
