//! The draft's attachments. Each is shown above the text as a chip: a small label with a button that removes it.

use std::mem;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent};
use crush_domain::extension::skill;
use crush_domain::session::message::{Attachment, AttachmentContent};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::keys::{Action, Scope};
use crate::theme::styles::{self, Role};
use crate::widgets::text::shorten;

const MAX_LABEL_WIDTH: usize = 32;
/// The width of the ` × ` at the end of a chip.
const BUTTON_WIDTH: u16 = 3;
/// The columns that are kept free for a count such as `+3`, which stands for the chips that do not fit.
const OVERFLOW_COUNT_WIDTH: u16 = 4;

/// The attachments of the draft, in the order in which they were added.
#[derive(Default)]
pub(crate) struct Chips {
    attachments: Vec<Attachment>,
    /// Whether the user has pressed the delete key, so that the next key says which attachment to remove.
    is_removing: bool,
    /// Where each chip's button was last drawn.
    buttons: Vec<Rect>,
}

impl Chips {
    pub(crate) fn is_empty(&self) -> bool {
        self.attachments.is_empty()
    }

    /// Adds attachments. Each one replaces an earlier one with the same path.
    pub(crate) fn add(&mut self, attachments: Vec<Attachment>) {
        for attachment in attachments {
            // A restored prompt may hold what a hook added to it. That is left out, because the hook will run again.
            if attachment.hook_event().is_some() {
                continue;
            }
            self.attachments.retain(|earlier| earlier.path != attachment.path);
            self.attachments.push(attachment);
        }
    }

    pub(super) fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    pub(super) fn take(&mut self) -> Vec<Attachment> {
        mem::take(self).attachments
    }

    /// Returns the scope of the keys that the chips take now, if they take any.
    pub(super) fn key_scope(&self) -> Option<Scope> {
        if self.is_empty() {
            return None;
        }
        Some(if self.is_removing { Scope::Removing } else { Scope::Chips })
    }

    /// Handles the delete key and the key after it. Returns whether the key was used.
    pub(super) fn handle_key(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        if action == Some(Action::Delete) {
            self.is_removing = true;
            return true;
        }
        if !self.is_removing {
            return false;
        }
        self.is_removing = false;
        match (action, key.code) {
            (Some(Action::DeleteAll), _) => self.attachments.clear(),
            (Some(Action::Back), _) => {}
            (_, KeyCode::Char(digit @ '0'..='9')) => self.remove(digit as usize - '0' as usize),
            _ => return false,
        }
        true
    }

    /// Removes the attachment whose button is at `position`, if there is one.
    pub(crate) fn click(&mut self, position: Position) {
        if let Some(index) = self.buttons.iter().position(|button| button.contains(position)) {
            self.remove(index);
        }
    }

    fn remove(&mut self, index: usize) {
        if index < self.attachments.len() {
            self.attachments.remove(index);
        }
    }

    /// Draws as many chips as fit in `row`, and then the number of those that do not. The first is always drawn.
    pub(super) fn draw(&mut self, frame: &mut Frame, mut row: Rect) {
        self.buttons.clear();
        for (index, attachment) in self.attachments.iter().enumerate() {
            let chip = self.chip(index, attachment);
            let width = chip.width() as u16;
            let remaining = self.attachments.len() - index;
            let reserved = if remaining > 1 { OVERFLOW_COUNT_WIDTH } else { 0 };
            if index > 0 && width + reserved > row.width {
                frame.render_widget(Span::styled(format!("+{remaining}"), styles::MUTED), row);
                return;
            }
            frame.render_widget(chip, row);
            let button = Rect { x: row.x + width - BUTTON_WIDTH, width: BUTTON_WIDTH, ..row };
            self.buttons.push(button.intersection(row));
            let used = (width + 1).min(row.width);
            row.x += used;
            row.width -= used;
        }
    }

    /// A chip starts with an icon, or with the digit that removes it while the user is choosing one.
    fn chip(&self, index: usize, attachment: &Attachment) -> Line<'static> {
        let icon = if self.is_removing {
            Span::styled(format!(" {index} "), Role::Bad.badge())
        } else {
            match attachment.content {
                AttachmentContent::Text { .. } => Span::styled(" ≡ ", Role::Code.badge()),
                AttachmentContent::Media(_) => Span::styled(" ▣ ", Role::Glow.badge()),
            }
        };
        let name = Span::styled(format!(" {}", shorten(&label(attachment), MAX_LABEL_WIDTH)), styles::PANEL);
        Line::from(vec![icon, name, Span::styled(" × ", styles::PANEL.patch(styles::MUTED))])
    }
}

/// Returns the attachment's file name. Every skill's file has the same name, so a skill is labelled by its folder.
fn label(attachment: &Attachment) -> String {
    let mut path = Path::new(&attachment.path);
    if path.ends_with(skill::FILE_NAME)
        && let Some(folder) = path.parent()
    {
        path = folder;
    }
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
