//! A session's messages, as items that are laid out only when they come into view.

mod item;
mod note;
mod pointer;
mod print;
mod prose;
mod search;
mod tool;
mod view;
mod walk;

use std::sync::Arc;

use crush_domain::session::message::{Delta, FinishReason, Message, MessageId, Role};
use crush_domain::turn::Outcome;

use self::item::{Item, Kind};
pub(crate) use self::note::Note;
pub(crate) use self::pointer::MouseGesture;
use self::pointer::Pointer;
pub use self::print::transcript_text;
use self::search::Search;
pub(crate) use self::tool::todo_mark;
use self::view::View;
pub(crate) use self::view::{RenderContext, TurnProgress};

#[derive(Default)]
pub(crate) struct Transcript {
    messages: Vec<Arc<Message>>,
    /// In the order of their messages. A note follows the message that was last when it came.
    items: Vec<Item>,
    view: View,
    pointer: Pointer,
    search: Option<Search>,
}

impl Transcript {
    pub(crate) fn new(messages: Vec<Arc<Message>>) -> Self {
        let mut transcript = Self::default();
        messages.into_iter().for_each(|message| transcript.push(message));
        transcript
    }

    pub(crate) fn messages(&self) -> &[Arc<Message>] {
        &self.messages
    }

    pub(crate) fn latest_reply(&self) -> Option<&Arc<Message>> {
        self.messages.get(latest_reply(&self.messages)?)
    }

    /// Adds a message, or replaces the one with its id.
    pub(crate) fn upsert(&mut self, message: Arc<Message>) {
        self.end_shell();
        let Some(index) = self.position(&message.id) else { return self.push(message) };
        let only_grew = message.text().starts_with(self.messages[index].text());
        self.messages[index] = message;
        self.revise(index, only_grew);
    }

    pub(crate) fn append(&mut self, id: &MessageId, delta: &Delta) {
        if let Some(index) = self.position(id) {
            // The times of reasoning are not shown.
            Arc::make_mut(&mut self.messages[index]).append(delta, 0);
            self.revise(index, true);
        }
    }

    pub(crate) fn add_note(&mut self, note: Note) {
        self.items.push(Item::new(self.messages.len().saturating_sub(1), Kind::Note(note)));
    }

    /// Shows the user's own command until its message comes.
    pub(crate) fn start_shell(&mut self, command: String) {
        self.items.push(Item::new(self.messages.len().saturating_sub(1), Kind::RunningShell(command)));
    }

    fn shell(&self) -> Option<usize> {
        let mut unstored = self.items.iter().enumerate().rev().take_while(|(_, item)| !item.kind.is_of_a_message());
        unstored.find(|(_, item)| matches!(item.kind, Kind::RunningShell(_))).map(|(index, _)| index)
    }

    fn end_shell(&mut self) {
        if let Some(index) = self.shell() {
            self.items.remove(index);
        }
    }

    /// `call` is empty for the user's own command.
    pub(crate) fn show_output(&mut self, call: &str, output: String) {
        let item = if call.is_empty() { self.shell() } else { self.item_of_call(self.messages.len(), call) };
        if let Some(item) = item {
            self.items[item].set_output(output);
        }
    }

    /// Says why a turn ended, in place of what its last reply says of the same thing.
    pub(crate) fn turn_ended(&mut self, outcome: Outcome) {
        self.end_shell();
        let note = match outcome {
            Outcome::Done => return,
            Outcome::Cancelled => Note::aside("Cancelled"),
            Outcome::Denied => Note::aside("Denied. Say what to do instead."),
            Outcome::Stopped(failure) => Note::warning(failure),
            Outcome::Failed(failure) => Note::error(failure),
        };
        if let Some(last) = self.items.iter().rposition(|item| item.kind.is_of_a_message())
            && self.items[last].kind == Kind::Ending
            && let Some(finish) = &self.messages[self.items[last].message].finish
            && finish.reason != FinishReason::EndTurn
            && (finish.reason != FinishReason::Error || note.repeats(&finish.message))
        {
            self.items.remove(last);
        }
        self.add_note(note);
    }

    /// The last message, if it is the model's and no summary.
    pub(crate) fn final_answer(&self) -> Option<&str> {
        let last = self.messages.last().filter(|last| last.model.is_some() && !last.is_summary)?;
        Some(last.text().trim()).filter(|text| !text.is_empty())
    }

    /// What the user has typed, the latest first.
    pub(crate) fn prompts(&self) -> impl Iterator<Item = String> {
        self.messages.iter().rev().filter(|message| !message.is_summary).filter_map(|message| message.typed())
    }

    fn position(&self, id: &MessageId) -> Option<usize> {
        self.messages.iter().rposition(|message| message.id == *id)
    }

    fn push(&mut self, message: Arc<Message>) {
        let index = self.messages.len();
        self.items.extend(Kind::all_of(&message).map(|kind| Item::new(index, kind)));
        self.messages.push(message);
        self.attach_results(index);
    }

    /// Brings a changed message's items up to date. Those that remain keep their state.
    fn revise(&mut self, index: usize, only_grew: bool) {
        let is_own = |item: &Item| item.message == index && item.kind.is_of_a_message();
        let end = self.items.iter().rposition(is_own).map(|last| last + 1);
        let end = end.unwrap_or_else(|| self.items.partition_point(|item| item.message < index));
        let start = end - self.items[..end].iter().rev().take_while(|item| is_own(item)).count();
        let mut old: Vec<_> = self.items.drain(start..end).collect();
        let new = Kind::all_of(&self.messages[index]).map(|kind| match old.iter().position(|item| item.kind == kind) {
            Some(found) => old.remove(found).revised(only_grew),
            None => Item::new(index, kind),
        });
        self.items.splice(start..start, new);
        self.attach_results(index);
    }

    fn attach_results(&mut self, index: usize) {
        for result in self.messages[index].tool_results() {
            if let Some(item) = self.item_of_call(index, &result.call_id) {
                self.items[item].set_result(index);
            }
        }
    }

    /// Call ids repeat between replies, so it is looked for in the latest reply `before` a message.
    fn item_of_call(&self, before: usize, id: &str) -> Option<usize> {
        let reply = latest_reply(&self.messages[..before])?;
        let call = self.messages[reply].tool_calls().position(|call| call.id == id)?;
        self.items.iter().rposition(|item| item.message == reply && item.kind == Kind::Call(call))
    }
}

fn latest_reply(messages: &[Arc<Message>]) -> Option<usize> {
    messages.iter().rposition(|message| message.role == Role::Assistant)
}
