//! The rules by which a screen divides its window, and which part of it has the keyboard.

use ratatui::layout::{Margin, Rect, Size};

/// A lower window has no room for borders and blank rows.
const ROOMY_HEIGHT: u16 = 12;
/// A smaller window has no sidebar. In a lower one, the editor starts at a single row.
const LARGE: Size = Size::new(120, 30);
const EDITOR_ROWS_IN_LARGE_WINDOW: u16 = 3;

/// The pane that gets the keys when no dialog does.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Focus {
    /// The editor, or the question form while it takes the editor's place.
    #[default]
    Editor,
    Transcript,
    Sidebar,
}

/// The whole terminal window, as the last frame found it.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    pub area: Rect,
}

impl Window {
    pub(super) fn is_roomy(self) -> bool {
        self.area.height >= ROOMY_HEIGHT
    }

    pub(super) fn has_room_for_sidebar(self) -> bool {
        self.area.width >= LARGE.width && self.area.height >= LARGE.height
    }

    pub(super) fn min_editor_rows(self) -> u16 {
        if self.area.height >= LARGE.height { EDITOR_ROWS_IN_LARGE_WINDOW } else { 1 }
    }

    /// The footer always has a row for the help line, and a long banner may take up to a third of the window.
    pub(super) fn footer_rows(self, banner_rows: usize) -> usize {
        banner_rows.clamp(1, usize::from(self.area.height / 3).max(1))
    }
}

/// Returns the part of `area` that text may use.
pub(super) fn text_area(area: Rect) -> Rect {
    area.inner(Margin::new(2, 0))
}

/// Returns the part of `area` that a box may use. Its border stands one column outside the text around it.
pub(super) fn box_area(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Splits up to `rows` rows off the bottom of `area`, and returns them.
pub(super) fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}
