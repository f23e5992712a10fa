//! One entry of the transcript, and its lines.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::message::{AttachmentContent, FinishReason, Message, Part, Role};
use crush_domain::text::tail;
use ratatui::text::{Line, Span};

use super::tool::{COLLAPSED_ROWS, CallState, CallView};
use super::{Scene, latest_reply};
use crate::markdown::Markdown;
use crate::text::{duration, hanging, shorten};
use crate::theme::Theme;

/// Reasoning is wrapped anew at each change, so only this much of its end is, until it is complete.
const STREAMING_REASONING_BYTES: usize = 16 * 1024;
const COLLAPSED_REASONING_BYTES: usize = 4 * 1024;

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
}

impl Kind {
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
    expanded: bool,
    /// Boxed, so that an item that was never seen costs little.
    cache: Option<Box<Cache>>,
}

#[derive(Default)]
struct Cache {
    /// What the lines were made for; `None` once the item has changed.
    key: Option<(usize, Option<CallState>)>,
    lines: Vec<Line<'static>>,
    markdown: Markdown,
    /// Kept across widths, since it may hold a diff.
    call: Option<CallView>,
}

impl Item {
    pub(super) fn new(message: usize, kind: Kind) -> Self {
        Self { message, kind, result: None, expanded: false, cache: None }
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
        (self.result, self.cache) = (Some(message), None);
    }

    pub(super) fn toggle(&mut self) {
        self.expanded = !self.expanded;
        if let Some(cache) = &mut self.cache {
            cache.key = None;
        }
    }

    #[cfg(test)]
    pub(super) fn is_laid_out(&self) -> bool {
        self.cache.is_some()
    }

    pub(super) fn lines(&mut self, messages: &[Arc<Message>], width: usize, scene: &Scene) -> &[Line<'static>] {
        let state = self.call_state(messages, scene);
        let mut cache = self.cache.take().unwrap_or_default();
        if cache.key != Some((width, state)) {
            cache.key = Some((width, state));
            cache.lines = self.lay_out(&mut cache, messages, width, state, scene);
        }
        let cache = self.cache.insert(cache);
        if self.kind == Kind::Answer { cache.markdown.lines() } else { &cache.lines }
    }

    /// The state of a call that has no result.
    fn call_state(&self, messages: &[Arc<Message>], scene: &Scene) -> Option<CallState> {
        let (Kind::Call(index), None) = (&self.kind, self.result) else { return None };
        let id = &messages[self.message].tool_calls().nth(*index)?.id;
        Some(match scene.turn {
            Some(turn) if latest_reply(messages) == Some(self.message) => CallState::during(turn, id),
            _ => CallState::Abandoned,
        })
    }

    fn lay_out(
        &self,
        cache: &mut Cache,
        messages: &[Arc<Message>],
        width: usize,
        state: Option<CallState>,
        scene: &Scene,
    ) -> Vec<Line<'static>> {
        let (message, theme) = (|| messages[self.message].as_ref(), scene.theme);
        match &self.kind {
            Kind::Note(note) => note.lines(width, theme),
            Kind::Prompt => prompt(message(), width, theme),
            Kind::SummaryMark => {
                let mark = format!("{:─<width$}", "── Summary: the model's context starts here ");
                vec![Line::styled(shorten(&mark, width), theme.accent)]
            }
            Kind::Reasoning => reasoning(message(), self.expanded, width, theme),
            Kind::Answer => {
                cache.markdown.update(message().text(), width, theme);
                Vec::new()
            }
            Kind::Call(index) => {
                let Some(call) = message().tool_calls().nth(*index) else { return Vec::new() };
                let result = self.result.and_then(|at| messages[at].tool_results().find(|r| r.call_id == call.id));
                let view = cache.call.get_or_insert_with(|| CallView::of_call(call, result, scene.places, theme));
                view.lines(state, self.expanded, width, theme)
            }
            Kind::Shell(index) => {
                let Part::ShellCommand(command) = &message().parts[*index] else { return Vec::new() };
                CallView::of_shell(command, theme).lines(None, self.expanded, width, theme)
            }
            Kind::Ending => ending(&messages[..=self.message]).map(|note| note.lines(width, theme)).unwrap_or_default(),
        }
    }
}

fn prompt(message: &Message, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let bar = Span::styled("┃ ", theme.accent);
    let text = message.text().trim_end();
    let mut lines = if text.is_empty() { Vec::new() } else { hanging(bar.clone(), text, theme.strong, width) };
    for part in &message.parts {
        let Part::Attachment(attachment) = part else { continue };
        let note = match (attachment.hook_event(), &attachment.content) {
            (Some(event), AttachmentContent::Text { text, .. }) => {
                shorten(&format!("{event} hook: {}", text.trim_start()), width.saturating_sub(bar.width()))
            }
            _ => format!("attached: {}", attachment.path),
        };
        lines.extend(hanging(bar.clone(), &note, theme.muted, width));
    }
    lines.iter_mut().for_each(|line| line.spans[0] = bar.clone());
    lines
}

fn reasoning(message: &Message, expanded: bool, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let max_bytes = match (expanded, &message.finish) {
        (false, _) => COLLAPSED_REASONING_BYTES,
        (true, None) => STREAMING_REASONING_BYTES,
        (true, Some(_)) => usize::MAX,
    };
    // A character more than is shown tells that there is more.
    let blocks = message.reasoning().map(|block| tail(block.text.trim(), max_bytes.saturating_add(4)));
    let all = blocks.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
    let mut text = tail(&all, max_bytes);
    let is_cut = text.len() < all.len();
    if let Some((_, rest)) = text.split_once('\n').filter(|(_, rest)| is_cut && rest.len() > max_bytes / 2) {
        // From the start of a line, so that the rows do not shift as text arrives.
        text = rest;
    }
    let mut lines = hanging(Span::raw("  "), text, theme.muted.italic(), width);
    let hidden = if expanded { 0 } else { lines.len().saturating_sub(COLLAPSED_ROWS) };
    let title = if is_cut || hidden > 0 { "∴ Thinking (last lines)" } else { "∴ Thinking" };
    lines.splice(..hidden, [Line::styled(title, theme.muted)]);
    lines
}

/// What to say of how the last of `messages` finished.
fn ending(messages: &[Arc<Message>]) -> Option<Note> {
    let reply = messages.last()?;
    let finish = reply.finish.as_ref()?;
    let or = |usual: &str| Failure {
        message: if finish.message.is_empty() { usual } else { &finish.message }.to_owned(),
        hint: Some(finish.details.clone()).filter(|details| !details.is_empty()),
    };
    Some(match finish.reason {
        FinishReason::Error => Note::error(or("the request failed")),
        FinishReason::MaxTokens => Note::warning(or("the reply reached the model's output limit")),
        FinishReason::ContentFilter => Note::warning(or("the provider's content filter stopped the reply")),
        FinishReason::Canceled => Note::aside("Cancelled"),
        _ => {
            let asked = messages.iter().rfind(|message| message.role == Role::User).unwrap_or(reply);
            let took = duration(finish.at.saturating_sub(asked.created_at).max(0).unsigned_abs());
            Note::aside(&reply.model.as_ref().map_or(took.clone(), |model| format!("{} · {took}", model.model)))
        }
    })
}

/// Something that the interface says, rather than the user, the model or a tool.
#[derive(PartialEq)]
pub(crate) struct Note {
    level: Level,
    content: Failure,
}

#[derive(PartialEq)]
enum Level {
    Aside,
    Warning,
    Error,
}

impl Note {
    fn new(level: Level, content: Failure) -> Self {
        Self { level, content }
    }

    pub(super) fn aside(text: &str) -> Self {
        Self::new(Level::Aside, Failure::new(text))
    }

    pub(crate) fn warning(content: Failure) -> Self {
        Self::new(Level::Warning, content)
    }

    pub(crate) fn error(content: Failure) -> Self {
        Self::new(Level::Error, content)
    }

    pub(super) fn repeats(&self, message: &str) -> bool {
        self.content.message.contains(message)
    }

    pub(crate) fn lines(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let (mark, style) = match self.level {
            Level::Aside => ("◇ ", theme.muted),
            Level::Warning => ("! ", theme.warning),
            Level::Error => ("✗ ", theme.bad),
        };
        let mut lines = hanging(Span::styled(mark, style), &self.content.message, style, width);
        if let Some(hint) = &self.content.hint {
            lines.extend(hanging(Span::raw("  "), &format!("hint: {hint}"), theme.text, width));
        }
        lines
    }
}
