//! Keeps the transcript's items in step with the session's messages, as those are added and changed.

use std::ops::Range;
use std::sync::Arc;

use crush_domain::session::message::{Delta, FinishReason, Message, MessageId};
use crush_domain::turn::Outcome;

use super::context::RenderContext;
use super::item::{Item, latest_reply_index};
use super::item_kind::ItemKind;
use super::layout::Layout;
use super::note::Note;

/// A session's messages, and the items that show them.
#[derive(Default)]
pub(super) struct ItemList {
    messages: Vec<Arc<Message>>,
    /// The items are in the order of their messages. A note follows the message that was last when it was added.
    items: Vec<Item>,
}

/// How the text of a message has changed, which decides how much of its layout can be kept.
#[derive(Clone, Copy)]
enum TextChange {
    /// The new text starts with the old one.
    Appended,
    Replaced,
}

impl ItemList {
    pub(super) fn new(messages: Vec<Arc<Message>>) -> Self {
        let mut list = Self::default();
        for message in messages {
            list.push_message(message);
        }
        list
    }

    pub(super) fn messages(&self) -> &[Arc<Message>] {
        &self.messages
    }

    /// Returns the model's last message.
    pub(super) fn latest_reply(&self) -> Option<&Arc<Message>> {
        self.messages.get(latest_reply_index(&self.messages)?)
    }

    /// Returns the text of the last message, if the model wrote it and it is not a summary or empty.
    pub(super) fn final_answer(&self) -> Option<&str> {
        let last = self.messages.last()?;
        let text = last.text().trim();
        if last.model.is_none() || last.is_summary || text.is_empty() {
            return None;
        }
        Some(text)
    }

    /// Returns the prompts that the user has typed, with the latest first.
    pub(super) fn prompts(&self) -> impl Iterator<Item = String> {
        self.messages.iter().rev().filter(|message| !message.is_summary).filter_map(|message| message.typed())
    }

    /// Returns the number of items.
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(super) fn get_mut(&mut self, index: usize) -> Option<&mut Item> {
        self.items.get_mut(index)
    }

    pub(super) fn into_items(self) -> Vec<Item> {
        self.items
    }

    /// Returns the index of the last item that is not a note or the line that ends a turn.
    pub(super) fn last_content_index(&self) -> Option<usize> {
        self.items.iter().rposition(|item| !matches!(item.kind(), ItemKind::Ending | ItemKind::Note(_)))
    }

    #[cfg(test)]
    pub(super) fn laid_out_count(&self) -> usize {
        self.items.iter().filter(|item| item.is_laid_out()).count()
    }

    /// Gives access to the rows of the items at `width`. Nothing is laid out until it is asked for.
    pub(super) fn layout<'a>(&'a mut self, width: u16, context: &'a RenderContext<'a>) -> Layout<'a> {
        Layout::new(&mut self.items, &self.messages, width.into(), context)
    }

    /// Returns the text that copying the item at `index` gives.
    pub(super) fn copy_text(&self, index: usize, context: &RenderContext) -> Option<String> {
        Some(self.items.get(index)?.copy_text(&self.messages, context))
    }

    pub(super) fn scroll_sideways(&mut self, index: usize, direction: isize) {
        if let Some(item) = self.items.get_mut(index) {
            item.scroll_sideways(direction);
        }
    }

    /// Adds a message, or replaces the one that has its id.
    pub(super) fn upsert(&mut self, message: Arc<Message>) {
        self.remove_running_shell();
        let Some(index) = self.find_message(&message.id) else {
            self.push_message(message);
            return;
        };
        let is_appended = message.text().starts_with(self.messages[index].text());
        self.messages[index] = message;
        self.update_items(index, if is_appended { TextChange::Appended } else { TextChange::Replaced });
    }

    /// Adds the next streamed piece to a message.
    pub(super) fn append(&mut self, id: &MessageId, delta: &Delta) {
        let Some(index) = self.find_message(id) else { return };
        // The time is left at 0, because the duration of reasoning is shown only once the stored message has arrived.
        Arc::make_mut(&mut self.messages[index]).append(delta, 0);
        self.update_items(index, TextChange::Appended);
    }

    pub(super) fn add_note(&mut self, note: Note) {
        self.push_after_last_message(ItemKind::Note(note));
    }

    /// Shows a shell command of the user's while it runs. The item is removed when the command's message arrives.
    pub(super) fn start_shell(&mut self, command: String) {
        self.push_after_last_message(ItemKind::RunningShell(command));
    }

    /// Shows what a running tool call has printed so far. An empty `call_id` means the user's own shell command.
    pub(super) fn show_output(&mut self, call_id: &str, output: String) {
        let index =
            if call_id.is_empty() { self.find_running_shell() } else { self.find_call(call_id, self.messages.len()) };
        if let Some(index) = index {
            self.items[index].set_live_output(output);
        }
    }

    /// Adds a note that says why a turn ended, unless it ended normally.
    pub(super) fn turn_ended(&mut self, outcome: Outcome) {
        self.remove_running_shell();
        let note = match outcome {
            Outcome::Done => return,
            Outcome::Cancelled => Note::info("Cancelled"),
            Outcome::Denied => Note::info("Denied. Say what to do instead."),
            Outcome::Stopped(failure) => Note::warning(failure),
            Outcome::Failed(failure) => Note::error(failure),
        };
        if let Some(index) = self.find_ending_repeated_by(&note) {
            self.items.remove(index);
        }
        self.add_note(note);
    }

    /// Finds the ending of the last reply, if that would only say the same as `note`.
    fn find_ending_repeated_by(&self, note: &Note) -> Option<usize> {
        let index = self.items.iter().rposition(|item| item.kind().is_from_message())?;
        let item = &self.items[index];
        if *item.kind() != ItemKind::Ending {
            return None;
        }
        let finish = self.messages[item.message_index()].finish.as_ref()?;
        let is_repeated = match finish.reason {
            FinishReason::EndTurn => false,
            FinishReason::Error => note.text().contains(&finish.message),
            _ => true,
        };
        is_repeated.then_some(index)
    }

    fn push_message(&mut self, message: Arc<Message>) {
        let index = self.messages.len();
        self.items.extend(ItemKind::for_message(&message).map(|kind| Item::new(index, kind)));
        self.messages.push(message);
        self.link_results(index);
    }

    fn push_after_last_message(&mut self, kind: ItemKind) {
        self.items.push(Item::new(self.messages.len().saturating_sub(1), kind));
    }

    /// Brings the items of a changed message up to date. An item that still exists keeps its state, such as its fold.
    fn update_items(&mut self, message_index: usize, change: TextChange) {
        let range = self.items_of_message(message_index);
        let mut old_items: Vec<_> = self.items.drain(range.clone()).collect();
        for (offset, kind) in ItemKind::for_message(&self.messages[message_index]).enumerate() {
            let mut item = match old_items.iter().position(|item| *item.kind() == kind) {
                Some(index) => old_items.remove(index),
                None => Item::new(message_index, kind),
            };
            match change {
                TextChange::Appended => item.text_appended(),
                TextChange::Replaced => item.clear_cache(),
            }
            self.items.insert(range.start + offset, item);
        }
        self.link_results(message_index);
    }

    /// Returns the indices of a message's items. If it has none, the range is empty and lies where they would go.
    fn items_of_message(&self, message_index: usize) -> Range<usize> {
        let is_own = |item: &Item| item.message_index() == message_index && item.kind().is_from_message();
        let end = match self.items.iter().rposition(is_own) {
            Some(last) => last + 1,
            None => self.items.partition_point(|item| item.message_index() < message_index),
        };
        let count = self.items[..end].iter().rev().take_while(|item| is_own(item)).count();
        end - count..end
    }

    /// Links each tool result in a message to the item of its call.
    fn link_results(&mut self, message_index: usize) {
        for result in self.messages[message_index].tool_results() {
            if let Some(index) = self.find_call(&result.call_id, message_index) {
                self.items[index].set_result(message_index);
            }
        }
    }

    fn find_message(&self, id: &MessageId) -> Option<usize> {
        self.messages.iter().rposition(|message| message.id == *id)
    }

    /// Finds the item of a tool call. Different replies may use the same call id, so this looks only in the latest
    /// reply before the message at the index `before`.
    fn find_call(&self, call_id: &str, before: usize) -> Option<usize> {
        let reply_index = latest_reply_index(&self.messages[..before])?;
        let call_index = self.messages[reply_index].tool_calls().position(|call| call.id == call_id)?;
        let kind = ItemKind::ToolCall(call_index);
        self.items.iter().rposition(|item| item.message_index() == reply_index && *item.kind() == kind)
    }

    /// Finds the item of the user's running shell command, which only notes can follow.
    fn find_running_shell(&self) -> Option<usize> {
        let index = self.items.iter().rposition(|item| !matches!(item.kind(), ItemKind::Note(_)))?;
        matches!(self.items[index].kind(), ItemKind::RunningShell(_)).then_some(index)
    }

    fn remove_running_shell(&mut self) {
        if let Some(index) = self.find_running_shell() {
            self.items.remove(index);
        }
    }
}
