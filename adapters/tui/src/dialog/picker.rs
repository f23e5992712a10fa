//! A list that narrows as the user types. The session, model and command dialogs and the menus are made of one.

use std::cmp::Reverse;
use std::collections::HashMap;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::Line;
use tokio::time::Instant;

use super::frame::draw_box;
use crate::input::{DOUBLE_CLICK, Input};
use crate::keys::Action;
use crate::pane::border::BORDER_ROWS;
use crate::theme::styles;
use crate::widgets::text::{draw_lines, justify, shorten, wrap_hanging};
use crate::widgets::text_field::TextField;

const DEFAULT_WIDTH: u16 = 72;
const MAX_HEIGHT: usize = 20;
const MAX_LABEL_WIDTH: usize = 500;
/// The filter takes one row, and the gap under it another.
const FILTER_ROWS: u16 = 2;
/// A detail that starts with this mark tells of work under way, and stands out.
pub(super) const BUSY_MARK: &str = "◉";

/// One thing that can be picked.
#[derive(Clone)]
pub(crate) struct Entry<T> {
    pub value: T,
    pub label: String,
    /// The text at the right end of the entry's row.
    pub detail: String,
    /// The heading above this entry and its neighbours. It is empty for an entry that is in no group.
    pub group: String,
    /// The text that the filter matches against.
    pub keywords: String,
    /// Whether this is the entry that is in use now, which gets a mark.
    pub is_current: bool,
}

impl<T> Entry<T> {
    /// Makes an entry that is in no group, and that the filter finds by the start of its label.
    pub(super) fn new(value: T, label: &str) -> Self {
        let label = shorten(label, MAX_LABEL_WIDTH);
        Self { value, keywords: label.clone(), label, detail: String::new(), group: String::new(), is_current: false }
    }
}

/// The entries, the filter, and the selection among the entries that match it.
pub(super) struct Picker<T> {
    /// It is `None` until the entries arrive.
    entries: Option<Vec<Entry<T>>>,
    /// How many entries at the end of the list are shown whatever the filter holds.
    pinned_count: usize,
    filter: TextField,
    /// The indices of the entries that match, in the order shown.
    matches: Vec<usize>,
    /// The selected entry, as an index into `matches`.
    selected: usize,
    rows: Vec<Row>,
    /// The text at the right end of a group's heading.
    group_notes: HashMap<String, &'static str>,
    /// The first row in view.
    top: usize,
    /// Where the last frame drew the rows.
    list_area: Rect,
    last_click: Option<Click>,
    width: u16,
    min_rows: usize,
    /// What to say when there are no entries at all.
    empty_text: &'static str,
}

/// A row of the list. Both kinds hold an index into `matches`.
#[derive(Clone, Copy, PartialEq)]
enum Row {
    HeadingOf(usize),
    Entry(usize),
}

struct Click {
    position: usize,
    at: Instant,
}

/// An entry that the filter matches. Matches sort best first, and equal ones keep the order of their entries.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    score: Reverse<u32>,
    index: usize,
}

impl<T> Picker<T> {
    pub(super) fn new(empty_text: &'static str) -> Self {
        Self {
            entries: None,
            pinned_count: 0,
            filter: TextField::new(""),
            matches: Vec::new(),
            selected: 0,
            rows: Vec::new(),
            group_notes: HashMap::new(),
            top: 0,
            list_area: Rect::ZERO,
            last_click: None,
            width: DEFAULT_WIDTH,
            min_rows: 3,
            empty_text,
        }
    }

    pub(super) fn with_width(self, width: u16) -> Self {
        Self { width, ..self }
    }

    pub(super) fn set_group_notes(&mut self, notes: HashMap<String, &'static str>) {
        self.group_notes = notes;
    }

    /// Replaces the entries. The selection stays at its place in the list.
    pub(super) fn set_entries(&mut self, entries: Vec<Entry<T>>) {
        self.set_entries_and_pinned(entries, Vec::new());
    }

    /// The `pinned` entries have been matched in some other way. They follow the others, in their own order.
    pub(super) fn set_entries_and_pinned(&mut self, mut entries: Vec<Entry<T>>, pinned: Vec<Entry<T>>) {
        self.pinned_count = pinned.len();
        entries.extend(pinned);
        self.entries = Some(entries);
        self.apply_filter();
        self.selected = self.selected.min(self.matches.len().saturating_sub(1));
    }

    /// Selects the first entry shown that `is_wanted`, or else the first of all.
    pub(super) fn select(&mut self, is_wanted: impl Fn(&Entry<T>) -> bool) {
        let position = (0..self.matches.len()).find(|&position| self.entry_at(position).is_some_and(&is_wanted));
        self.selected = position.unwrap_or(0);
    }

    pub(super) fn selected(&self) -> Option<&Entry<T>> {
        self.entry_at(self.selected)
    }

    /// Keeps the box from changing size in a dialog that swaps its entries.
    pub(super) fn reserve_rows(&mut self, rows: usize) {
        self.min_rows = rows;
    }

    pub(super) fn filter_text(&self) -> String {
        self.filter.text()
    }

    pub(super) fn is_filtered(&self) -> bool {
        !self.filter.textarea.is_empty()
    }

    fn entry_at(&self, position: usize) -> Option<&Entry<T>> {
        self.entries.as_ref()?.get(*self.matches.get(position)?)
    }

    /// Selects the entry that `input` clicks on, if any. A double click returns [`Action::Accept`].
    pub(super) fn handle_click(&mut self, input: &Input) -> Option<Action> {
        let at = input.left_click().filter(|&at| self.list_area.contains(at))?;
        let Row::Entry(position) = *self.rows.get(self.top + usize::from(at.y - self.list_area.y))? else {
            return None;
        };
        self.selected = position;
        let previous = self.last_click.replace(Click { position, at: Instant::now() })?;
        let is_double = previous.position == position && previous.at.elapsed() <= DOUBLE_CLICK;
        is_double.then_some(Action::Accept)
    }

    /// Moves the selection, or else edits the filter.
    pub(super) fn handle_input(&mut self, input: &Input, action: Option<Action>) {
        let count = self.matches.len().max(1);
        match action {
            Some(Action::Previous) => self.selected = (self.selected + count - 1) % count,
            Some(Action::Next) => self.selected = (self.selected + 1) % count,
            Some(Action::Scroll(scroll)) => {
                let rows = scroll.rows(self.list_area.height.into());
                self.selected = self.selected.saturating_add_signed(rows).min(count - 1);
            }
            _ => {
                let before = self.filter.text();
                self.filter.handle_line_input(input);
                if self.filter.text() != before {
                    self.apply_filter();
                    self.selected = 0;
                }
            }
        }
    }

    fn apply_filter(&mut self) {
        let entries = self.entries.as_deref().unwrap_or_default();
        let first_pinned = entries.len() - self.pinned_count;
        self.matches = rank(&entries[..first_pinned], &self.filter.text());
        self.matches.extend(first_pinned..entries.len());

        self.rows.clear();
        let mut group = "";
        for (position, &index) in self.matches.iter().enumerate() {
            if entries[index].group != group {
                group = &entries[index].group;
                self.rows.push(Row::HeadingOf(position));
            }
            self.rows.push(Row::Entry(position));
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, screen: Rect, title: &str) {
        self.draw_with_field(frame, screen, title, None);
    }

    /// Draws the picker with `field`, if there is one, in the filter's place, for a dialog that asks something there.
    pub(super) fn draw_with_field(&mut self, frame: &mut Frame, screen: Rect, title: &str, field: Option<&TextField>) {
        let inside = draw_box(frame, screen, title, Size::new(self.width, self.box_height()));
        let field_row = Rect { height: inside.height.min(1), ..inside };
        let has_focus = true;
        match field {
            Some(field) => field.draw(frame, field_row, "", has_focus),
            None => self.filter.draw(frame, field_row, "Type to filter", has_focus),
        }

        // A low box has no room for the gap under the filter.
        let filter_rows = if inside.height > 4 { FILTER_ROWS } else { field_row.height };
        self.list_area = Rect { y: inside.y + filter_rows, height: inside.height - filter_rows, ..inside };
        let width = usize::from(self.list_area.width);
        if let Some(entries) = &self.entries
            && self.matches.is_empty()
        {
            let text = if entries.is_empty() { self.empty_text } else { "Nothing matches" };
            draw_lines(frame, self.list_area, &wrap_hanging("  ".into(), text, styles::MUTED, width));
        }
        self.scroll_to_selection();
        let visible = self.rows.iter().skip(self.top).take(self.list_area.height.into());
        let lines: Vec<_> = visible.filter_map(|&row| self.line(row, width)).collect();
        draw_lines(frame, self.list_area, &lines);
    }

    /// The box is sized for all of the entries, so that it keeps still while the user types.
    fn box_height(&self) -> u16 {
        let entries = self.entries.as_deref().unwrap_or_default();
        let groups = entries.chunk_by(|left, right| left.group == right.group);
        let heading_count = groups.filter(|group| !group[0].group.is_empty()).count();
        let list_rows = (entries.len() + heading_count).max(self.min_rows);
        (list_rows + usize::from(FILTER_ROWS + BORDER_ROWS)).min(MAX_HEIGHT) as u16
    }

    /// Scrolls just far enough to show the selected entry, together with its heading if it is first in its group.
    fn scroll_to_selection(&mut self) {
        let height = usize::from(self.list_area.height);
        let selected_row = self.rows.iter().position(|&row| row == Row::Entry(self.selected)).unwrap_or(0);
        let has_heading = selected_row > 0 && self.rows[selected_row - 1] == Row::HeadingOf(self.selected);
        self.top = self.top.min(selected_row - usize::from(has_heading));
        self.top = self.top.max((selected_row + 1).saturating_sub(height));
        self.top = self.top.min(self.rows.len().saturating_sub(height));
    }

    fn line(&self, row: Row, width: usize) -> Option<Line<'static>> {
        match row {
            Row::HeadingOf(position) => {
                let group = &self.entry_at(position)?.group;
                let note = self.group_notes.get(group).map(|note| format!("{note} ")).unwrap_or_default();
                Some(justify((group, styles::ACCENT), (&note, styles::MUTED.italic()), width).into())
            }
            Row::Entry(position) => Some(entry_line(self.entry_at(position)?, position == self.selected, width)),
        }
    }
}

fn entry_line<T>(entry: &Entry<T>, is_selected: bool, width: usize) -> Line<'static> {
    let label = format!("{} {}", if entry.is_current { "●" } else { " " }, entry.label);
    let label_style = if is_selected { styles::SELECTED } else { styles::TEXT };
    let detail_style = if is_selected {
        styles::SELECTED
    } else if entry.detail.starts_with(BUSY_MARK) {
        styles::GOOD
    } else {
        styles::MUTED
    };
    justify((&label, label_style), (&format!("{} ", entry.detail), detail_style), width).into()
}

/// Returns the indices of the entries that match `filter`. A group stays together, and is ranked by its best match.
fn rank<T>(entries: &[Entry<T>], filter: &str) -> Vec<usize> {
    let pattern = Pattern::new(filter, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let mut matcher = Matcher::default();
    let mut buffer = Vec::new();
    let mut matches = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        if let Some(score) = pattern.score(Utf32Str::new(&entry.keywords, &mut buffer), &mut matcher) {
            matches.push(Match { score: Reverse(score), index });
        }
    }

    let mut groups: Vec<_> =
        matches.chunk_by_mut(|left, right| entries[left.index].group == entries[right.index].group).collect();
    for group in &mut groups {
        group.sort_unstable();
    }
    groups.sort_unstable_by_key(|group| group[0]);
    groups.into_iter().flatten().map(|found| found.index).collect()
}
