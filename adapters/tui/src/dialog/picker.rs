//! A list that narrows as the user types.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{BORDER_ROWS, draw_box};
use crate::field::Field;
use crate::input::Input;
use crate::keys::Action;
use crate::text::{draw_lines, hanging, shorten, spread};
use crate::theme::Theme;

const WIDTH: u16 = 72;
const MAX_HEIGHT: usize = 20;

pub(super) struct Entry<T> {
    pub value: T,
    pub label: String,
    pub detail: String,
    /// The heading above it and its neighbours, or empty.
    pub group: String,
    /// What the filter matches.
    pub keywords: String,
    /// Whether it is the one in use.
    pub current: bool,
}

pub(super) struct Picker<T> {
    /// `None` until they arrive.
    entries: Option<Vec<Entry<T>>>,
    filter: Field,
    /// The entries that match, in the order shown.
    matches: Vec<usize>,
    /// An index into `matches`.
    selected: usize,
    top: usize,
    height: usize,
    reserved_rows: usize,
}

impl<T> Picker<T> {
    pub(super) fn new() -> Self {
        Self {
            entries: None,
            filter: Field::new(""),
            matches: Vec::new(),
            selected: 0,
            top: 0,
            height: 0,
            reserved_rows: 3,
        }
    }

    /// The selection stays at its place in the list.
    pub(super) fn set_entries(&mut self, entries: Vec<Entry<T>>) {
        self.entries = Some(entries);
        self.apply_filter();
        self.selected = self.selected.min(self.matches.len().saturating_sub(1));
    }

    /// Selects the first entry that is `wanted`, or else the first of all.
    pub(super) fn select(&mut self, wanted: impl Fn(&Entry<T>) -> bool) {
        let position = self.shown().position(wanted);
        self.selected = position.unwrap_or(0);
    }

    pub(super) fn selected(&self) -> Option<&Entry<T>> {
        self.shown().nth(self.selected)
    }

    /// Keeps the box from changing size in a dialog that swaps its entries.
    pub(super) fn reserve_rows(&mut self, rows: usize) {
        self.reserved_rows = rows;
    }

    pub(super) fn filter_text(&self) -> String {
        self.filter.text()
    }

    pub(super) fn is_filtered(&self) -> bool {
        !self.filter.area.is_empty()
    }

    fn shown(&self) -> impl Iterator<Item = &Entry<T>> {
        self.matches.iter().filter_map(|&index| self.entries.as_ref()?.get(index))
    }

    pub(super) fn input(&mut self, input: &Input, action: Option<Action>) {
        let count = self.matches.len().max(1);
        match action {
            Some(Action::Previous) => self.selected = (self.selected + count - 1) % count,
            Some(Action::Next) => self.selected = (self.selected + 1) % count,
            Some(Action::Scroll(scroll)) => {
                self.selected = self.selected.saturating_add_signed(scroll.rows(self.height)).min(count - 1);
            }
            _ => {
                let before = self.filter.text();
                self.filter.line_input(input);
                if self.filter.text() != before {
                    self.apply_filter();
                    self.selected = 0;
                }
            }
        }
    }

    /// The best match comes first, and groups stay together.
    fn apply_filter(&mut self) {
        let pattern = Pattern::new(&self.filter.text(), CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let (mut matcher, mut buffer) = (Matcher::default(), Vec::new());
        let entries = self.entries.as_deref().unwrap_or_default();
        let score = |(index, entry): (usize, &Entry<T>)| {
            Some((Reverse(pattern.score(Utf32Str::new(&entry.keywords, &mut buffer), &mut matcher)?), index))
        };
        let mut scored: Vec<_> = entries.iter().enumerate().filter_map(score).collect();
        let mut groups: Vec<_> = scored.chunk_by_mut(|a, b| entries[a.1].group == entries[b.1].group).collect();
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.sort_unstable_by_key(|group| group[0]);
        self.matches = groups.iter().flat_map(|group| group.iter().map(|&(_, index)| index)).collect();
    }

    /// `entry` takes the place of the filter, for a dialog that asks something of its own there.
    pub(super) fn draw(
        &mut self,
        frame: &mut Frame,
        screen: Rect,
        (title, when_empty): (&str, &str),
        entry: Option<&Field>,
        theme: &Theme,
    ) {
        // Sized by all entries, so that the box keeps still while the user types.
        let all = self.entries.as_deref().unwrap_or_default();
        let headings = all.chunk_by(|a, b| a.group == b.group).filter(|group| !group[0].group.is_empty()).count();
        let height = ((all.len() + headings).max(self.reserved_rows) + 2 + usize::from(BORDER_ROWS)).min(MAX_HEIGHT);
        let inside = draw_box(frame, screen, title, (WIDTH, height as u16), theme);
        let filter_rows = if inside.height > 4 { 2 } else { inside.height.min(1) };
        let field = Rect { height: inside.height.min(1), ..inside };
        entry.unwrap_or(&self.filter).draw(
            frame,
            field,
            if entry.is_some() { "" } else { "Type to filter" },
            true,
            theme,
        );
        let list = Rect { y: inside.y + filter_rows, height: inside.height - filter_rows, ..inside };
        if self.entries.is_some() && self.matches.is_empty() {
            let text = if all.is_empty() { when_empty } else { "Nothing matches" };
            draw_lines(frame, list, &hanging("  ".into(), text, theme.muted, list.width.into()));
        }
        self.draw_list(frame, list, theme);
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        // A row is an entry, or the heading before it.
        let (mut rows, mut group, mut selected_row) = (Vec::new(), "", 0);
        for (position, entry) in self.shown().enumerate() {
            if entry.group != group {
                group = &entry.group;
                rows.push((None, entry));
            }
            if position == self.selected {
                selected_row = rows.len();
            }
            rows.push((Some(position), entry));
        }
        let (height, width) = (usize::from(area.height), usize::from(area.width));
        // The row above the selection may be its heading.
        let top = self.top.min(selected_row.saturating_sub(1)).max((selected_row + 1).saturating_sub(height));
        let top = top.min(rows.len().saturating_sub(height));
        let line = |&(position, entry): &(Option<usize>, &Entry<T>)| {
            let Some(position) = position else { return Line::styled(shorten(&entry.group, width), theme.accent) };
            let label = format!("{} {}", if entry.current { "●" } else { " " }, entry.label);
            let styles = if position == self.selected { [theme.selected; 2] } else { [theme.text, theme.muted] };
            Line::from(spread((&label, styles[0]), (&format!("{} ", entry.detail), styles[1]), width))
        };
        draw_lines(frame, area, &rows.iter().skip(top).take(height).map(line).collect::<Vec<_>>());
        (self.top, self.height) = (top, height);
    }
}
