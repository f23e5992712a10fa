//! What stands behind the model picker while there is no model to work with.

use crush_domain::failure::Failure;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use crate::pane::logo;
use crate::theme::styles;
use crate::widgets::text::{draw_lines, wrap_hanging};

const WIDTH: u16 = 69;
/// The logo and then the words give way before the picker gets fewer rows than this.
const LEAST_PICKER_ROWS: usize = 9;
const MOST_PICKER_ROWS: usize = 20;
/// How the failure begins when nothing is wrong but that nothing is set up yet.
const FIRST_START: &str = "no providers configured";

pub(crate) struct Welcome {
    trouble: Option<Failure>,
    warnings: Vec<String>,
}

impl Welcome {
    pub(crate) fn new(failure: &Failure, warnings: &[String]) -> Self {
        let trouble = (!failure.message.starts_with(FIRST_START)).then(|| failure.clone());
        Self { trouble, warnings: warnings.to_vec() }
    }

    /// Covers `screen`, and returns the part that is left for the picker.
    pub(crate) fn draw(&self, frame: &mut Frame, screen: Rect) -> Rect {
        let column = screen.centered_horizontally(Constraint::Length(WIDTH));
        let say = |mark, text: &str, style| wrap_hanging(Span::styled(mark, style), text, style, column.width.into());
        let mut lines = match &self.trouble {
            None => say("", "Welcome. Choose a model to work with; you can switch at any time.", styles::TEXT),
            Some(failure) => {
                let hint = failure.hint.iter().flat_map(|hint| say("  ", hint, styles::MUTED));
                say("✗ ", &failure.message, styles::BAD).into_iter().chain(hint).collect()
            }
        };
        lines.extend(self.warnings.iter().flat_map(|warning| say("! ", warning, styles::WARNING)));
        lines.push(Line::default());
        let room = usize::from(screen.height).saturating_sub(LEAST_PICKER_ROWS);
        if lines.len() + logo::HEIGHT < room {
            lines.splice(..0, [Line::default()].into_iter().chain(logo::large()));
        }
        lines.truncate(room);

        frame.render_widget(Clear, screen);
        let whole = screen.centered_vertically(Constraint::Length((lines.len() + MOST_PICKER_ROWS) as u16));
        draw_lines(frame, column.intersection(whole), &lines);
        Rect { y: whole.y + lines.len() as u16, height: whole.height - lines.len() as u16, ..whole }
    }
}
