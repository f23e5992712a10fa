//! The attachments of the draft.

use std::mem;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent};
use crush_domain::message::Attachment;
use crush_domain::skill;
use ratatui::text::{Line, Span};

use crate::keys::{Action, Scope};
use crate::text::shorten;
use crate::theme::Theme;

const MAX_LABEL_WIDTH: usize = 32;

#[derive(Default)]
pub(crate) struct Chips {
    attachments: Vec<Attachment>,
    /// The next key says which to remove.
    removing: bool,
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

    pub(crate) fn take(&mut self) -> Vec<Attachment> {
        mem::take(self).attachments
    }

    pub(crate) fn scope(&self) -> Option<Scope> {
        (!self.is_empty()).then_some(if self.removing { Scope::Removing } else { Scope::Chips })
    }

    /// Returns whether the key was for the chips.
    pub(crate) fn key(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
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

    pub(crate) fn line(&self, theme: &Theme) -> Line<'static> {
        let chip = |(index, attachment): (usize, &Attachment)| {
            let mark = if self.removing { index.to_string() } else { "≡".to_owned() };
            let text = format!(" {mark} {} ", shorten(&label(attachment), MAX_LABEL_WIDTH));
            [Span::styled(text, if self.removing { theme.bad } else { theme.code }.reversed()), Span::raw(" ")]
        };
        self.attachments.iter().enumerate().flat_map(chip).collect()
    }
}

/// Every skill's file has the same name, so its folder's stands for it.
fn label(attachment: &Attachment) -> String {
    let path = Path::new(&attachment.path);
    let named = path.parent().filter(|_| path.ends_with(skill::FILE_NAME)).unwrap_or(path);
    named.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
