//! The transcript's scrollbar, which by default appears only for a moment after scrolling.

use std::ops::Range;
use std::time::Duration;

use crush_domain::settings::preferences::Scrollbar as ScrollbarSetting;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use super::layout::{Layout, Position};
use crate::theme::styles;

const VISIBLE_AFTER_SCROLLING: Duration = Duration::from_secs(2);

/// The timer that keeps the scrollbar visible after scrolling.
#[derive(Default)]
pub(super) struct Scrollbar {
    hides_at: Option<Instant>,
}

impl Scrollbar {
    pub(super) fn show_briefly(&mut self) {
        self.hides_at = Some(Instant::now() + VISIBLE_AFTER_SCROLLING);
    }

    pub(super) fn hides_at(&self) -> Option<Instant> {
        self.hides_at
    }

    pub(super) fn hide_if_due(&mut self) {
        if self.hides_at.is_some_and(|time| time <= Instant::now()) {
            self.hides_at = None;
        }
    }

    pub(super) fn is_visible(&self, setting: ScrollbarSetting) -> bool {
        match setting {
            ScrollbarSetting::Default => self.hides_at.is_some(),
            ScrollbarSetting::Always => true,
            ScrollbarSetting::Never => false,
        }
    }
}

/// Draws a scrollbar in the column `track`, with a thumb that stands for the `visible` rows.
pub(super) fn draw(frame: &mut Frame, track: Rect, visible: Range<Position>, layout: &mut Layout) {
    let start = fraction_above(visible.start, layout) * f64::from(track.height);
    let end = fraction_above(visible.end, layout) * f64::from(track.height);
    let first_row = (start as usize).min(usize::from(track.height) - 1);
    let thumb = first_row..(end.ceil() as usize).max(first_row + 1);
    for (index, row) in track.rows().enumerate() {
        let bar = if thumb.contains(&index) {
            Span::styled("┃", styles::MUTED)
        } else {
            Span::styled("│", styles::SUBTLE)
        };
        frame.render_widget(bar, row);
    }
}

/// Estimates how much of the transcript lies above `position`, from 0 to 1. Every item counts the same, because the
/// heights of those that have not been in view are unknown.
fn fraction_above(position: Position, layout: &mut Layout) -> f64 {
    let fraction_of_item = position.row as f64 / layout.height(position.item) as f64;
    (position.item as f64 + fraction_of_item) / layout.item_count() as f64
}
