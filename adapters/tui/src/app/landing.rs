//! The screen without a session.

use crush_domain::failure::Failure;
use crush_ports::protocol::WorkspaceView;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use crate::text::{Places, draw_lines, hanging};
use crate::theme::{LOGO, Theme};
use crate::transcript::Note;

pub(super) fn draw(frame: &mut Frame, area: Rect, workspace: &WorkspaceView, places: &Places, theme: &Theme) {
    let area = area.inner(Margin::new(2, 0));
    let width = area.width.into();
    let fact =
        |label: &str, text: &str, style| hanging(Span::styled(format!("{label:<8}"), theme.muted), text, style, width);
    let mut lines = fact("folder", &places.show(&workspace.cwd), theme.text);
    if let Ok(view) = &workspace.model {
        lines.extend(fact("model", &format!("{} · {}", view.model.display_name(), view.provider_name), theme.text));
    }
    if workspace.mode.yolo {
        lines.extend(fact("yolo", "tools run without asking", theme.warning));
    }
    let error = workspace.model.as_ref().err().cloned().map(Note::error);
    for note in error.into_iter().chain(workspace.warnings.iter().map(|text| Note::warning(Failure::new(text)))) {
        lines.push(Line::default());
        lines.extend(note.lines(width, theme));
    }

    let mut logo = LOGO.map(|row| Line::from(Span::styled(row, theme.accent.bold())));
    logo[LOGO.len() - 1].push_span(Span::styled(concat!("  crush-rs ", env!("CARGO_PKG_VERSION")), theme.muted));
    if lines.len() + logo.len() + 2 <= area.height.into() {
        lines.splice(..0, [Line::default()].into_iter().chain(logo).chain([Line::default()]));
    }
    draw_lines(frame, area, &lines);
}
