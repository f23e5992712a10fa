//! The attachments of the draft.

use std::mem;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent};
use crush_domain::extension::skill;
use crush_domain::session::message::{Attachment, AttachmentContent};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::text::shorten;

const MAX_LABEL_WIDTH: usize = 32;

#[derive(Default)]
pub(crate) struct Chips {
    attachments: Vec<Attachment>,
    /// The next key says which to remove.
    removing: bool,
    /// Where each one's button was last drawn.
    buttons: Vec<Rect>,
}

impl Chips {
    pub(crate) fn is_empty(&self) -> bool {
        self.attachments.is_empty()
    }

    /// A file is attached once. What a hook added is left out, since the hook runs again.
    pub(crate) fn add(&mut self, attachments: Vec<Attachment>) {
        for attachment in attachments.into_iter().filter(|attachment| attachment.hook_event().is_none()) {
            self.attachments.retain(|earlier| earlier.path != attachment.path);
            self.attachments.push(attachment);
        }
    }

    pub(crate) fn all(&self) -> &[Attachment] {
        &self.attachments
    }

    pub(super) fn take(&mut self) -> Vec<Attachment> {
        mem::take(self).attachments
    }

    pub(super) fn scope(&self) -> Option<Scope> {
        (!self.is_empty()).then_some(if self.removing { Scope::Removing } else { Scope::Chips })
    }

    /// Returns whether the key was for the chips.
    pub(super) fn handle_key(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let was_removing = mem::replace(&mut self.removing, action == Some(Action::Delete));
        match (action, key.code) {
            (Some(Action::Delete), _) => {}
            _ if !was_removing => return false,
            (Some(Action::DeleteAll), _) => self.attachments.clear(),
            (Some(Action::Back), _) => {}
            (_, KeyCode::Char(digit @ '0'..='9')) => {
                let index = digit as usize - '0' as usize;
                if index < self.attachments.len() {
                    self.attachments.remove(index);
                }
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn click(&mut self, at: Position) {
        if let Some(index) = self.buttons.iter().take(self.attachments.len()).position(|button| button.contains(at)) {
            self.attachments.remove(index);
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, mut row: Rect) {
        const COUNT_WIDTH: u16 = 4;
        self.buttons.clear();
        for (index, attachment) in self.attachments.iter().enumerate() {
            let mark = match attachment.content {
                _ if self.removing => Span::styled(format!(" {index} "), styles::Role::Bad.badge()),
                AttachmentContent::Text { .. } => Span::styled(" ≡ ", styles::Role::Code.badge()),
                AttachmentContent::Media(_) => Span::styled(" ▣ ", styles::Role::Glow.badge()),
            };
            let name = Span::styled(format!(" {}", shorten(&label(attachment), MAX_LABEL_WIDTH)), styles::PANEL);
            let chip = Line::from(vec![mark, name, Span::styled(" × ", styles::PANEL.patch(styles::MUTED))]);
            let (width, left) = (chip.width() as u16, self.attachments.len() - index);
            if index > 0 && width + COUNT_WIDTH * u16::from(left > 1) > row.width {
                return frame.render_widget(Span::styled(format!("+{left}"), styles::MUTED), row);
            }
            frame.render_widget(chip, row);
            self.buttons.push(Rect { x: row.x + width - 3, width: 3, ..row }.intersection(row));
            let used = (width + 1).min(row.width);
            (row.x, row.width) = (row.x + used, row.width - used);
        }
    }
}

/// Every skill's file has the same name, so its folder's stands for it.
fn label(attachment: &Attachment) -> String {
    let path = Path::new(&attachment.path);
    let named = path.parent().filter(|_| path.ends_with(skill::FILE_NAME)).unwrap_or(path);
    named.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
