//! Builds a valid conversation from stored messages, one message at a time.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::call_ids::{self, CallIds};
use super::entry::{Call, CallResult, Content, Entry, Reply};
use super::target::Target;
use super::visible::{in_context, is_unsendable_reply};
use crate::model::provider::Api;
use crate::model::window::Window;
use crate::session::message::{
    AttachmentContent, Media, Message, MessageId, Part, Reasoning, Role, ToolCall, ToolResult,
};
use crate::text;

pub(super) const INTERRUPTED: &str =
    "Interrupted before a result was recorded. The call may or may not have taken effect.";
pub(super) const SUMMARY_LEAD: &str = "Our conversation was summarised to save space. Carry on from this summary:";

/// The smallest limit among providers, in bytes of base64.
const MAX_IMAGE_BYTES: usize = 5 * 1024 * 1024;

pub fn repair<'a>(messages: &'a [Arc<Message>], summary: Option<&MessageId>, target: &Target<'_>) -> Vec<Entry<'a>> {
    let is_mistral = target.is_mistral();
    let context = in_context(messages, summary);
    let most = context.size_hint().1.unwrap_or(0);
    let (ids, entries) = (CallIds::new(is_mistral, most / 2), Vec::with_capacity(most));
    let mut conversation = Conversation { target, is_mistral, ids, entries, unplaced: Vec::new() };
    for (at, message) in context {
        match message.role {
            _ if message.is_summary => {
                conversation.user(vec![Content::Text(format!("{SUMMARY_LEAD}\n\n{}", message.text()).into())]);
            }
            Role::User => conversation.prompt(at, message),
            Role::Assistant => conversation.reply(at, message, &messages[at + 1..]),
            // A result is placed with its call, so one without a call is left out.
            Role::Tool | Role::System => {}
        }
    }
    conversation.entries
}

struct Conversation<'a, 't> {
    target: &'t Target<'t>,
    is_mistral: bool,
    ids: CallIds<'a>,
    entries: Vec<Entry<'a>>,
    /// The results of the step in hand that no call has taken yet.
    unplaced: Vec<&'a ToolResult>,
}

impl<'a> Conversation<'a, '_> {
    fn prompt(&mut self, at: usize, message: &'a Message) {
        let content = message.parts.iter().filter_map(|part| match part {
            Part::Text(text) if !text.trim().is_empty() => Some(Content::Text(text.into())),
            Part::Attachment(attachment) => Some(match &attachment.content {
                AttachmentContent::Text { text, .. } => Content::Text(match attachment.hook_event() {
                    Some(event) => format!("<user-hook event=\"{event}\">\n{text}\n</user-hook>").into(),
                    None if attachment.is_notice() => text.into(),
                    None => format!("<file path=\"{}\">\n{text}\n</file>", text::attribute(&attachment.path)).into(),
                }),
                AttachmentContent::Media(media) => match self.placeholder(at, media) {
                    Some(note) => Content::Text(note.into()),
                    None => Content::Image(media),
                },
            }),
            Part::ShellCommand(run) => Some(Content::Text(run.as_text().into())),
            _ => None,
        });
        let limit = Window(self.target.model.context_window).result_bytes();
        let shorten = |piece| match piece {
            Content::Text(text) if at < self.target.refused.prompts && text.len() > limit => {
                Content::Text(text::clip_middle(&text, limit).into_owned().into())
            }
            other => other,
        };
        let content = content.map(shorten).collect();
        self.user(content);
    }

    fn user(&mut self, content: Vec<Content<'a>>) {
        match self.entries.last_mut() {
            _ if content.is_empty() => {}
            Some(Entry::User(earlier)) => earlier.extend(content),
            Some(Entry::Result(_)) if self.is_mistral => {
                let bridge = Reply { text: "I have the results.".into(), ..Reply::default() };
                self.entries.extend([Entry::Assistant(bridge), Entry::User(content)]);
            }
            _ => self.entries.push(Entry::User(content)),
        }
    }

    fn reply(&mut self, at: usize, message: &'a Message, later: &'a [Arc<Message>]) {
        if is_unsendable_reply(message) {
            return;
        }
        if matches!(self.entries.last(), None | Some(Entry::Assistant(_))) {
            self.entries.push(Entry::User(vec![Content::Text("Continue.".into())]));
        }
        let step = later.iter().take_while(|message| message.role != Role::Assistant);
        self.unplaced.clear();
        self.unplaced.extend(step.flat_map(|message| message.tool_results()));
        let (place, mut calls) = (self.entries.len(), Vec::with_capacity(message.tool_calls().count()));
        self.entries.push(Entry::Assistant(Reply::default()));
        for call in message.tool_calls() {
            let found = self.unplaced.iter().position(|result| result.call_id == call.id);
            let found = found.map(|index| self.unplaced.remove(index)).or_else(|| late_result(call, later));
            let call = self.call(call);
            self.entries.push(Entry::Result(self.result(at, call.id.clone(), found)));
            calls.push(call);
        }

        let is_own = self.target.wrote(message.model.as_ref()) && at >= self.target.refused.reasoning;
        let takes_back = |block: &&Reasoning| match self.target.api {
            Api::Messages | Api::Responses | Api::Gemini => block.seal.is_some(),
            Api::Chat => !block.text.is_empty() || block.seal.is_some(),
        };
        let reasoning = message.reasoning().filter(|_| is_own).filter(takes_back).collect();
        let text = if message.text().trim().is_empty() { "" } else { message.text() };
        self.entries[place] = Entry::Assistant(Reply { reasoning, text: text.into(), calls });
    }

    fn call(&mut self, call: &'a ToolCall) -> Call<'a> {
        let is_object =
            call.input.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&call.input).is_ok();
        let name = if call_ids::is_identifier(&call.name, 64) { call.name.as_str() } else { "unknown_tool" };
        Call { id: self.ids.assign(&call.id), name: name.into(), input: if is_object { &call.input } else { "{}" } }
    }

    fn result(&self, at: usize, call_id: Cow<'a, str>, stored: Option<&'a ToolResult>) -> CallResult<'a> {
        let Some(stored) = stored else {
            return CallResult { call_id, text: INTERRUPTED.into(), image: None, is_error: true };
        };
        let text = if stored.content.trim_start().is_empty() { "(no output)" } else { &stored.content };
        let (text, image) = match stored.media.as_ref().and_then(|media| self.placeholder(at, media)) {
            Some(note) => (format!("{text}\n{note}").into(), None),
            None => (text.into(), stored.media.as_ref()),
        };
        CallResult { call_id, text, image, is_error: stored.is_error }
    }

    /// The note that takes the place of media that cannot be sent.
    fn placeholder(&self, at: usize, media: &Media) -> Option<&'static str> {
        if !media.is_image() || media.base64.is_empty() {
            Some("[A file was left out: it is neither text nor a supported image.]")
        } else if !self.target.model.supports_attachments {
            Some("[An image was left out: this model does not take images.]")
        } else if media.base64.len() > MAX_IMAGE_BYTES || at < self.target.refused.images {
            Some("[An image was left out: the provider does not accept it.]")
        } else {
            None
        }
    }
}

/// A result that another process's messages came ahead of. A later call with the same id owns what follows it.
fn late_result<'a>(call: &ToolCall, later: &'a [Arc<Message>]) -> Option<&'a ToolResult> {
    let unclaimed = later.iter().take_while(|message| message.tool_calls().all(|other| other.id != call.id));
    unclaimed.flat_map(|message| message.tool_results()).find(|result| result.call_id == call.id)
}
