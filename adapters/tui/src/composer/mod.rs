//! The draft of the next prompt: its text, its attachments and the paths that `@` offers.

mod chips;
mod completions;
mod editor;
pub(crate) mod paste;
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
use self::editor::Editor;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::text::display_width;
use crate::widgets::text_field::MARK_WIDTH;

#[derive(Default)]
pub(crate) struct Composer {
    pub editor: Editor,
    pub chips: Chips,
    pub completions: Completions,
}

/// What a key asks of the rest of the interface.
pub(crate) enum ComposerAction {
    Send,
    OpenPalette,
    /// A fresh list of the workspace's files.
    ListFiles,
    Attach(String),
}

impl Composer {
    /// The keys that come before those of a running turn, since `esc` leaves them.
    pub(crate) fn key_scopes(&self) -> impl Iterator<Item = Scope> {
        self.completions.is_shown().then_some(Scope::Completions).into_iter().chain(self.chips.scope())
    }

    /// `history` gives earlier prompts by age.
    pub(crate) fn handle_key(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        history: impl Fn(usize) -> Option<String>,
    ) -> Option<ComposerAction> {
        if self.chips.handle_key(key, action) {
            return None;
        }
        if let Some(action) = action.filter(|action| self.completions.is_shown() && *action != Action::Newline) {
            let chosen = self.completions.act(action, &mut self.editor);
            return chosen.filter(|path| !path.ends_with('/')).map(ComposerAction::Attach);
        }
        if key == KeyCode::Char('/').into() && self.editor.is_empty() {
            return Some(ComposerAction::OpenPalette);
        }
        if self.editor.handle_key(key, action, history) {
            return Some(ComposerAction::Send);
        }
        if key == KeyCode::Char('@').into() && self.editor.word() == "@" && !self.editor.is_shell() {
            self.completions.open();
            return Some(ComposerAction::ListFiles);
        }
        self.completions.sync_with(&self.editor);
        None
    }

    /// An image alone asks nothing.
    pub(crate) fn has_text(&self) -> bool {
        let is_text = |content: &AttachmentContent| matches!(content, AttachmentContent::Text { .. });
        !self.editor.text().trim().is_empty() || self.chips.all().iter().any(|chip| is_text(&chip.content))
    }

    /// A command leaves the attachments for the next prompt.
    pub(crate) fn take(&mut self) -> Prompt {
        self.completions.close();
        let attachments = if self.editor.is_shell() { Vec::new() } else { self.chips.take() };
        Prompt { text: self.editor.take(), attachments }
    }

    /// Puts a prompt back, before what is there.
    pub(crate) fn restore(&mut self, Prompt { text, attachments }: Prompt) {
        self.completions.close();
        self.editor.restore(&text);
        self.chips.add(attachments);
    }

    pub(crate) fn draft(&self) -> Prompt {
        Prompt { text: self.editor.own_text(), attachments: self.chips.all().to_vec() }
    }

    pub(crate) fn height(&mut self, width: u16, least: u16, most: u16) -> u16 {
        self.editor.height(width.saturating_sub(MARK_WIDTH)).max(least).min(most) + u16::from(!self.chips.is_empty())
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, mut area: Rect, look: &ComposerStyle) {
        if !self.chips.is_empty() && area.height > 1 {
            self.chips.draw(frame, Rect { height: 1, ..area });
            (area.y, area.height) = (area.y + 1, area.height - 1);
        }
        let (mark, placeholder) =
            if self.editor.is_shell() { ("$", "Run a command") } else { ("❯", look.placeholder) };
        frame.render_widget(Span::styled(mark, if look.focused { look.mark.bold() } else { styles::MUTED }), area);
        let indent = MARK_WIDTH.min(area.width);
        let text = Rect { x: area.x + indent, width: area.width - indent, ..area };
        self.editor.draw(frame, text, placeholder, look.focused);
        if look.focused && self.completions.is_shown() {
            let at = self.editor.column().saturating_sub(display_width(self.editor.word())) as u16;
            self.completions.draw(frame, text.x + at, look.top);
        }
    }
}

pub(crate) struct ComposerStyle<'a> {
    pub placeholder: &'a str,
    pub mark: Style,
    pub focused: bool,
    /// The first row of the box around it. The completions stand on that.
    pub top: u16,
}
