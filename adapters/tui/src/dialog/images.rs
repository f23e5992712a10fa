//! Browses the user's folders for an image to attach, and shows a preview of the selected one.

use std::path::{Path, PathBuf};

use crush_ports::desktop::{LocalEntry, Pixels};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::Color;
use ratatui::text::Line;

use super::frame::draw_box;
use super::{ChatChoice, Dialog, Reaction};
use crate::effect::DialogEffect;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::text::{BaseDirs, draw_lines, justify, shorten, shorten_start};

const SIZE: Size = Size::new(78, 18);
/// The preview's size in pixels. A cell holds two pixels, one above the other.
const PREVIEW_PIXELS: Size = Size::new(36, 28);
const MIN_WIDTH_FOR_PREVIEW: u16 = 60;
const MAX_PATH_WIDTH: usize = 4096;

/// The image picker.
pub(crate) struct Images {
    base_dirs: BaseDirs,
    folder: PathBuf,
    entries: Vec<LocalEntry>,
    selected: usize,
    preview: Option<Preview>,
    is_loading_preview: bool,
}

/// The image whose preview was last asked for.
struct Preview {
    path: PathBuf,
    /// It is `None` until the pixels arrive, and stays so if the file cannot be read.
    pixels: Option<Pixels>,
}

impl Images {
    pub(crate) fn new(base_dirs: BaseDirs) -> Self {
        Self {
            base_dirs,
            folder: PathBuf::new(),
            entries: Vec::new(),
            selected: 0,
            preview: None,
            is_loading_preview: false,
        }
    }

    /// Shows a folder's entries. After going up, the folder that was left is selected.
    pub(super) fn show_folder(&mut self, folder: PathBuf, entries: Vec<LocalEntry>) {
        self.selected = entries.iter().position(|entry| entry.path == self.folder).unwrap_or(0);
        self.folder = folder;
        self.entries = entries;
    }

    fn selected_image(&self) -> Option<&Path> {
        let entry = self.entries.get(self.selected)?;
        if entry.is_folder { None } else { Some(&entry.path) }
    }

    /// Returns the effect that scales the selected image, unless that has been done. One image is scaled at a time.
    pub(crate) fn start_preview(&mut self) -> Option<DialogEffect> {
        let path = self.selected_image()?;
        if self.is_loading_preview || self.preview.as_ref().is_some_and(|preview| preview.path == path) {
            return None;
        }
        let path = path.to_owned();
        self.preview = Some(Preview { path: path.clone(), pixels: None });
        self.is_loading_preview = true;
        Some(DialogEffect::MakeThumbnail {
            path,
            width: PREVIEW_PIXELS.width.into(),
            height: PREVIEW_PIXELS.height.into(),
        })
    }

    pub(super) fn show_preview(&mut self, path: PathBuf, pixels: Option<Pixels>) {
        self.preview = Some(Preview { path, pixels });
        self.is_loading_preview = false;
    }

    /// Returns the folder's name, and under it as many of its entries as fit.
    fn list_lines(&self, area: Rect) -> Vec<Line<'static>> {
        let width = usize::from(area.width);
        let folder = shorten_start(&shorten(&self.base_dirs.abbreviate(&self.folder), MAX_PATH_WIDTH), width);
        let mut lines = vec![Line::styled(folder, styles::MUTED), Line::default()];
        let visible_count = usize::from(area.height).saturating_sub(lines.len());
        let first_visible = (self.selected + 1).saturating_sub(visible_count);
        for (index, entry) in self.entries.iter().enumerate().skip(first_visible).take(visible_count) {
            lines.push(entry_row(entry, index == self.selected, width));
        }
        if self.entries.is_empty() {
            lines.push(Line::styled(" No images or folders", styles::MUTED));
        }
        lines
    }
}

impl Dialog for Images {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Files]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let Some(action) = self.action_for(input) else { return Reaction::Handled };
        let count = self.entries.len().max(1);
        match (action, self.entries.get(self.selected)) {
            (Action::Back, _) => return Reaction::Close,
            (Action::Previous, _) => self.selected = (self.selected + count - 1) % count,
            (Action::Next, _) => self.selected = (self.selected + 1) % count,
            (Action::Scroll(scroll), _) => {
                self.selected = self.selected.saturating_add_signed(scroll.rows(1)).min(count - 1);
            }
            (Action::Sideways(direction), _) if direction < 0 => {
                let parent = self.folder.parent().unwrap_or(&self.folder);
                return Reaction::run(DialogEffect::ListFolder(parent.to_owned()));
            }
            (Action::Sideways(_) | Action::Accept, Some(entry)) if entry.is_folder => {
                return Reaction::run(DialogEffect::ListFolder(entry.path.clone()));
            }
            (Action::Accept, Some(entry)) => return Reaction::done(ChatChoice::AttachImage(entry.path.clone())),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let inside = draw_box(frame, screen, "Attach an image", SIZE);
        let preview_width = if inside.width >= MIN_WIDTH_FOR_PREVIEW { PREVIEW_PIXELS.width } else { 0 };
        let [list_area, preview_area] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(preview_width)]).spacing(2).areas(inside);
        draw_lines(frame, list_area, &self.list_lines(list_area));
        if let Some(Preview { path, pixels: Some(pixels) }) = &self.preview
            && self.selected_image() == Some(path)
        {
            draw_pixels(frame, preview_area, pixels);
        }
    }
}

fn entry_row(entry: &LocalEntry, is_selected: bool, width: usize) -> Line<'static> {
    let slash = if entry.is_folder { "/" } else { "" };
    let name = format!(" {}{slash}", entry.path.file_name().unwrap_or_default().display());
    let style = if entry.is_folder { styles::CODE } else { styles::TEXT };
    let name_style = if is_selected { styles::SELECTED } else { style };
    justify((&name, name_style), ("", style), width).into()
}

/// Draws an image from the second row of `area` on. Each cell is an upper half block, whose foreground is one pixel
/// and whose background is the pixel below.
fn draw_pixels(frame: &mut Frame, area: Rect, pixels: &Pixels) {
    let pixel_rows: Vec<_> = pixels.rgb.chunks((pixels.width as usize).max(1)).collect();
    for (pair, cell_row) in pixel_rows.chunks(2).zip(area.rows().skip(1)) {
        let upper_row = pair[0];
        let lower_row = pair.get(1).copied().unwrap_or_default();
        for (x, (cell, &upper)) in cell_row.positions().zip(upper_row).enumerate() {
            let lower = lower_row.get(x).map_or(Color::Reset, |&rgb| rgb.into());
            frame.buffer_mut()[cell].set_symbol("▀").set_fg(upper.into()).set_bg(lower);
        }
    }
}
