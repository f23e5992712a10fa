//! Divides the window between the panes, and paints the layers from the bottom up.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::Clear;
use tokio::time::Instant;

use super::{App, Awaiting, landing, status};
use crate::text::draw_lines;

/// A lower window has no room for rules and blank rows.
const ROOMY_HEIGHT: u16 = 12;

impl App {
    pub(crate) fn draw(&mut self, frame: &mut Frame) {
        let screen = frame.area().inner(Margin::new(1, 0));
        let (theme, width, roomy) = (self.theme, usize::from(screen.width), screen.height >= ROOMY_HEIGHT);
        let no_dialog = self.dialogs.is_empty();
        self.banner.take_if(|banner| banner.until.is_some_and(|until| until <= Instant::now()));
        let banner = self.banner.as_ref().map(|banner| banner.lines(width, &theme)).unwrap_or_default();

        let mut rest = screen;
        let footer = take_bottom(&mut rest, banner.len().clamp(1, usize::from(screen.height / 3).max(1)));
        let lower_rule = take_bottom(&mut rest, roomy.into());
        let form = self.form_height(screen.width, screen.height);
        let rows = form.unwrap_or_else(|| self.composer_height(screen.width, (screen.height / 2).max(1)));
        let editor = take_bottom(&mut rest, rows.into());
        let upper_rule = take_bottom(&mut rest, roomy.into());

        let rule = Line::styled("─".repeat(width), theme.muted);
        frame.render_widget(&rule, upper_rule);
        frame.render_widget(&rule, lower_rule);
        if self.chat.is_some() {
            self.draw_chat(frame, rest, upper_rule, roomy);
        } else if let Some(workspace) = self.workspace.as_ref().filter(|_| self.awaiting != Some(Awaiting::Session)) {
            landing::draw(frame, rest, workspace, &self.places, &theme);
            self.unseen_warnings.clear();
        }

        if form.is_some() {
            self.draw_form(frame, editor)
        } else {
            self.draw_composer(frame, editor)
        }
        self.dialogs.draw(frame, &theme, &self.keys);
        if !banner.is_empty() {
            frame.render_widget(Clear, footer);
            draw_lines(frame, footer, &banner);
        } else if no_dialog {
            frame.render_widget(self.keys.help(&self.scopes(), width, &theme), footer);
        }
    }

    fn draw_chat(&mut self, frame: &mut Frame, mut area: Rect, rule: Rect, roomy: bool) {
        let Some(chat) = &self.chat else { return };
        let (theme, width) = (&self.theme, usize::from(area.width));
        let yolo = self.workspace.as_ref().is_some_and(|workspace| workspace.mode.yolo);
        draw_lines(frame, area, [&status::header(&chat.session, self.model(), yolo, width, theme)]);
        let header_rows = (1 + u16::from(roomy)).min(area.height);
        (area.y, area.height) = (area.y + header_rows, area.height - header_rows);
        let progress = status::progress(chat, width, usize::from(area.height / 3).max(1), theme);
        draw_lines(frame, take_bottom(&mut area, progress.len()), &progress);

        self.draw_transcript(frame, Rect { x: 0, width: area.right(), ..area });
        if self.chat.as_ref().is_some_and(|chat| !chat.transcript.is_following()) {
            frame.render_widget(status::more_below(&self.theme), rule);
        }
    }
}

/// Splits up to `rows` rows off the bottom of `area`.
fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}
