//! How a prompt, reasoning and the end of a turn read.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::{AttachmentContent, FinishReason, Message, Part, Role};
use crush_domain::text::tail;
use crush_domain::turn::{slow_command, verification};
use ratatui::text::{Line, Span};

use super::Note;
use super::item::Fold;
use super::tool::COLLAPSED_ROWS;
use crate::theme::styles;
use crate::widgets::row::{Row, into_rows};
use crate::widgets::text::{format_duration, shorten, wrap_hanging};

const PARTLY_EXPANDED_ROWS: usize = 200;
/// Reasoning is wrapped anew at each change, so only this much of its end is, unless it is complete and all is wanted.
const EXPANDED_REASONING_BYTES: usize = 24 * 1024;
const COLLAPSED_REASONING_BYTES: usize = 4 * 1024;

pub(super) fn prompt(message: &Message, width: usize) -> Vec<Row> {
    let bar = Span::styled("┃ ", styles::ACCENT);
    let (text, room) = (message.text().trim_end(), width.saturating_sub(bar.width()));
    let mut lines = if text.is_empty() { Vec::new() } else { wrap_hanging(bar.clone(), text, styles::STRONG, width) };
    for part in &message.parts {
        let Part::Attachment(attachment) = part else { continue };
        let (note, style) = match (attachment.hook_event(), &attachment.content) {
            (Some(event), AttachmentContent::Text { text, .. }) => {
                (format!("{event} hook: {}", text.trim_start()), styles::MUTED)
            }
            (_, AttachmentContent::Text { text, .. }) if verification::is_feedback(attachment) => {
                (text.clone(), styles::WARNING)
            }
            (_, AttachmentContent::Text { text, .. }) if slow_command::is_report(attachment) => {
                (text.clone(), styles::MUTED)
            }
            (_, AttachmentContent::Text { .. }) => (format!("≡ {}", attachment.path), styles::CODE),
            (_, AttachmentContent::Media(_)) => (format!("▣ {}", attachment.path), styles::GLOW),
        };
        lines.push(Line::from(vec![bar.clone(), Span::styled(shorten(&note, room), style)]));
    }
    lines.iter_mut().for_each(|line| line.spans[0] = bar.clone());
    lines.into_iter().map(|line| Row::from(line).with_background(styles::PANEL, width)).collect()
}

/// The rows, and whether they leave any of it out.
pub(super) fn reasoning(message: &Message, fold: Fold, width: usize) -> (Vec<Row>, bool) {
    let (max_bytes, max_rows) = match (fold, &message.finish) {
        (Fold::Collapsed, _) => (COLLAPSED_REASONING_BYTES, COLLAPSED_ROWS),
        (Fold::Whole, Some(_)) => (usize::MAX, usize::MAX),
        _ => (EXPANDED_REASONING_BYTES, PARTLY_EXPANDED_ROWS),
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
    let mut lines = wrap_hanging(Span::raw("  "), text, styles::MUTED.italic(), width);
    let hidden = lines.len().saturating_sub(max_rows);
    let seconds =
        message.reasoning().fold(0, |sum: u64, it| sum.saturating_add(it.finished_at.abs_diff(it.started_at)));
    let title = match &message.finish {
        Some(_) if seconds > 0 => format!("Thought for {}", format_duration(seconds)),
        _ => "Thinking".to_owned(),
    };
    let title = format!("{title}{}", if is_cut || hidden > 0 { " (last lines)" } else { "" });
    lines.splice(..hidden, [Line::from(vec![Span::styled("∴ ", styles::GLOW), Span::styled(title, styles::MUTED)])]);
    (into_rows(lines), is_cut || hidden > 0)
}

/// What to say of how the last of `messages` finished.
pub(super) fn ending(messages: &[Arc<Message>]) -> Option<Note> {
    let reply = messages.last()?;
    let finish = reply.finish.as_ref()?;
    let or = |usual: &str| Failure {
        hint: Some(finish.details.clone()).filter(|details| !details.is_empty()),
        ..Failure::new(if finish.message.is_empty() { usual } else { &finish.message })
    };
    Some(match finish.reason {
        FinishReason::Error => Note::error(or("the request failed")),
        FinishReason::MaxTokens => Note::warning(or("the reply reached the model's output limit")),
        FinishReason::ContentFilter => Note::warning(or("the provider's content filter stopped the reply")),
        FinishReason::Canceled => Note::aside("Cancelled"),
        _ => {
            let asked = messages.iter().rfind(|message| message.role == Role::User).unwrap_or(reply);
            let took = format_duration(finish.at.saturating_sub(asked.created_at).max(0).unsigned_abs());
            Note::aside(&reply.model.as_ref().map_or(took.clone(), |model| format!("{} · {took}", model.model)))
        }
    })
}
