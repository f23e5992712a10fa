//! Builds a valid conversation from stored messages, one message at a time.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::call_ids::{self, CallIds, IdFormat};
use super::entry::{Call, CallResult, Content, Entry, Reply, SystemUpdate};
use super::target::Target;
use super::visible::{in_context, is_unsendable_reply, takes_models_turn};
use crate::model::family::{Family, ToolLoading};
use crate::model::provider::Api;
use crate::session::message::{
    Attachment, AttachmentContent, Media, Message, MessageId, Part, Reasoning, Role, ToolCall, ToolResult,
};
use crate::session::sent::{LoadedTool, Sent, Update};
use crate::text;

/// The result that is sent for a call that has no stored one.
pub(super) const INTERRUPTED: &str =
    "Interrupted before a result was recorded. The call may or may not have taken effect.";
/// The words that introduce a summary, which is sent as a message from the user.
pub(super) const SUMMARY_LEAD: &str = "Our conversation was summarised to save space. Carry on from this summary:";
/// What stands for a reply that was empty, or that the provider refused to finish.
const NO_REPLY: &str = "(no reply)";
/// What the user is made to say where two replies would otherwise meet.
const CONTINUE: &str = "Continue.";

/// The largest image that is sent, in bytes of base64. This is the smallest limit among providers.
const MAX_IMAGE_BYTES: usize = 5 * 1024 * 1024;
const MAX_TOOL_NAME_BYTES: usize = 64;

/// The conversation to send to `target`, made from the messages that are in context after `summary`. It has all the
/// properties that [`Entry`] lists, whatever was stored.
pub fn repair<'a>(messages: &'a [Arc<Message>], summary: Option<&MessageId>, target: &Target<'a>) -> Vec<Entry<'a>> {
    let visible = in_context(messages, summary);
    let mut builder = ConversationBuilder::new(target, visible.size_hint().1.unwrap_or(0));
    for (position, message) in visible {
        if message.is_summary {
            builder.add_user_content(vec![Content::Text(format!("{SUMMARY_LEAD}\n\n{}", message.text()).into())]);
            continue;
        }
        match message.role {
            Role::User => builder.add_prompt(position, message),
            Role::Assistant => builder.add_reply(position, message, &messages[position + 1..]),
            // A result is added together with its call, so one without a call is left out.
            Role::Tool | Role::System => {}
        }
    }
    // A request follows a reply if that was empty or broke off. Most providers refuse one that ends with it.
    if matches!(builder.entries.last(), Some(Entry::Assistant(_))) {
        builder.add_user_content(vec![Content::Text(CONTINUE.into())]);
    }
    if let Some(update) = target.appended.next {
        builder.add_update(update);
    }
    builder.entries
}

/// The conversation so far. In its methods, `position` is the index of a message among all stored messages.
struct ConversationBuilder<'a, 't> {
    target: &'t Target<'a>,
    /// Whether a prompt must not directly follow a result.
    must_alternate: bool,
    binds_thinking: bool,
    ids: CallIds<'a>,
    entries: Vec<Entry<'a>>,
    /// The results that follow the current reply and that no call has taken yet. The buffer is reused for each reply.
    unmatched_results: Vec<&'a ToolResult>,
    /// The stored id of each call of the latest reply, with the index of its result among the entries.
    latest_results: Vec<(&'a str, usize)>,
}

impl<'a, 't> ConversationBuilder<'a, 't> {
    fn new(target: &'t Target<'a>, expected_messages: usize) -> Self {
        let is_mistral = target.is_mistral();
        let format = if is_mistral { IdFormat::NineAlphanumerics } else { IdFormat::Identifier };
        Self {
            target,
            must_alternate: is_mistral || target.refused.prompt_after_result,
            binds_thinking: Family::of(&target.model.id).binds_thinking(),
            ids: CallIds::new(format, expected_messages / 2),
            entries: Vec::with_capacity(expected_messages),
            unmatched_results: Vec::new(),
            latest_results: Vec::new(),
        }
    }

    fn add_prompt(&mut self, position: usize, message: &'a Message) {
        let must_shorten = position < self.target.refused.prompts;
        let limit = self.target.model.window().result_bytes();
        let mut content = Vec::new();
        for part in &message.parts {
            let mut piece = match part {
                Part::Text(text) if !text.trim().is_empty() => Content::Text(text.into()),
                Part::Attachment(attachment) => self.attachment_content(position, attachment),
                Part::ShellCommand(run) => Content::Text(run.as_text().into()),
                _ => continue,
            };
            if must_shorten
                && let Content::Text(text) = &mut piece
                && text.len() > limit
            {
                *text = text::clip_middle(text, limit).into_owned().into();
            }
            content.push(piece);
        }
        self.add_user_content(content);
    }

    fn attachment_content(&self, position: usize, attachment: &'a Attachment) -> Content<'a> {
        match &attachment.content {
            AttachmentContent::Text { text, .. } => Content::Text(attached_text(attachment, text)),
            AttachmentContent::Media(media) => match self.placeholder(position, media) {
                Some(note) => Content::Text(note.into()),
                None => Content::Image(media),
            },
        }
    }

    /// Adds a user's entry, or extends the last entry if that is the user's too.
    fn add_user_content(&mut self, content: Vec<Content<'a>>) {
        if content.is_empty() {
            return;
        }
        match self.entries.last_mut() {
            Some(Entry::User(earlier)) => earlier.extend(content),
            Some(Entry::Result(_)) if self.must_alternate => {
                let filler = Reply { text: "I have the results.".into(), ..Reply::default() };
                self.entries.extend([Entry::Assistant(filler), Entry::User(content)]);
            }
            _ => self.entries.push(Entry::User(content)),
        }
    }

    /// Adds a reply, and then a result for each of its calls. The results are looked for in the `later` messages.
    fn add_reply(&mut self, position: usize, message: &'a Message, later: &'a [Arc<Message>]) {
        if !takes_models_turn(message) {
            return;
        }
        // A reply can neither start the conversation nor follow another reply.
        if matches!(self.entries.last(), None | Some(Entry::Assistant(_))) {
            self.entries.push(Entry::User(vec![Content::Text(CONTINUE.into())]));
        }
        let sent = if position >= self.target.appended.start { message.sent() } else { None };
        if let Some(update) = sent.and_then(|sent| sent.update.as_deref()) {
            self.add_update(update);
        }
        if is_unsendable_reply(message) {
            self.entries.push(Entry::Assistant(Reply { text: NO_REPLY.into(), ..Reply::default() }));
            return;
        }
        let until_next_reply = later.iter().take_while(|message| message.role != Role::Assistant);
        self.latest_results.clear();
        self.unmatched_results.clear();
        self.unmatched_results.extend(until_next_reply.flat_map(|message| message.tool_results()));

        // The reply comes before its results, but is filled in after them, once its calls have their ids.
        let reply_index = self.entries.len();
        self.entries.push(Entry::Assistant(Reply::default()));
        let mut calls = Vec::with_capacity(message.tool_calls().count());
        for stored_call in message.tool_calls() {
            let stored_result = self.take_result(stored_call, later);
            let call = self.repair_call(stored_call, sent);
            self.latest_results.push((&stored_call.id, self.entries.len()));
            self.entries.push(Entry::Result(self.repair_result(position, call.id.clone(), stored_result)));
            calls.push(call);
        }

        let reasoning = self.accepted_reasoning(position, message);
        let text = if message.text().trim().is_empty() { "" } else { message.text() };
        // Another model's order and labels mean nothing to this one.
        let order = match message.sent() {
            Some(sent) if self.target.wrote(message.model.as_ref()) => sent.blocks.as_slice(),
            _ => &[],
        };
        self.entries[reply_index] = Entry::Assistant(Reply { reasoning, text: text.into(), calls, order });
        if self.must_alternate {
            self.move_images_to_prompt(reply_index);
        }
    }

    /// Most APIs take a result's image only in a user's message, so it needs a reply before it, as any prompt does.
    fn move_images_to_prompt(&mut self, reply_index: usize) {
        let mut content = Vec::new();
        for entry in &mut self.entries[reply_index..] {
            if let Entry::Result(result) = entry
                && let Some(media) = result.image.take()
            {
                content.extend([Content::Text("An image from those results:".into()), Content::Image(media)]);
            }
        }
        self.add_user_content(content);
    }

    /// Adds what the model was told just before a reply, in the form that the request's extensions allow.
    fn add_update(&mut self, update: &'a Update) {
        let extensions = self.target.appended.extensions;
        let mut tools = Vec::new();
        for loaded in &update.loaded_tools {
            match (extensions.tool_loading, self.search_result(loaded)) {
                (ToolLoading::Wrapper, Some(result)) => *result.text.to_mut() += &format!("\n\n{}", loaded.text),
                (ToolLoading::Wrapper, None) => {}
                (ToolLoading::References, Some(result)) => result.tool_references.push(&loaded.tool.name),
                (ToolLoading::References | ToolLoading::AdditionalTools, _) => tools.push(&loaded.tool),
            }
        }
        if extensions.system_messages && !(update.note.is_empty() && tools.is_empty()) {
            self.entries.push(Entry::System(SystemUpdate { text: &update.note, tools }));
        } else if !update.note.is_empty() {
            self.add_user_content(vec![Content::Text(update.note.as_str().into())]);
        }
    }

    /// Finds the result, among those of the latest reply, of the search that asked for a tool.
    fn search_result(&mut self, loaded: &LoadedTool) -> Option<&mut CallResult<'a>> {
        let search_call = loaded.search_call.as_deref()?;
        let (_, index) = self.latest_results.iter().find(|(call, _)| *call == search_call)?;
        match &mut self.entries[*index] {
            Entry::Result(result) => Some(result),
            _ => None,
        }
    }

    fn take_result(&mut self, call: &ToolCall, later: &'a [Arc<Message>]) -> Option<&'a ToolResult> {
        match self.unmatched_results.iter().position(|result| result.call_id == call.id) {
            Some(index) => Some(self.unmatched_results.remove(index)),
            None => late_result(call, later),
        }
    }

    /// The blocks of a reply's reasoning that may be sent back. A model accepts only its own, and most APIs accept only
    /// signed ones.
    fn accepted_reasoning(&self, position: usize, message: &'a Message) -> Vec<&'a Reasoning> {
        if !self.target.wrote(message.model.as_ref()) || position < self.target.refused.reasoning {
            return Vec::new();
        }
        // Without a record of its request, a reply is not known to stand in the conversation that it was written in.
        if self.binds_thinking && (position < self.target.appended.broken_at || message.sent().is_none()) {
            return Vec::new();
        }
        let is_accepted = |block: &&Reasoning| match self.target.api {
            Api::Messages | Api::Responses | Api::Gemini => block.signature.is_some(),
            Api::Chat => !block.text.is_empty() || block.signature.is_some(),
        };
        message.reasoning().filter(is_accepted).collect()
    }

    /// A call goes back as the model wrote it, except for an id, a name or arguments that a provider would reject.
    fn repair_call(&mut self, call: &'a ToolCall, sent: Option<&'a Sent>) -> Call<'a> {
        let written = sent.and_then(|sent| sent.written_calls.iter().find(|written| written.id == call.id));
        if let Some(written) = written
            && is_valid_name(&written.name)
            && is_json_object(&written.input)
        {
            return Call { id: self.ids.assign(&call.id), name: written.name.as_str().into(), input: &written.input };
        }
        let input = if is_json_object(&call.input) { &call.input } else { "{}" };
        let name = if is_valid_name(&call.name) { &call.name } else { "unknown_tool" };
        Call { id: self.ids.assign(&call.id), name: name.into(), input }
    }

    fn repair_result(&self, position: usize, call_id: Cow<'a, str>, stored: Option<&'a ToolResult>) -> CallResult<'a> {
        let Some(stored) = stored else {
            return CallResult { call_id, text: INTERRUPTED.into(), is_error: true, ..CallResult::default() };
        };
        let text = if stored.content.trim_start().is_empty() { "(no output)" } else { &stored.content };
        let image = stored.media.as_ref();
        let is_error = stored.is_error;
        match image.and_then(|media| self.placeholder(position, media)) {
            Some(note) => {
                CallResult { call_id, text: format!("{text}\n{note}").into(), is_error, ..CallResult::default() }
            }
            None => CallResult { call_id, text: text.into(), image, is_error, ..CallResult::default() },
        }
    }

    /// The note that is sent in place of `media`, or `None` if it can be sent itself.
    fn placeholder(&self, position: usize, media: &Media) -> Option<&'static str> {
        if !media.is_image() || media.base64.is_empty() {
            Some("[A file was left out: it is neither text nor a supported image.]")
        } else if !self.target.model.supports_attachments {
            Some("[An image was left out: this model does not take images.]")
        } else if media.base64.len() > MAX_IMAGE_BYTES || position < self.target.refused.images {
            Some("[An image was left out: the provider does not accept it.]")
        } else {
            None
        }
    }
}

fn is_valid_name(tool: &str) -> bool {
    call_ids::is_identifier(tool, MAX_TOOL_NAME_BYTES)
}

fn is_json_object(text: &str) -> bool {
    text.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Wraps the text of an attachment in a tag that tells the model where it came from. Crush's own notices need none.
fn attached_text<'a>(attachment: &Attachment, text: &'a str) -> Cow<'a, str> {
    if let Some(event) = attachment.hook_event() {
        return format!("<user-hook event=\"{event}\">\n{text}\n</user-hook>").into();
    }
    if attachment.is_notice() {
        return text.into();
    }
    format!("<file path=\"{}\">\n{text}\n</file>", text::attribute(&attachment.path)).into()
}

/// Finds a result that was stored late, after messages from another process. The search stops at a later call with the
/// same id, because the results after that call belong to it.
fn late_result<'a>(call: &ToolCall, later: &'a [Arc<Message>]) -> Option<&'a ToolResult> {
    let unclaimed = later.iter().take_while(|message| message.tool_calls().all(|other| other.id != call.id));
    unclaimed.flat_map(|message| message.tool_results()).find(|result| result.call_id == call.id)
}
