//! Divides the window between the parts of a chat screen, and paints them from the bottom layer to the top.

use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::widgets::Clear;

use super::context::Context;
use super::conversation::Conversation;
use super::draft::Draft;
use super::entry_box::EntryBox;
use super::form_pane::FormPane;
use super::layout::{Focus, Window, box_area, take_bottom, text_area};
use super::panes::{Arrangement, Panes};
use crate::composer::ComposerStyle;
use crate::dialog::answer_hint;
use crate::keys::AppCommand;
use crate::pane::border::{BORDER_COLUMNS, BORDER_ROWS};
use crate::pane::{StatusInfo, landing, others};
use crate::question::Form;
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::draw_lines;

/// The parts of a screen, borrowed for one frame.
pub(super) struct ChatView<'a> {
    pub conversation: Option<&'a mut Conversation>,
    pub panes: &'a mut Panes,
    pub draft: &'a mut Draft,
    pub form: &'a mut FormPane,
    pub window: Window,
    pub focus: Focus,
    pub is_compact: bool,
    pub shows_landing: bool,
}

/// What the screen needs to know about the frame that was drawn.
pub(super) struct Drawn {
    /// The box of the editor or the form.
    pub entry_area: Rect,
    /// The row for the help line, unless a banner or a dialog has taken it.
    pub help_row: Option<Rect>,
    /// The code in view that has no colours yet.
    pub uncolored: Vec<HighlightedCode>,
}

impl ChatView<'_> {
    /// Draws everything in `area`, which is the window without the sidebar. The parts take their rows from the bottom
    /// up, and the transcript gets what remains.
    pub(super) fn draw(mut self, frame: &mut Frame, mut area: Rect, context: &mut Context) -> Drawn {
        let keys = context.workspace.keys();
        let banner = context.banner.lines(text_area(area).width.into());
        let footer = text_area(take_bottom(&mut area, self.window.footer_rows(banner.len())));
        let entry_rows = self.entry_rows(area.width);
        let entry_area = box_area(take_bottom(&mut area, entry_rows.into()));
        let has_waiting_prompt = context.dialogs.is_waiting() || self.form.is_waiting();
        let hint_row = text_area(take_bottom(&mut area, has_waiting_prompt.into()));
        self.draw_others(frame, &mut area, has_waiting_prompt, context);
        let above_editor = Rect { height: area.height, ..self.window.area };

        self.form.draw_waiting(frame, &mut area, self.window);
        let mut uncolored = self.draw_body(frame, area, context);
        frame.render_widget(answer_hint(keys.key_for(AppCommand::Answer)), hint_row);
        // Whichever has the keyboard is drawn last, so that it gets the cursor.
        if context.dialogs.has_keyboard() {
            self.draw_entry(frame, entry_area, context);
            uncolored.extend(context.dialogs.draw(frame, above_editor, keys));
        } else {
            uncolored.extend(context.dialogs.draw(frame, above_editor, keys));
            self.draw_entry(frame, entry_area, context);
        }

        let mut help_row = None;
        if !banner.is_empty() {
            frame.render_widget(Clear, footer);
            draw_lines(frame, footer, &banner);
        } else if !context.dialogs.has_keyboard() {
            help_row = Some(footer);
        }
        Drawn { entry_area, help_row, uncolored }
    }

    /// Says which other session needs the user, or else counts the other sessions where there is no sidebar to list
    /// them. It takes its row from the bottom of `area`.
    fn draw_others(&self, frame: &mut Frame, area: &mut Rect, has_waiting_prompt: bool, context: &Context) {
        let keys = context.workspace.keys();
        // The answer key goes to this session's own prompt first.
        let has_own_prompt = has_waiting_prompt || self.form.is_open() || context.dialogs.is_answering();
        let answer_key = if has_own_prompt { "" } else { keys.key_for(AppCommand::Answer) };
        let mut line = others::waiting_line(context.others, answer_key, text_area(*area).width.into());
        if line.is_none() && (self.is_compact || self.conversation.is_none()) {
            line = others::count_line(context.others, keys.key_for(AppCommand::Agents));
        }
        if let Some(line) = line {
            frame.render_widget(line, text_area(take_bottom(area, 1)));
        }
    }

    /// Draws the session, or the landing page if there is none.
    fn draw_body(&mut self, frame: &mut Frame, area: Rect, context: &Context) -> Vec<HighlightedCode> {
        if let Some(conversation) = &mut self.conversation {
            let arrangement = Arrangement {
                window: self.window,
                focus: self.focus,
                is_compact: self.is_compact,
                dialog_has_keyboard: context.dialogs.has_keyboard(),
            };
            return self.panes.draw(frame, area, conversation, context, arrangement);
        }
        if self.shows_landing
            && let Some(status) = StatusInfo::new(context.workspace, None)
        {
            landing::draw(frame, box_area(area), &status, context.workspace.warnings());
        }
        Vec::new()
    }

    /// Returns the height of the editor or the form, including its box.
    fn entry_rows(&mut self, outer_width: u16) -> u16 {
        let border = if self.window.is_roomy() { Size::new(BORDER_COLUMNS, BORDER_ROWS) } else { Size::ZERO };
        let room = Size::new(outer_width.saturating_sub(2 + border.width), self.window.area.height);
        let inner_rows = match self.form.active() {
            Some(form) if self.focus == Focus::Editor => form.full_height(room),
            Some(form) => form.unfocused_height(room),
            None => {
                let max_rows = (room.height / 2).saturating_sub(border.height).max(1);
                self.draft.height(room.width, self.window.min_editor_rows(), max_rows)
            }
        };
        border.height + inner_rows
    }

    fn draw_entry(&mut self, frame: &mut Frame, area: Rect, context: &Context) {
        let transcript = self.conversation.as_ref().map(|conversation| &conversation.transcript);
        let is_searching = transcript.is_some_and(|transcript| transcript.is_searching());
        let has_focus = self.focus == Focus::Editor && !context.dialogs.has_keyboard() && !is_searching;
        let entry_box = EntryBox {
            workspace: context.workspace,
            form: self.form.active().map(Form::request),
            is_shell: self.draft.composer().editor.is_shell(),
            has_focus,
            has_more_below: transcript.is_some_and(|transcript| !transcript.is_following()),
        };
        let inside = if self.window.is_roomy() {
            entry_box.draw_bordered(frame, area)
        } else {
            entry_box.draw_bare(frame, area)
        };
        let style =
            ComposerStyle { placeholder: self.placeholder(), mark: entry_box.color(), focused: has_focus, top: area.y };
        match self.form.active_mut() {
            Some(form) => form.draw(frame, inside, has_focus),
            None => self.draft.draw(frame, inside, &style),
        }
    }

    fn placeholder(&self) -> &'static str {
        match &self.conversation {
            Some(conversation) if conversation.state.turn().is_some() => "Add to the request",
            Some(_) => "What next?",
            None => "What shall we work on?  @ for files, / for commands, ! for the shell",
        }
    }
}
