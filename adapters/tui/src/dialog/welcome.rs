//! What stands above the model picker while there is no model to work with: the logo, and a greeting or the reason.

use crush_domain::failure::Failure;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use crate::pane::logo;
use crate::theme::styles;
use crate::widgets::text::{draw_lines, wrap_hanging};

const WIDTH: u16 = 69;
/// The logo, and then the text, is dropped before the picker gets fewer rows than this.
const MIN_PICKER_ROWS: usize = 9;
const MAX_PICKER_ROWS: usize = 20;
/// The engine's failure starts with this when nothing is wrong except that nothing has been set up yet.
const FIRST_START_PREFIX: &str = "no providers configured";

/// The text of the welcome.
pub(crate) struct Welcome {
    /// Why there is no model. It is `None` on a first start, which gets a greeting instead.
    problem: Option<Failure>,
    warnings: Vec<String>,
}

impl Welcome {
    pub(crate) fn new(failure: &Failure, warnings: &[String]) -> Self {
        let problem = if failure.message.starts_with(FIRST_START_PREFIX) { None } else { Some(failure.clone()) };
        Self { problem, warnings: warnings.to_vec() }
    }

    /// Covers `screen`, and returns the part that is left for the picker.
    pub(super) fn draw(&self, frame: &mut Frame, screen: Rect) -> Rect {
        let column = screen.centered_horizontally(Constraint::Length(WIDTH));
        let text = self.text_lines(column.width.into());
        let room = usize::from(screen.height).saturating_sub(MIN_PICKER_ROWS);
        let mut lines = Vec::new();
        if text.len() + logo::HEIGHT < room {
            lines.push(Line::default());
            lines.extend(logo::large());
        }
        lines.extend(text);
        lines.truncate(room);

        frame.render_widget(Clear, screen);
        let whole = screen.centered_vertically(Constraint::Length((lines.len() + MAX_PICKER_ROWS) as u16));
        draw_lines(frame, column.intersection(whole), &lines);
        Rect { y: whole.y + lines.len() as u16, height: whole.height - lines.len() as u16, ..whole }
    }

    fn text_lines(&self, width: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        if let Some(failure) = &self.problem {
            lines.extend(remark("✗ ", &failure.message, styles::BAD, width));
            if let Some(hint) = &failure.hint {
                lines.extend(remark("  ", hint, styles::MUTED, width));
            }
        } else {
            let greeting = "Welcome. Choose a model to work with; you can switch at any time.";
            lines.extend(remark("", greeting, styles::TEXT, width));
        }
        for warning in &self.warnings {
            lines.extend(remark("! ", warning, styles::WARNING, width));
        }
        lines.push(Line::default());
        lines
    }
}

fn remark(mark: &'static str, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    wrap_hanging(Span::styled(mark, style), text, style, width)
}
