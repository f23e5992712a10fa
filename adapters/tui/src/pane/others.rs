//! Shows the states of the sessions that are not on screen: as a list in the sidebar, or as one line above the editor.

use crush_domain::agents::AgentState;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::state::SessionSummary;
use crate::theme::styles::{self, Role};
use crate::widgets::text::{display_width, justify, shorten};

/// The mark and the colour by which a session's state is shown everywhere.
pub(crate) fn mark(state: Option<AgentState>) -> (&'static str, Style) {
    match state {
        Some(AgentState::Waiting) => ("?", styles::WARNING),
        Some(AgentState::Working) => ("◉", styles::ACCENT),
        Some(AgentState::Done) => ("✓", styles::GOOD),
        Some(AgentState::Failed) => ("✗", styles::BAD),
        Some(AgentState::Stopped) => ("■", styles::WARNING),
        None => ("·", styles::MUTED),
    }
}

/// Returns the sidebar's list, in which those that need the user come first.
pub(super) fn list(others: &[SessionSummary], width: usize) -> Vec<Line<'static>> {
    let mut sorted = Vec::from_iter(others);
    sorted.sort_by_key(|other| (other.state.is_none(), other.state));
    let mut lines = vec![Line::styled("Other sessions", styles::MUTED)];
    for other in sorted {
        let (mark, style) = mark(other.state);
        let mut line = Line::from(Span::styled(format!("{mark} "), style));
        line.extend(justify((&other.title, styles::TEXT), (other.state_name(), style), width.saturating_sub(2)));
        lines.push(line);
    }
    lines
}

/// Returns the line that says which session waits for an answer. `key` is empty if the user has unbound it.
pub(crate) fn waiting_line(others: &[SessionSummary], key: &str, width: usize) -> Option<Line<'static>> {
    let mut waiting = others.iter().filter(|other| other.is_waiting());
    let first = waiting.next()?;
    let badge = match waiting.count() {
        0 => " Another session needs you ".to_owned(),
        more => format!(" {} other sessions need you ", more + 1),
    };
    let how = if key.is_empty() { String::new() } else { format!(" {key} answers") };
    let title = shorten(&first.title, width.saturating_sub(display_width(&badge) + display_width(&how) + 1));
    let title = Span::styled(format!(" {title}"), styles::TEXT);
    Some(Line::from(vec![Span::styled(badge, Role::Warning.badge()), Span::styled(how, styles::WARNING), title]))
}

/// Returns the line that counts the other sessions by their states, unless all of them are idle.
pub(crate) fn count_line(others: &[SessionSummary], agents_key: &str) -> Option<Line<'static>> {
    let mut line = Line::from(Span::styled("Other sessions:", styles::MUTED));
    for state in [AgentState::Waiting, AgentState::Working, AgentState::Done, AgentState::Stopped, AgentState::Failed] {
        let count = others.iter().filter(|other| other.state == Some(state)).count();
        if count > 0 {
            let (mark, style) = mark(Some(state));
            line.push_span(Span::styled(format!(" {mark} {count} {} ", state.name()), style));
        }
    }
    if line.spans.len() == 1 {
        return None;
    }
    if !agents_key.is_empty() {
        line.push_span(Span::styled(format!(" {agents_key} lists them"), styles::MUTED));
    }
    Some(line)
}
