//! Lays out the items that are plain text: a prompt, the heading of a summary, reasoning, and the end of a turn.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent, Finish, FinishReason, Message, Part, Role};
use crush_domain::text::tail;
use crush_domain::turn::verify;
use ratatui::text::{Line, Span};

use super::fold::{COLLAPSED_ROWS, Fold};
use super::note::Note;
use crate::theme::styles;
use crate::widgets::row::{Row, into_rows};
use crate::widgets::text::{format_duration, shorten, wrap_hanging};

/// How much of the end of some reasoning is shown. Reasoning is wrapped again each time that it grows, so the limit in
/// bytes bounds the work for each streamed token.
#[derive(Clone, Copy)]
struct ReasoningLimit {
    bytes: usize,
    rows: usize,
}

const COLLAPSED_LIMIT: ReasoningLimit = ReasoningLimit { bytes: 4 * 1024, rows: COLLAPSED_ROWS };
const PARTIAL_LIMIT: ReasoningLimit = ReasoningLimit { bytes: 24 * 1024, rows: 200 };
const NO_LIMIT: ReasoningLimit = ReasoningLimit { bytes: usize::MAX, rows: usize::MAX };

/// Lays out the user's text and a row for each attachment, behind a bar and on a panel.
pub(super) fn prompt(message: &Message, width: usize) -> Vec<Row> {
    let bar = Span::styled("┃ ", styles::ACCENT);
    let text = message.text().trim_end();
    let mut lines = if text.is_empty() { Vec::new() } else { wrap_hanging(bar.clone(), text, styles::STRONG, width) };
    // The bar replaces the hanging indent, so that it runs down the whole prompt.
    for line in &mut lines {
        line.spans[0] = bar.clone();
    }
    for part in &message.parts {
        if let Part::Attachment(attachment) = part {
            let label = attachment_label(attachment, width.saturating_sub(bar.width()));
            lines.push(Line::from(vec![bar.clone(), label]));
        }
    }
    lines.into_iter().map(|line| Row::from(line).with_background(styles::PANEL, width)).collect()
}

/// A file that the user attached is shown by its path. A text that Crush attached is shown by its start.
fn attachment_label(attachment: &Attachment, width: usize) -> Span<'static> {
    let label = |text: &str, style| Span::styled(shorten(text, width), style);
    let AttachmentContent::Text { text, .. } = &attachment.content else {
        return label(&format!("▣ {}", attachment.path), styles::GLOW);
    };
    if let Some(event) = attachment.hook_event() {
        label(&format!("{event} hook: {}", text.trim_start()), styles::MUTED)
    } else if verify::is_failure_notice(attachment) {
        label(text, styles::WARNING)
    } else if attachment.is_notice() {
        label(text, styles::MUTED)
    } else {
        label(&format!("≡ {}", attachment.path), styles::CODE)
    }
}

pub(super) fn summary_heading(width: usize) -> Vec<Row> {
    let heading = format!("{:─<width$}", "─ Summary of the conversation so far ");
    vec![Row::from(Span::styled(shorten(&heading, width), styles::ACCENT))]
}

pub(super) struct ReasoningRows {
    pub rows: Vec<Row>,
    /// Whether the start of the reasoning is left out.
    pub is_cut: bool,
}

/// Lays out a title and as much of the end of the message's reasoning as `fold` shows.
pub(super) fn reasoning(message: &Message, fold: Fold, width: usize) -> ReasoningRows {
    let limit = match fold {
        Fold::Collapsed => COLLAPSED_LIMIT,
        Fold::Expanded if message.finish.is_some() => NO_LIMIT,
        Fold::Partial | Fold::Expanded => PARTIAL_LIMIT,
    };
    // One character more than the limit is taken from each block, so that a cut can be noticed below.
    let blocks = message.reasoning().map(|block| tail(block.text.trim(), limit.bytes.saturating_add(4)));
    let joined = blocks.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
    let text = tail_from_line_start(&joined, limit.bytes);

    let mut lines = wrap_hanging(Span::raw("  "), text, styles::MUTED.italic(), width);
    let hidden_rows = lines.len().saturating_sub(limit.rows);
    let is_cut = text.len() < joined.len() || hidden_rows > 0;
    let mut title = reasoning_title(message);
    if is_cut {
        title.push_str(" (last lines)");
    }
    let title = Line::from(vec![Span::styled("∴ ", styles::GLOW), Span::styled(title, styles::MUTED)]);
    lines.splice(..hidden_rows, [title]);
    ReasoningRows { rows: into_rows(lines), is_cut }
}

/// Returns at most the last `max_bytes` of `text`. The cut is moved to the start of a line if that keeps more than half
/// of them, so that the rows do not shift as text arrives.
fn tail_from_line_start(text: &str, max_bytes: usize) -> &str {
    let end = tail(text, max_bytes);
    if end.len() < text.len()
        && let Some((_, whole_lines)) = end.split_once('\n')
        && whole_lines.len() > max_bytes / 2
    {
        return whole_lines;
    }
    end
}

fn reasoning_title(message: &Message) -> String {
    let durations = message.reasoning().map(|block| block.finished_at.abs_diff(block.started_at));
    let seconds = durations.fold(0, u64::saturating_add);
    if message.finish.is_some() && seconds > 0 {
        format!("Thought for {}", format_duration(seconds))
    } else {
        "Thinking".to_owned()
    }
}

/// Lays out a note that says how the last of `messages` finished.
pub(super) fn ending(messages: &[Arc<Message>], width: usize) -> Vec<Row> {
    let Some(reply) = messages.last() else { return Vec::new() };
    let Some(finish) = &reply.finish else { return Vec::new() };
    let note = match finish.reason {
        FinishReason::Error => Note::error(failure(finish, "the request failed")),
        FinishReason::MaxTokens => Note::warning(failure(finish, "the reply reached the model's output limit")),
        FinishReason::ContentFilter => {
            Note::warning(failure(finish, "the provider's content filter stopped the reply"))
        }
        FinishReason::Canceled => Note::info("Cancelled"),
        _ => {
            let prompt = messages.iter().rfind(|message| message.role == Role::User).unwrap_or(reply);
            let duration = format_duration(finish.at.saturating_sub(prompt.created_at).max(0).unsigned_abs());
            match &reply.model {
                Some(model) => Note::info(&format!("{} · {duration}", model.model)),
                None => Note::info(&duration),
            }
        }
    };
    into_rows(note.lines(width))
}

/// Describes an abnormal finish by its own message and details, or by `default_message` if it has no message.
fn failure(finish: &Finish, default_message: &str) -> Failure {
    let failure = Failure::new(if finish.message.is_empty() { default_message } else { &finish.message });
    if finish.details.is_empty() { failure } else { failure.hint(finish.details.clone()) }
}
