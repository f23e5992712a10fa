//! The line with a spinner that says what a turn is doing now.

use std::time::Duration;

use crush_ports::protocol::Activity;
use ratatui::text::{Line, Span};

use crate::state::Turn;
use crate::theme::styles::{self, SPINNER};
use crate::widgets::text::{format_duration, pluralize, shorten, wrap_hanging};

const MAX_ROWS: usize = 2;
/// Most commands end sooner than this, and a hint for each of them would only flicker.
const HINT_DELAY: Duration = Duration::from_secs(1);

/// `background_key` is the key that moves the running command to the background, or is empty if none runs.
pub(crate) fn lines(turn: &Turn, cancel_key: &str, background_key: &str, width: usize) -> Vec<Line<'static>> {
    if turn.is_waiting_for_user() {
        return vec![Line::styled("? Waiting for your answer", styles::WARNING)];
    }
    let status = if turn.is_cancel_armed() {
        Span::styled(format!("Press {cancel_key} again to cancel"), styles::WARNING)
    } else if !background_key.is_empty() && turn.activity_elapsed() >= HINT_DELAY {
        let doing = describe(turn);
        Span::styled(format!("{} · {background_key} moves it to the background", doing.content), doing.style)
    } else {
        describe(turn)
    };
    let mut lines = wrap_hanging(spinner(turn), &shorten(&status.content, width * MAX_ROWS), status.style, width);
    lines.truncate(MAX_ROWS);
    lines
}

/// Returns a row for each sub-agent that is at work in the background.
pub(crate) fn subagent_lines(turn: &Turn, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for subagent in turn.subagents() {
        let mut text = format!("  ◦ Agent {}: {}", subagent.number, shorten(&subagent.task, width / 3));
        if subagent.call_count > 0 {
            text += &format!(" · {} · {}", pluralize(subagent.call_count, "call"), subagent.latest_call);
        }
        lines.push(Line::styled(shorten(&text, width), styles::MUTED));
    }
    lines
}

fn describe(turn: &Turn) -> Span<'static> {
    let doing = match turn.activity() {
        Activity::AskingModel => "Working",
        Activity::WritingCall { tool } => &format!("Preparing {tool}"),
        Activity::RunningTools { calls } if calls.len() > 1 => &format!("Running {} tools", calls.len()),
        Activity::RunningTools { .. } => "Running a tool",
        Activity::RunningShell { .. } => "Running your command",
        Activity::Verifying { command } => &format!("Checking with {command}"),
        Activity::Summarizing => "Summarizing the conversation",
        Activity::WaitingForSubagents => "Waiting for the sub-agents",
        Activity::Retrying { retry, max_retries, wait_ms, reason } => {
            let remaining = Duration::from_millis(*wait_ms).saturating_sub(turn.activity_elapsed());
            let wait = format_duration(remaining.as_secs_f64().ceil() as u64);
            return Span::styled(format!("Retry {retry} of {max_retries} in {wait}: {reason}"), styles::WARNING);
        }
    };
    Span::styled(format!("{doing} · {}", format_duration(turn.elapsed().as_secs())), styles::MUTED)
}

/// The spinner's colour fades one way during one revolution, and back during the next.
fn spinner(turn: &Turn) -> Span<'static> {
    let step = turn.spinner_steps() as usize;
    let steps = SPINNER.len();
    let color = styles::blend((step % (2 * steps)).abs_diff(steps), steps);
    Span::styled(format!("{} ", SPINNER[step % steps]), color)
}
