//! What a turn is doing now.

use std::time::Duration;

use crush_ports::protocol::Activity;
use ratatui::text::{Line, Span};

use crate::app::Turn;
use crate::theme::styles::{self, SPINNER};
use crate::widgets::text::{format_duration, shorten, wrap_hanging};

const MAX_ROWS: usize = 2;

pub(crate) fn lines(turn: &Turn, cancel_key: &str, width: usize) -> Vec<Line<'static>> {
    if turn.asking.is_some() {
        return vec![Line::styled("? Waiting for your answer", styles::WARNING)];
    }
    let working =
        |what: &str| (format!("{what} · {}", format_duration(turn.started_at.elapsed().as_secs())), styles::MUTED);
    let (text, style) = match &turn.activity {
        _ if turn.cancel_is_armed() => (format!("Press {cancel_key} again to cancel"), styles::WARNING),
        Activity::AskingModel => working("Working"),
        Activity::WritingCall { tool } => working(&format!("Preparing {tool}")),
        Activity::RunningTools { calls } if calls.len() > 1 => working(&format!("Running {} tools", calls.len())),
        Activity::RunningTools { .. } => working("Running a tool"),
        Activity::RunningShell { .. } => working("Running your command"),
        Activity::Verifying { command } => working(&format!("Checking with {command}")),
        Activity::Summarizing => working("Summarizing the conversation"),
        Activity::Retrying { retry, max_retries, wait_ms, reason } => {
            let left = Duration::from_millis(*wait_ms).saturating_sub(turn.activity_since.elapsed());
            let wait = format_duration(left.as_secs_f64().ceil() as u64);
            (format!("Retry {retry} of {max_retries} in {wait}: {reason}"), styles::WARNING)
        }
    };
    let (step, steps) = (turn.ticks() as usize, SPINNER.len());
    let spinner =
        Span::styled(format!("{} ", SPINNER[step % steps]), styles::blend((step % (2 * steps)).abs_diff(steps), steps));
    let mut lines = wrap_hanging(spinner, &shorten(&text, width * MAX_ROWS), style, width);
    lines.truncate(MAX_ROWS);
    lines
}
