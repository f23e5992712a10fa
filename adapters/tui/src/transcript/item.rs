//! One entry of the transcript, with the cache of its rows.

use std::sync::Arc;

use crush_domain::session::message::{Message, Part, Role, ShellCommand, ToolCall, ToolResult};

use super::context::{MARK_COLUMNS, RenderContext};
use super::fold::Fold;
use super::item_kind::ItemKind;
use super::prose;
use super::tool_call::{CallState, CallView};
use crate::markdown::Markdown;
use crate::widgets::row::{Row, into_rows};

/// The characters that mark emphasis and code within a line of Markdown. They are not shown, so a search ignores them.
const INLINE_MARKUP: [char; 3] = ['*', '`', '~'];
/// One step of scrolling sideways moves output by this many columns.
const SIDEWAYS_STEP: isize = 8;

/// An entry of the transcript. It refers to messages by their index, so its methods are given all of the messages.
pub(super) struct Item {
    /// The index of the message that the item shows. For an item that shows none, it is the message that it follows.
    message_index: usize,
    kind: ItemKind,
    /// For a tool call that has a result, this is the index of the message with the result.
    result_index: Option<usize>,
    fold: Fold,
    /// What a running command has printed so far.
    live_output: String,
    /// The cache is boxed, so that an item that has never been in view costs little memory.
    cache: Option<Box<LayoutCache>>,
}

#[derive(Default)]
struct LayoutCache {
    /// What the rows were laid out for. It is `None` once the item has changed.
    key: Option<LayoutKey>,
    /// The rows of any item but an answer.
    rows: Vec<Row>,
    /// The rows of an answer.
    markdown: Markdown,
    /// The view of a call is kept when the width changes, because it may hold a diff that was slow to compute.
    call_view: Option<CallView>,
    /// How many columns the output of a call is scrolled to the right.
    sideways_offset: usize,
    /// Whether the rows leave out some of the reasoning.
    is_reasoning_cut: bool,
}

/// The inputs of a layout that can change while the item itself does not.
#[derive(Clone, Copy, PartialEq)]
struct LayoutKey {
    width: usize,
    call_state: Option<CallState>,
}

impl Item {
    pub(super) fn new(message_index: usize, kind: ItemKind) -> Self {
        Self { message_index, kind, result_index: None, fold: Fold::Collapsed, live_output: String::new(), cache: None }
    }

    pub(super) fn message_index(&self) -> usize {
        self.message_index
    }

    pub(super) fn kind(&self) -> &ItemKind {
        &self.kind
    }

    /// Discards what is cached, after the item's message has changed in any way.
    pub(super) fn clear_cache(&mut self) {
        self.cache = None;
    }

    /// Discards what is out of date after the message's text has only grown. An answer keeps its finished Markdown.
    pub(super) fn text_appended(&mut self) {
        if self.kind == ItemKind::Answer {
            self.invalidate_rows();
        } else {
            self.clear_cache();
        }
    }

    /// Makes the next [`Item::rows`] lay the item out again, but keeps the rest of the cache.
    fn invalidate_rows(&mut self) {
        if let Some(cache) = &mut self.cache {
            cache.key = None;
        }
    }

    /// Records which message holds the result of this call. The result replaces the live output.
    pub(super) fn set_result(&mut self, message_index: usize) {
        self.result_index = Some(message_index);
        self.set_live_output(String::new());
    }

    pub(super) fn set_live_output(&mut self, output: String) {
        self.live_output = output;
        self.clear_cache();
    }

    pub(super) fn is_foldable(&self) -> bool {
        matches!(
            self.kind,
            ItemKind::Reasoning | ItemKind::ToolCall(_) | ItemKind::Shell(_) | ItemKind::RunningShell(_)
        )
    }

    /// Whether expanding the item would change its fold.
    pub(super) fn can_expand(&self) -> bool {
        self.is_foldable() && self.fold != Fold::Expanded
    }

    /// Expands the item by one step, or collapses it if all of it is shown.
    pub(super) fn toggle_fold(&mut self) {
        let is_reasoning_cut = self.cache.as_ref().is_some_and(|cache| cache.is_reasoning_cut);
        self.set_fold(match self.fold {
            Fold::Collapsed if is_reasoning_cut => Fold::Partial,
            Fold::Partial if is_reasoning_cut => Fold::Expanded,
            Fold::Collapsed => Fold::Expanded,
            Fold::Partial | Fold::Expanded => Fold::Collapsed,
        });
    }

    /// This does nothing to an item that is not foldable.
    pub(super) fn set_fold(&mut self, fold: Fold) {
        if self.is_foldable() && self.fold != fold {
            self.fold = fold;
            self.invalidate_rows();
        }
    }

    /// Scrolls a call's output one step to the left (-1) or to the right (1). It stops when the longest line ends in
    /// the middle of the item.
    pub(super) fn scroll_sideways(&mut self, direction: isize) {
        let Some(cache) = self.cache.as_deref_mut() else { return };
        let Some(call_view) = &cache.call_view else { return };
        let half_width = cache.key.map_or(0, |key| key.width / 2);
        let max_offset = call_view.scrollable_width().saturating_sub(half_width);
        cache.sideways_offset = cache.sideways_offset.saturating_add_signed(direction * SIDEWAYS_STEP).min(max_offset);
        self.invalidate_rows();
    }

    #[cfg(test)]
    pub(super) fn is_laid_out(&self) -> bool {
        self.cache.is_some()
    }

    /// Returns the column at which the item's rows are drawn. An answer has no mark, so it is indented by the width of
    /// one to line up with the other items.
    pub(super) fn indent(&self) -> usize {
        if self.kind == ItemKind::Answer { MARK_COLUMNS } else { 0 }
    }

    /// Returns the item's rows. It is laid out only if the cached rows are out of date.
    pub(super) fn rows(&mut self, messages: &[Arc<Message>], width: usize, context: &RenderContext) -> &[Row] {
        let key = LayoutKey { width, call_state: self.call_state(messages, context) };
        let mut cache = self.cache.take().unwrap_or_default();
        if cache.key != Some(key) {
            self.lay_out(&mut cache, key, messages, context);
        }
        let cache = self.cache.insert(cache);
        if self.kind == ItemKind::Answer { cache.markdown.rows() } else { &cache.rows }
    }

    fn lay_out(&self, cache: &mut LayoutCache, key: LayoutKey, messages: &[Arc<Message>], context: &RenderContext) {
        let LayoutKey { width, call_state } = key;
        match &self.kind {
            ItemKind::Note(note) => cache.rows = into_rows(note.lines(width)),
            ItemKind::Prompt => cache.rows = prose::prompt(&messages[self.message_index], width),
            ItemKind::SummaryHeading => cache.rows = prose::summary_heading(width),
            ItemKind::Reasoning => {
                let reasoning = prose::reasoning(&messages[self.message_index], self.fold, width);
                cache.rows = reasoning.rows;
                cache.is_reasoning_cut = reasoning.is_cut;
            }
            ItemKind::Answer => {
                cache.markdown.update(messages[self.message_index].text(), width.saturating_sub(MARK_COLUMNS));
            }
            ItemKind::ToolCall(_) | ItemKind::Shell(_) | ItemKind::RunningShell(_) => {
                let view = cache.call_view.get_or_insert_with(|| self.call_view(messages, context).unwrap_or_default());
                cache.rows = view.rows(call_state, self.fold, cache.sideways_offset, width);
            }
            ItemKind::Ending => cache.rows = prose::ending(&messages[..=self.message_index], width),
        }
        cache.key = Some(key);
    }

    /// Returns the text that copying the item gives.
    pub(super) fn copy_text(&self, messages: &[Arc<Message>], context: &RenderContext) -> String {
        match self.call_view(messages, context) {
            Some(view) => view.text(),
            None => self.source_texts(messages).join("\n\n"),
        }
    }

    /// Whether the item's source holds `query`, which must be in lower case. This does not lay the item out.
    pub(super) fn contains(&self, messages: &[Arc<Message>], query: &str) -> bool {
        self.source_texts(messages).iter().any(|text| {
            let text = text.to_lowercase();
            text.contains(query) || (self.kind == ItemKind::Answer && text.replace(INLINE_MARKUP, "").contains(query))
        })
    }

    /// Returns the texts that the item shows, as they were written.
    fn source_texts<'a>(&'a self, messages: &'a [Arc<Message>]) -> Vec<&'a str> {
        if let ItemKind::Note(note) = &self.kind {
            return vec![note.text()];
        }
        if let Some(shell) = self.shell_command(messages) {
            return vec![&shell.command, &shell.output];
        }
        if let Some(call) = self.tool_call(messages) {
            let result = self.tool_result(call, messages);
            return vec![&call.input, result.map_or("", |result| &result.content)];
        }
        let Some(message) = messages.get(self.message_index) else { return Vec::new() };
        match self.kind {
            ItemKind::Prompt | ItemKind::Answer => vec![message.text()],
            ItemKind::Reasoning => message.reasoning().map(|block| &*block.text).collect(),
            ItemKind::Ending => message.finish.iter().map(|finish| &*finish.message).collect(),
            _ => Vec::new(),
        }
    }

    fn tool_call<'a>(&self, messages: &'a [Arc<Message>]) -> Option<&'a ToolCall> {
        let ItemKind::ToolCall(index) = self.kind else { return None };
        messages[self.message_index].tool_calls().nth(index)
    }

    fn tool_result<'a>(&self, call: &ToolCall, messages: &'a [Arc<Message>]) -> Option<&'a ToolResult> {
        messages[self.result_index?].tool_results().find(|result| result.call_id == call.id)
    }

    fn shell_command<'a>(&self, messages: &'a [Arc<Message>]) -> Option<&'a ShellCommand> {
        let ItemKind::Shell(index) = self.kind else { return None };
        match &messages[self.message_index].parts[index] {
            Part::ShellCommand(shell) => Some(shell),
            _ => None,
        }
    }

    /// Returns the state of a call that has no result yet, and `None` for any other item.
    fn call_state(&self, messages: &[Arc<Message>], context: &RenderContext) -> Option<CallState> {
        if let ItemKind::RunningShell(_) = self.kind {
            return Some(CallState::Running);
        }
        if self.result_index.is_some() {
            return None;
        }
        let call = self.tool_call(messages)?;
        // A turn works only on the calls of the latest reply.
        match context.turn {
            Some(turn) if latest_reply_index(messages) == Some(self.message_index) => {
                Some(CallState::during(turn, &call.id))
            }
            _ => Some(CallState::Abandoned),
        }
    }

    /// Builds the view of a tool call or a shell command, and returns `None` for any other item.
    fn call_view(&self, messages: &[Arc<Message>], context: &RenderContext) -> Option<CallView> {
        if let ItemKind::RunningShell(command) = &self.kind {
            return Some(CallView::for_running_shell(command, &self.live_output));
        }
        if let Some(shell) = self.shell_command(messages) {
            return Some(CallView::for_shell(shell));
        }
        let call = self.tool_call(messages)?;
        Some(CallView::for_tool_call(call, self.tool_result(call, messages), &self.live_output, context))
    }
}

/// Returns the index of the model's last message.
pub(super) fn latest_reply_index(messages: &[Arc<Message>]) -> Option<usize> {
    messages.iter().rposition(|message| message.role == Role::Assistant)
}
