//! Picks an image from the user's folders.

use std::path::{Path, PathBuf};

use crush_ports::desktop::{LocalEntry, Pixels};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::Line;

use super::{Dialog, Reaction, draw_box};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::text::{BaseDirs, draw_lines, justify, shorten, shorten_start};

const SIZE: (u16, u16) = (78, 18);
/// A cell holds two of them, one above the other.
pub(crate) const PREVIEW_PIXELS: (u32, u32) = (36, 28);

pub(crate) struct Images {
    base_dirs: BaseDirs,
    folder: PathBuf,
    entries: Vec<LocalEntry>,
    selected: usize,
    /// The image that was last asked for, and its pixels once they have come.
    preview: Option<(PathBuf, Option<Pixels>)>,
    is_previewing: bool,
}

impl Images {
    pub(crate) fn new(base_dirs: BaseDirs) -> Self {
        Self {
            base_dirs,
            folder: PathBuf::new(),
            entries: Vec::new(),
            selected: 0,
            preview: None,
            is_previewing: false,
        }
    }

    pub(crate) fn show(&mut self, folder: PathBuf, entries: Vec<LocalEntry>) {
        self.selected = entries.iter().position(|entry| entry.path == self.folder).unwrap_or(0);
        (self.folder, self.entries) = (folder, entries);
    }

    fn image(&self) -> Option<&Path> {
        self.entries.get(self.selected).filter(|entry| !entry.is_folder).map(|entry| &*entry.path)
    }

    /// The image to scale next, one at a time. The result goes to [`Images::previewed`].
    pub(crate) fn preview_due(&mut self) -> Option<PathBuf> {
        let is_new = |path: &&Path| !self.is_previewing && self.preview.as_ref().is_none_or(|(known, _)| known != path);
        let path = self.image().filter(is_new)?.to_owned();
        (self.preview, self.is_previewing) = (Some((path.clone(), None)), true);
        Some(path)
    }

    pub(crate) fn previewed(&mut self, path: PathBuf, pixels: Option<Pixels>) {
        (self.preview, self.is_previewing) = (Some((path, pixels)), false);
    }
}

impl Dialog for Images {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Files]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let count = self.entries.len().max(1);
        let browse = |folder: PathBuf| Reaction::Stay(Box::new(|app| app.browse(folder)));
        match (self.action(input), self.entries.get(self.selected).cloned()) {
            (Some(Action::Back), _) => return Reaction::Close,
            (Some(Action::Previous), _) => self.selected = (self.selected + count - 1) % count,
            (Some(Action::Next), _) => self.selected = (self.selected + 1) % count,
            (Some(Action::Scroll(scroll)), _) => {
                self.selected = self.selected.saturating_add_signed(scroll.rows(1)).min(count - 1)
            }
            (Some(Action::Sideways(..0)), _) => return browse(self.folder.parent().unwrap_or(&self.folder).to_owned()),
            (Some(Action::Sideways(_) | Action::Accept), Some(entry)) if entry.is_folder => return browse(entry.path),
            (Some(Action::Accept), Some(entry)) => {
                return Reaction::Do(Box::new(|app| app.attach_images(vec![entry.path], None)));
            }
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let inside = draw_box(frame, screen, "Attach an image", SIZE);
        let beside = if u32::from(inside.width) >= 2 * PREVIEW_PIXELS.0 - 12 { PREVIEW_PIXELS.0 as u16 } else { 0 };
        let [list, preview] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(beside)]).spacing(2).areas(inside);
        let (width, rows) = (usize::from(list.width), usize::from(list.height.saturating_sub(2)));
        let folder = shorten_start(&shorten(&self.base_dirs.abbreviate(&self.folder), 4096), width);
        let mut lines = vec![Line::styled(folder, styles::MUTED), Line::default()];
        for (index, entry) in self.entries.iter().enumerate().skip((self.selected + 1).saturating_sub(rows)).take(rows)
        {
            let (slash, style) = if entry.is_folder { ("/", styles::CODE) } else { ("", styles::TEXT) };
            let name = format!(" {}{slash}", entry.path.file_name().unwrap_or_default().display());
            lines.push(
                justify((&name, if index == self.selected { styles::SELECTED } else { style }), ("", style), width)
                    .into(),
            );
        }
        lines.extend(self.entries.is_empty().then(|| Line::styled(" No images or folders", styles::MUTED)));
        draw_lines(frame, list, &lines);

        let Some((_, Some(pixels))) = self.preview.as_ref().filter(|(path, _)| Some(&**path) == self.image()) else {
            return;
        };
        let pixel_rows: Vec<_> = pixels.rgb.chunks((pixels.width as usize).max(1)).collect();
        for (pair, row) in pixel_rows.chunks(2).zip(preview.rows().skip(1)) {
            for (x, at) in row.positions().enumerate().take(pair[0].len()) {
                let color = |pixels: Option<&&[[u8; 3]]>| {
                    pixels.and_then(|row| row.get(x)).map_or(Color::Reset, |&rgb| rgb.into())
                };
                frame.buffer_mut()[at].set_symbol("▀").set_fg(color(pair.first())).set_bg(color(pair.get(1)));
            }
        }
    }
}
