//! Arranges the panes around a session's transcript: the sidebar or the header that replaces it, the pills, and the
//! line that says what the turn is doing.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::context::Context;
use super::conversation::Conversation;
use super::layout::{Focus, Window, box_area, take_bottom, text_area};
use crate::keys::{AppCommand, Keymap};
use crate::pane::{Pills, Sidebar, StatusInfo, activity, header};
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::draw_lines;

/// The view state of the panes. It starts afresh with each session.
#[derive(Default)]
pub(super) struct Panes {
    pub pills: Pills,
    pub sidebar: Sidebar,
    /// Whether the box under the header is open. It shows what the sidebar would.
    pub shows_details: bool,
}

/// What the arrangement of the panes depends on in one frame.
#[derive(Clone, Copy)]
pub(super) struct Arrangement {
    pub window: Window,
    pub focus: Focus,
    /// Whether a header takes the place of the sidebar.
    pub is_compact: bool,
    pub dialog_has_keyboard: bool,
}

impl Panes {
    /// Draws the transcript and the panes around it, and returns the code in view that has no colours yet. The sidebar
    /// lies outside `area`, where it was last placed.
    pub(super) fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        conversation: &mut Conversation,
        context: &Context,
        arrangement: Arrangement,
    ) -> Vec<HighlightedCode> {
        let Arrangement { window, focus, is_compact, dialog_has_keyboard } = arrangement;
        let workspace = context.workspace;
        let keys = workspace.keys();
        let width = usize::from(text_area(area).width);
        // The header takes one row, and a roomy window leaves a blank one above the transcript.
        let top_rows = (u16::from(is_compact) + u16::from(window.is_roomy())).min(area.height);
        let mut rest = Rect { y: area.y + top_rows, height: area.height - top_rows, ..area };

        let search_row = text_area(take_bottom(&mut rest, conversation.transcript.is_searching().into()));
        let pills = self.pills.lines(&conversation.state, keys.key_for(AppCommand::Pills), width, window.area.height);
        let pill_rows = pills.len().min((rest.height / 2).into());
        self.pills.draw(frame, text_area(take_bottom(&mut rest, pill_rows)), &pills);
        draw_activity(frame, &mut rest, conversation, keys, width);
        conversation.transcript.draw_search(frame, search_row, !dialog_has_keyboard);
        let uncolored = conversation.draw(frame, rest, workspace, focus);

        if let Some(status) = StatusInfo::new(workspace, Some(&conversation.state)) {
            if is_compact {
                self.draw_header(frame, area, &status, keys);
            } else {
                self.sidebar.draw(frame, &status, context.others, focus == Focus::Sidebar);
            }
        }
        uncolored
    }

    fn draw_header(&self, frame: &mut Frame, area: Rect, status: &StatusInfo, keys: &Keymap) {
        let row = text_area(area);
        let line = header::line(status, keys.key_for(AppCommand::Details), row.width.into());
        draw_lines(frame, row, [&line]);
        if self.shows_details && area.height > 1 {
            let below = Rect { y: area.y + 1, height: area.height - 1, ..area };
            header::draw_details(frame, box_area(below), status);
        }
    }
}

/// Says what the turn is doing, if there is one, in rows that it takes from the bottom of `area`.
fn draw_activity(frame: &mut Frame, area: &mut Rect, conversation: &Conversation, keys: &Keymap, width: usize) {
    let Some(turn) = conversation.state.turn() else { return };
    let background_key =
        if conversation.is_waiting_for_command() { keys.key_for(AppCommand::MoveToBackground) } else { "" };
    let mut lines = activity::lines(turn, keys.key_for(AppCommand::Cancel), background_key, width);
    lines.extend(activity::subagent_lines(turn, width).into_iter().take((area.height / 3).into()));
    draw_lines(frame, text_area(take_bottom(area, lines.len())), &lines);
}
