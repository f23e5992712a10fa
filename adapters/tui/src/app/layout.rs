//! Divides the window between the panes, and paints the layers from the bottom up.

use crush_domain::permission::sandbox::SandboxStatus;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding};
use tokio::time::Instant;

use super::outbox::Awaiting;
use super::{App, Focus};
use crate::composer::ComposerStyle;
use crate::dialog::{BORDER_COLUMNS, BORDER_ROWS, answer_hint};
use crate::keys::AppCommand;
use crate::pane::{Sidebar, StatusInfo, activity, header, landing};
use crate::syntax::HighlightedCode;
use crate::theme::styles::{self, Role};
use crate::widgets::text::draw_lines;

/// A lower window has no room for borders and blank rows.
const ROOMY_HEIGHT: u16 = 12;
/// A smaller window has no sidebar, and a lower one an editor that starts at one row.
const LARGE: (u16, u16) = (120, 30);
const LEAST_EDITOR_ROWS: u16 = 3;

impl App {
    pub(super) fn has_room_for_sidebar(&self) -> bool {
        self.window.width >= LARGE.0 && self.window.height >= LARGE.1
    }

    pub(super) fn is_compact(&self) -> bool {
        self.preferences.compact || !self.has_room_for_sidebar()
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame) {
        match self.session_tail.take().filter(|_| self.outbox.awaiting == Some(Awaiting::Session)) {
            // It is gone too soon to be worth colouring.
            Some(session_tail) => {
                let open = self.chat.replace(session_tail);
                self.draw_layers(frame);
                self.session_tail = std::mem::replace(&mut self.chat, open);
            }
            None => {
                let uncolored = self.draw_layers(frame);
                self.color(uncolored);
            }
        }
    }

    /// Returns the code in view that has no colours yet.
    fn draw_layers(&mut self, frame: &mut Frame) -> Vec<HighlightedCode> {
        self.window = frame.area();
        let (mut rest, mut uncolored) = (self.window, Vec::new());
        let sidebar_width = if self.chat.is_none() || self.is_compact() { 0 } else { Sidebar::WIDTH };
        rest.width -= sidebar_width;
        self.sidebar.area = Rect { x: rest.right(), width: sidebar_width, ..rest };
        if self.focus == Focus::Sidebar && !self.sidebar.overflows() {
            self.focus = Focus::Transcript;
        }

        self.banner.take_if(|banner| banner.until.is_some_and(|until| until <= Instant::now()));
        let width = usize::from(within_margins(rest).width);
        let banner =
            self.banner.as_ref().or(self.outage.as_ref()).map(|banner| banner.lines(width)).unwrap_or_default();
        let footer =
            within_margins(take_bottom(&mut rest, banner.len().clamp(1, usize::from(self.window.height / 3).max(1))));
        let entry_rows = self.entry_rows(rest.width);
        self.entry_box = take_bottom(&mut rest, entry_rows.into()).inner(Margin::new(1, 0));
        let hint_row = within_margins(take_bottom(&mut rest, self.has_waiting_prompt().into()));
        let above_editor = Rect { height: rest.height, ..self.window };
        self.draw_waiting_form(frame, &mut rest);
        if self.chat.is_some() {
            self.draw_chat(frame, rest, &mut uncolored);
        } else if let Some(status_info) = self.status_info().filter(|_| self.outbox.awaiting != Some(Awaiting::Session))
        {
            landing::draw(frame, rest.inner(Margin::new(1, 0)), &status_info, &self.warnings);
            self.unseen_warnings.clear();
        }
        frame.render_widget(answer_hint(self.keys.key_for(AppCommand::Answer)), hint_row);
        // Whichever has the keyboard is drawn last, so that it gets the cursor.
        if self.dialogs.has_keyboard() {
            self.draw_entry(frame);
            self.dialogs.draw(frame, above_editor, &self.keys, &mut uncolored);
        } else {
            self.dialogs.draw(frame, above_editor, &self.keys, &mut uncolored);
            self.draw_entry(frame);
        }
        if !banner.is_empty() {
            frame.render_widget(Clear, footer);
            draw_lines(frame, footer, &banner);
        } else if !self.dialogs.has_keyboard() {
            frame.render_widget(self.keys.help_line(&self.scopes(), width), footer);
        }
        self.appearance.theme.apply(frame.buffer_mut());
        uncolored
    }

    fn status_info(&self) -> Option<StatusInfo<'_>> {
        Some(StatusInfo {
            workspace: self.workspace.as_ref()?,
            model: self.model(),
            chat: self.chat.as_ref(),
            base_dirs: &self.base_dirs,
        })
    }

    fn is_roomy(&self) -> bool {
        self.window.height >= ROOMY_HEIGHT
    }

    fn draw_chat(&mut self, frame: &mut Frame, whole: Rect, uncolored: &mut Vec<HighlightedCode>) {
        let (Some(chat), mut area) = (&self.chat, whole) else { return };
        let width = usize::from(within_margins(area).width);
        let top_rows = (u16::from(self.is_compact()) + u16::from(self.is_roomy())).min(area.height);
        (area.y, area.height) = (area.y + top_rows, area.height - top_rows);

        let search = within_margins(take_bottom(&mut area, chat.transcript.is_searching().into()));
        let pills = self.pills.lines(chat, self.keys.key_for(AppCommand::Pills), width, self.window.height);
        let pill_rows = pills.len().min((area.height / 2).into());
        self.pills.area = within_margins(take_bottom(&mut area, pill_rows));
        draw_lines(frame, self.pills.area, &pills);
        let doing = chat.turn.as_ref().map(|turn| activity::lines(turn, self.keys.key_for(AppCommand::Cancel), width));
        let doing = doing.unwrap_or_default();
        draw_lines(frame, within_margins(take_bottom(&mut area, doing.len())), &doing);
        chat.transcript.draw_search(frame, search, !self.dialogs.has_keyboard());
        if let Some((transcript, context)) = self.transcript() {
            transcript.draw(frame, area, &context, uncolored);
        }

        let mut sidebar = std::mem::take(&mut self.sidebar);
        match self.status_info() {
            Some(status_info) if self.is_compact() => {
                let line = header::line(&status_info, self.keys.key_for(AppCommand::Details), width);
                draw_lines(frame, within_margins(whole), [&line]);
                if self.shows_details && whole.height > 1 {
                    let below = Rect { y: whole.y + 1, height: whole.height - 1, ..whole };
                    header::draw_details(frame, below.inner(Margin::new(1, 0)), &status_info);
                }
            }
            Some(status_info) => sidebar.draw(frame, &status_info, self.focus == Focus::Sidebar),
            None => {}
        }
        self.sidebar = sidebar;
    }

    /// The height of the editor or the form, with its box.
    fn entry_rows(&mut self, outer_width: u16) -> u16 {
        let (columns, rows) = if self.is_roomy() { (BORDER_COLUMNS, BORDER_ROWS) } else { (0, 0) };
        let (width, height) = (outer_width.saturating_sub(2 + columns), self.window.height);
        let least = if height >= LARGE.1 { LEAST_EDITOR_ROWS } else { 1 };
        rows + match self.active_form() {
            Some(form) => form.height((width, height), self.focus == Focus::Editor),
            None => self.composer.height(width, least, (height / 2).saturating_sub(rows).max(1)),
        }
    }

    /// Draws a form that the user has not turned to yet, in rows that it takes from the bottom of `area`.
    fn draw_waiting_form(&mut self, frame: &mut Frame, area: &mut Rect) {
        self.waiting_form_box = Rect::ZERO;
        let is_roomy = self.is_roomy();
        let Some(form) = self.form.as_mut().filter(|form| !form.is_answering) else { return };
        let mut block = Block::new();
        let mut border_rows = 0;
        if is_roomy {
            block = Block::bordered().border_type(BorderType::Rounded).border_style(styles::ACCENT);
            block = block.padding(Padding::horizontal(1));
            border_rows = BORDER_ROWS;
        }
        let width = block.inner(area.inner(Margin::new(1, 0))).width;
        let rows = border_rows + form.height((width, self.window.height), true);
        self.waiting_form_box = take_bottom(area, rows.into()).inner(Margin::new(1, 0));
        form.draw(frame, block.inner(self.waiting_form_box), false);
        frame.render_widget(block, self.waiting_form_box);
    }

    fn sandbox_badge(&self) -> Option<Span<'static>> {
        let (label, role) = match self.workspace.as_ref()?.sandbox {
            SandboxStatus::Off => return None,
            SandboxStatus::On { has_network: false } => (" Sandbox ", Role::Good),
            SandboxStatus::On { has_network: true } => (" Sandbox + network ", Role::Good),
            SandboxStatus::Unavailable(_) => (" No sandbox ", Role::Warning),
        };
        Some(Span::styled(label, role.badge()))
    }

    /// The box's colour and its label tell what enter will set off.
    fn draw_entry(&mut self, frame: &mut Frame) {
        let focused = self.focus == Focus::Editor && !self.dialogs.has_keyboard() && !self.is_searching();
        let (label, role) = match self.mode() {
            _ if self.active_form().is_some_and(|form| !super::planning::is_about_a_plan(form)) => {
                (" Question ", Role::Accent)
            }
            _ if self.composer.editor.is_shell() => (" Shell ", Role::Code),
            mode if mode.plan => (" Plan ", Role::Accent),
            mode if mode.yolo => (" Yolo ", Role::Warning),
            mode if mode.accept_edits => (" Accept edits ", Role::Good),
            _ => ("", Role::Accent),
        };
        let sandbox = self.sandbox_badge();
        let (mut inside, color) = (self.entry_box, styles::TEXT.fg(role.color()));
        if self.is_roomy() {
            let mut block = Block::bordered().border_type(BorderType::Rounded).padding(Padding::horizontal(1));
            block = block.border_style(if focused && !label.is_empty() { color } else { styles::SUBTLE });
            if !label.is_empty() {
                block = block.title(Line::from(vec![Span::raw("─"), Span::styled(label, role.badge())]));
            }
            block = sandbox.into_iter().fold(block, |block, badge| block.title(Line::from(badge)));
            if self.chat.as_ref().is_some_and(|chat| !chat.transcript.is_following()) {
                block = block.title(
                    Line::from(vec![Span::styled(" ↓ more below ", styles::ACCENT), Span::raw("─")]).right_aligned(),
                );
            }
            inside = block.inner(inside);
            frame.render_widget(block, self.entry_box);
        } else {
            // With no box to carry them, the badges take the end of the editor's row.
            let mode = (!label.is_empty() && self.active_form().is_none()).then(|| Span::styled(label, role.badge()));
            let badges: Line = mode.into_iter().chain(sandbox).collect();
            let width = (badges.width() as u16).min(inside.width / 2);
            inside.width -= width;
            frame.render_widget(badges, Rect { x: inside.right(), width, ..inside });
        }
        let placeholder = match self.chat.as_ref().map(|chat| &chat.turn) {
            Some(Some(_)) => "Add to the request",
            Some(None) => "What next?",
            None => "What shall we work on?  @ for files, / for commands, ! for the shell",
        };
        match &mut self.form {
            Some(form) if form.is_answering => form.draw(frame, inside, focused),
            _ => self.composer.draw(
                frame,
                inside,
                &ComposerStyle { placeholder, mark: color, focused, top: self.entry_box.y },
            ),
        }
    }
}

fn within_margins(area: Rect) -> Rect {
    area.inner(Margin::new(2, 0))
}

/// Splits up to `rows` rows off the bottom of `area`.
fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}
