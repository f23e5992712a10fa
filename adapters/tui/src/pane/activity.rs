//! What a turn is doing now.

use std::time::Duration;

use crush_ports::protocol::Activity;
use ratatui::text::{Line, Span};

use crate::app::Turn;
use crate::ink::{self, SPINNER};
use crate::text::{duration, hanging, shorten};

const MAX_ROWS: usize = 2;

pub(crate) fn lines(turn: &Turn, cancel_key: &str, width: usize) -> Vec<Line<'static>> {
    if turn.asking.is_some() {
        return vec![Line::styled("? Waiting for your answer", ink::WARNING)];
    }
    let working = |what: &str| (format!("{what} · {}", duration(turn.started_at.elapsed().as_secs())), ink::MUTED);
    let (text, style) = match &turn.activity {
        _ if turn.cancel_is_armed() => (format!("Press {cancel_key} again to cancel"), ink::WARNING),
        Activity::AskingModel => working("Working"),
        Activity::WritingCall { tool } => working(&format!("Preparing {tool}")),
        Activity::RunningTools { calls } if calls.len() > 1 => working(&format!("Running {} tools", calls.len())),
        Activity::RunningTools { .. } => working("Running a tool"),
        Activity::RunningShell { .. } => working("Running your command"),
        Activity::Verifying { command } => working(&format!("Checking with {command}")),
        Activity::Summarizing => working("Summarizing the conversation"),
        Activity::Retrying { retry, max_retries, wait_ms, reason } => {
            let left = Duration::from_millis(*wait_ms).saturating_sub(turn.activity_since.elapsed());
            let wait = duration(left.as_secs_f64().ceil() as u64);
            (format!("Retry {retry} of {max_retries} in {wait}: {reason}"), ink::WARNING)
        }
    };
    let (step, steps) = (turn.ticks() as usize, SPINNER.len());
    let spinner =
        Span::styled(format!("{} ", SPINNER[step % steps]), ink::blend((step % (2 * steps)).abs_diff(steps), steps));
    let mut lines = hanging(spinner, &shorten(&text, width * MAX_ROWS), style, width);
    lines.truncate(MAX_ROWS);
    lines
}
