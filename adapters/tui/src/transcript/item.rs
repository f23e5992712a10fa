//! One entry of the transcript, and its lines.

use std::sync::Arc;

use crush_domain::session::message::{FinishReason, Message, Part, Role, ToolCall, ToolResult};
use ratatui::text::Span;

use super::tool::{CallState, CallView};
use super::{Note, RenderContext, latest_reply, prose};
use crate::markdown::Markdown;
use crate::theme::styles;
use crate::widgets::row::{Row, into_rows};
use crate::widgets::text::shorten;

/// Every item's text starts this far in, behind its mark.
pub(super) const MARK_COLUMNS: usize = 2;
/// Markdown's marks within a line, which do not show.
const EMPHASIS: [char; 3] = ['*', '`', '~'];
const SIDEWAYS_STEP: isize = 8;

#[derive(PartialEq)]
pub(super) enum Kind {
    Prompt,
    SummaryMark,
    Reasoning,
    Answer,
    /// By its place among the message's calls.
    Call(usize),
    /// By its place among the message's parts.
    Shell(usize),
    Ending,
    Note(Note),
    /// The user's own command, until it is a message.
    RunningShell(String),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Fold {
    #[default]
    Collapsed,
    /// Only reasoning has this step.
    Partial,
    Whole,
}

impl Kind {
    pub(super) fn is_of_a_message(&self) -> bool {
        !matches!(self, Self::Note(_) | Self::RunningShell(_))
    }

    pub(super) fn all_of(message: &Message) -> impl Iterator<Item = Self> {
        let has_text = !message.text().trim_start().is_empty();
        let is_prompt = message.role == Role::User && !message.is_summary;
        let has_attachment = message.parts.iter().any(|part| matches!(part, Part::Attachment(_)));
        let calls = message.tool_calls().count();
        let has_ending = message.finish.as_ref().is_some_and(|finish| match finish.reason {
            FinishReason::EndTurn => calls == 0 && !message.is_summary,
            FinishReason::ToolUse | FinishReason::Unknown => false,
            _ => true,
        });
        let start = [
            (is_prompt && (has_text || has_attachment), Self::Prompt),
            (message.is_summary, Self::SummaryMark),
            (message.reasoning().any(|block| !block.text.trim_start().is_empty()), Self::Reasoning),
            (has_text && (message.role == Role::Assistant || message.is_summary), Self::Answer),
        ];
        let commands = message.parts.iter().enumerate().filter(|(_, part)| matches!(part, Part::ShellCommand(_)));
        (start.into_iter().filter_map(|(present, kind)| present.then_some(kind)))
            .chain((0..calls).map(Self::Call))
            .chain(commands.map(|(index, _)| Self::Shell(index)))
            .chain(has_ending.then_some(Self::Ending))
    }
}

pub(super) struct Item {
    pub message: usize,
    pub kind: Kind,
    /// The message that holds a call's result.
    result: Option<usize>,
    fold: Fold,
    /// What a running command has printed.
    output: String,
    /// Boxed, so that an item that was never seen costs little.
    cache: Option<Box<Cache>>,
}

#[derive(Default)]
struct Cache {
    /// What the rows were made for; `None` once the item has changed.
    key: Option<(usize, Option<CallState>)>,
    rows: Vec<Row>,
    hides_reasoning: bool,
    shift: usize,
    markdown: Markdown,
    /// Kept across widths, since it may hold a diff.
    call: Option<CallView>,
}

impl Item {
    pub(super) fn new(message: usize, kind: Kind) -> Self {
        Self { message, kind, result: None, fold: Fold::Collapsed, output: String::new(), cache: None }
    }

    /// The item after its message changed. Finished Markdown stays if the text only grew.
    pub(super) fn revised(mut self, only_grew: bool) -> Self {
        match &mut self.cache {
            Some(cache) if only_grew && self.kind == Kind::Answer => cache.key = None,
            _ => self.cache = None,
        }
        self
    }

    pub(super) fn set_result(&mut self, message: usize) {
        self.result = Some(message);
        self.set_output(String::new());
    }

    pub(super) fn set_output(&mut self, output: String) {
        (self.output, self.cache) = (output, None);
    }

    pub(super) fn is_remark(&self) -> bool {
        matches!(self.kind, Kind::Ending | Kind::Note(_))
    }

    /// Returns whether that changed it.
    pub(super) fn toggle(&mut self) -> bool {
        let hides_reasoning = self.cache.as_ref().is_some_and(|cache| cache.hides_reasoning);
        self.set_fold(match self.fold {
            Fold::Collapsed if hides_reasoning => Fold::Partial,
            Fold::Partial if hides_reasoning => Fold::Whole,
            Fold::Collapsed => Fold::Whole,
            _ => Fold::Collapsed,
        })
    }

    pub(super) fn expand(&mut self) -> bool {
        self.set_fold(Fold::Whole)
    }

    pub(super) fn collapse(&mut self) {
        self.set_fold(Fold::Collapsed);
    }

    fn set_fold(&mut self, fold: Fold) -> bool {
        let changes = self.fold != fold
            && matches!(self.kind, Kind::Reasoning | Kind::Call(_) | Kind::Shell(_) | Kind::RunningShell(_));
        if changes {
            self.fold = fold;
            self.cache.iter_mut().for_each(|cache| cache.key = None);
        }
        changes
    }

    /// Scrolls output sideways.
    pub(super) fn shift(&mut self, direction: isize) {
        if let Some(Cache { key, shift, call: Some(call), .. }) = self.cache.as_deref_mut() {
            let furthest = call.reach().saturating_sub(key.take().map_or(0, |(width, _)| width / 2));
            *shift = shift.saturating_add_signed(direction * SIDEWAYS_STEP).min(furthest);
        }
    }

    #[cfg(test)]
    pub(super) fn is_laid_out(&self) -> bool {
        self.cache.is_some()
    }

    /// Markdown's rows have no mark of their own, and are drawn this far in.
    pub(super) fn indent(&self) -> usize {
        if self.kind == Kind::Answer { MARK_COLUMNS } else { 0 }
    }

    pub(super) fn rows(&mut self, messages: &[Arc<Message>], width: usize, context: &RenderContext) -> &[Row] {
        let state = self.call_state(messages, context);
        let mut cache = self.cache.take().unwrap_or_default();
        if cache.key != Some((width, state)) {
            cache.key = Some((width, state));
            cache.rows = self.lay_out(&mut cache, messages, width, state, context);
        }
        let cache = self.cache.insert(cache);
        if self.kind == Kind::Answer { cache.markdown.lines() } else { &cache.rows }
    }

    /// What copying it gives.
    pub(super) fn source(&self, messages: &[Arc<Message>], context: &RenderContext) -> String {
        self.call_view(messages, context).map_or_else(|| self.texts(messages).join("\n\n"), |view| view.text())
    }

    /// `needle` is in lower case.
    pub(super) fn mentions(&self, messages: &[Arc<Message>], needle: &str) -> bool {
        let holds = |text: String| {
            text.contains(needle) || (self.kind == Kind::Answer && text.replace(EMPHASIS, "").contains(needle))
        };
        self.texts(messages).iter().any(|text| holds(text.to_lowercase()))
    }

    fn texts<'a>(&'a self, messages: &'a [Arc<Message>]) -> Vec<&'a str> {
        match (&self.kind, messages.get(self.message)) {
            (Kind::Note(note), _) => vec![note.text()],
            (Kind::Prompt | Kind::Answer, Some(message)) => vec![message.text()],
            (Kind::Reasoning, Some(message)) => message.reasoning().map(|block| &*block.text).collect(),
            (Kind::Ending, Some(message)) => message.finish.iter().map(|finish| &*finish.message).collect(),
            (Kind::Shell(index), Some(message)) => match &message.parts[*index] {
                Part::ShellCommand(run) => vec![&run.command, &run.output],
                _ => Vec::new(),
            },
            _ => self
                .call(messages)
                .map_or_else(Vec::new, |(call, result)| vec![&*call.input, result.map_or("", |it| &*it.content)]),
        }
    }

    fn call<'a>(&self, messages: &'a [Arc<Message>]) -> Option<(&'a ToolCall, Option<&'a ToolResult>)> {
        let Kind::Call(index) = self.kind else { return None };
        let call = messages[self.message].tool_calls().nth(index)?;
        Some((call, self.result.and_then(|at| messages[at].tool_results().find(|result| result.call_id == call.id))))
    }

    /// The state of a call that has no result.
    fn call_state(&self, messages: &[Arc<Message>], context: &RenderContext) -> Option<CallState> {
        if let Kind::RunningShell(_) = self.kind {
            return Some(CallState::Running);
        }
        let (call, _) = self.call(messages).filter(|_| self.result.is_none())?;
        Some(match context.turn {
            Some(turn) if latest_reply(messages) == Some(self.message) => CallState::during(turn, &call.id),
            _ => CallState::Abandoned,
        })
    }

    fn call_view(&self, messages: &[Arc<Message>], context: &RenderContext) -> Option<CallView> {
        match &self.kind {
            Kind::RunningShell(command) => Some(CallView::of_running_shell(command, &self.output)),
            Kind::Shell(index) => match &messages[self.message].parts[*index] {
                Part::ShellCommand(run) => Some(CallView::of_shell(run)),
                _ => None,
            },
            _ => self.call(messages).map(|(call, result)| CallView::of_call(call, result, &self.output, context)),
        }
    }

    fn lay_out(
        &self,
        cache: &mut Cache,
        messages: &[Arc<Message>],
        width: usize,
        state: Option<CallState>,
        context: &RenderContext,
    ) -> Vec<Row> {
        let message = || messages[self.message].as_ref();
        match &self.kind {
            Kind::Note(note) => into_rows(note.lines(width)),
            Kind::Prompt => prose::prompt(message(), width),
            Kind::SummaryMark => {
                let mark = format!("{:─<width$}", "─ Summary of the conversation so far ");
                vec![Span::styled(shorten(&mark, width), styles::ACCENT).into()]
            }
            Kind::Reasoning => {
                let (rows, hides) = prose::reasoning(message(), self.fold, width);
                cache.hides_reasoning = hides;
                rows
            }
            Kind::Answer => {
                cache.markdown.update(message().text(), width.saturating_sub(MARK_COLUMNS));
                Vec::new()
            }
            Kind::Call(_) | Kind::Shell(_) | Kind::RunningShell(_) => {
                let view = cache.call.get_or_insert_with(|| self.call_view(messages, context).unwrap_or_default());
                view.rows(state, self.fold != Fold::Collapsed, cache.shift, width)
            }
            Kind::Ending => {
                into_rows(prose::ending(&messages[..=self.message]).map(|note| note.lines(width)).unwrap_or_default())
            }
        }
    }
}
