//! The composer, in which the user writes the next prompt. It consists of a text editor, a row of chips that show the
//! attachments, and a popup that completes a path after `@`.

mod chips;
mod completions;
mod editor;
pub(crate) mod paste;
mod popup;
mod ranking;

use crossterm::event::{KeyCode, KeyEvent};
use crush_domain::session::message::AttachmentContent;
use crush_ports::protocol::Prompt;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use self::chips::Chips;
use self::completions::Completions;
pub(crate) use self::completions::{Ranked, RankingJob};
use self::editor::Editor;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::text::display_width;
use crate::widgets::text_field::MARK_WIDTH;

/// The draft of the next prompt. It passes each key to the part that the key is for.
#[derive(Default)]
pub(crate) struct Composer {
    pub editor: Editor,
    pub chips: Chips,
    pub completions: Completions,
}

/// What a key in the composer asks the rest of the interface to do.
pub(crate) enum ComposerAction {
    Send,
    OpenPalette,
    /// Fetch a fresh list of the workspace's files for the completions.
    ListFiles,
    /// Attach the file at this path.
    Attach(String),
}

/// How the composer is drawn in this frame.
pub(crate) struct ComposerStyle<'a> {
    pub placeholder: &'a str,
    /// The style of the `❯` before the text, while the composer has the focus.
    pub mark: Style,
    pub focused: bool,
    /// The first row of the box around the composer. The completions popup is drawn just above it.
    pub top: u16,
}

impl Composer {
    /// Returns the scopes of the keys that the popup and the chips take now. They come before those of a running turn,
    /// so that `esc` closes the popup instead of cancelling the turn.
    pub(crate) fn key_scopes(&self) -> impl Iterator<Item = Scope> {
        let completions = self.completions.is_shown().then_some(Scope::Completions);
        [completions, self.chips.key_scope()].into_iter().flatten()
    }

    /// Handles a key and the action that it is bound to. `history` returns an earlier prompt by its age, where 0 is the
    /// latest.
    pub(crate) fn handle_key(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        history: impl Fn(usize) -> Option<String>,
    ) -> Option<ComposerAction> {
        let was_for_chips = self.chips.handle_key(key, action);
        if was_for_chips {
            return None;
        }
        if let Some(action) = action
            && action != Action::Newline
            && self.completions.is_shown()
        {
            let path = self.completions.handle_action(action, &mut self.editor)?;
            let is_folder = path.ends_with('/');
            return if is_folder { None } else { Some(ComposerAction::Attach(path)) };
        }
        if key == KeyCode::Char('/').into() && self.editor.is_empty() {
            return Some(ComposerAction::OpenPalette);
        }
        if action == Some(Action::Accept) && !self.editor.continues_line() {
            return Some(ComposerAction::Send);
        }

        self.editor.handle_key(key, action, history);
        if key == KeyCode::Char('@').into() && self.editor.word_before_cursor() == "@" && !self.editor.is_shell() {
            self.completions.open();
            return Some(ComposerAction::ListFiles);
        }
        self.completions.sync_with(&self.editor);
        None
    }

    /// Whether the draft has any text, either typed or attached. An image alone is not enough to send.
    pub(crate) fn has_text(&self) -> bool {
        let mut attachments = self.chips.attachments().iter();
        !self.editor.text().trim().is_empty()
            || attachments.any(|attachment| matches!(attachment.content, AttachmentContent::Text { .. }))
    }

    /// Takes the draft out in order to send it. A shell command leaves the attachments for the next prompt.
    pub(crate) fn take(&mut self) -> Prompt {
        self.completions.close();
        let attachments = if self.editor.is_shell() { Vec::new() } else { self.chips.take() };
        Prompt::new(self.editor.take(), attachments)
    }

    /// Puts back a prompt that was not sent, and keeps whatever has been written since.
    pub(crate) fn restore(&mut self, prompt: Prompt) {
        self.completions.close();
        self.editor.restore(&prompt.text);
        self.chips.add(prompt.attachments);
    }

    /// Returns a copy of everything that the user has written and attached but not sent.
    pub(crate) fn draft(&self) -> Prompt {
        Prompt::new(self.editor.unsent_text(), self.chips.attachments().to_vec())
    }

    /// Returns the rows that the composer needs at `width`. The limits apply to the text, and the chips add a row.
    pub(crate) fn height(&mut self, width: u16, min_rows: u16, max_rows: u16) -> u16 {
        let text_rows = self.editor.height(width.saturating_sub(MARK_WIDTH)).max(min_rows).min(max_rows);
        if self.chips.is_empty() { text_rows } else { text_rows + 1 }
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, mut area: Rect, style: &ComposerStyle) {
        if !self.chips.is_empty() && area.height > 1 {
            self.chips.draw(frame, Rect { height: 1, ..area });
            area.y += 1;
            area.height -= 1;
        }

        let mark = if self.editor.is_shell() { "$" } else { "❯" };
        let mark_style = if style.focused { style.mark.bold() } else { styles::MUTED };
        frame.render_widget(Span::styled(mark, mark_style), area);

        let indent = MARK_WIDTH.min(area.width);
        let text_area = Rect { x: area.x + indent, width: area.width - indent, ..area };
        let placeholder = if self.editor.is_shell() { "Run a command" } else { style.placeholder };
        self.editor.draw(frame, text_area, placeholder, style.focused);

        if style.focused && self.completions.is_shown() {
            let word_width = display_width(self.editor.word_before_cursor());
            let word_column = self.editor.cursor_column().saturating_sub(word_width) as u16;
            self.completions.draw(frame, text_area.x + word_column, style.top);
        }
    }
}
