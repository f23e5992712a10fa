//! A list that narrows as the user types.

use std::cmp::Reverse;
use std::collections::HashMap;

use crossterm::event::{MouseButton, MouseEventKind};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use tokio::time::Instant;

use super::{BORDER_ROWS, draw_box};
use crate::input::{DOUBLE_CLICK, Input};
use crate::keys::Action;
use crate::theme::styles;
use crate::widgets::text::{draw_lines, justify, shorten, wrap_hanging};
use crate::widgets::text_field::TextField;

const WIDTH: u16 = 72;
const MAX_HEIGHT: usize = 20;
const MAX_LABEL_CELLS: usize = 500;
/// A detail that starts with this tells of work under way, and stands out.
pub(super) const LIVE: &str = "◉";

#[derive(Clone)]
pub(crate) struct Entry<T> {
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

impl<T> Entry<T> {
    /// One that is in no group, and is found by the start of its label.
    pub(crate) fn plain(value: T, label: &str, detail: &str, current: bool) -> Self {
        let label = shorten(label, MAX_LABEL_CELLS);
        Self { value, keywords: label.clone(), label, detail: detail.to_owned(), group: String::new(), current }
    }
}

pub(crate) struct Picker<T> {
    /// `None` until they arrive.
    entries: Option<Vec<Entry<T>>>,
    /// How many of the last are shown whatever the filter holds.
    pinned: usize,
    filter: TextField,
    /// The entries that match, in the order shown.
    matches: Vec<usize>,
    /// An index into `matches`.
    selected: usize,
    rows: Vec<Row>,
    /// What stands at the end of a group's heading.
    notes: HashMap<String, &'static str>,
    top: usize,
    /// Where the rows were last drawn.
    list: Rect,
    clicked: Option<(usize, Instant)>,
    width: u16,
    reserved_rows: usize,
}

/// Each holds an index into `matches`.
#[derive(Clone, Copy, PartialEq)]
enum Row {
    HeadingOf(usize),
    Entry(usize),
}

impl<T> Picker<T> {
    pub(crate) fn new() -> Self {
        Self {
            entries: None,
            pinned: 0,
            filter: TextField::new(""),
            matches: Vec::new(),
            selected: 0,
            rows: Vec::new(),
            notes: HashMap::new(),
            top: 0,
            list: Rect::ZERO,
            clicked: None,
            width: WIDTH,
            reserved_rows: 3,
        }
    }

    pub(crate) fn with_width(self, width: u16) -> Self {
        Self { width, ..self }
    }

    pub(super) fn set_group_notes(&mut self, notes: HashMap<String, &'static str>) {
        self.notes = notes;
    }

    /// The selection stays at its place in the list.
    pub(crate) fn set_entries(&mut self, entries: Vec<Entry<T>>) {
        self.set_entries_with(entries, Vec::new());
    }

    /// `found` have been matched some other way, and follow in their own order.
    pub(super) fn set_entries_with(&mut self, mut entries: Vec<Entry<T>>, found: Vec<Entry<T>>) {
        self.pinned = found.len();
        entries.extend(found);
        self.entries = Some(entries);
        self.apply_filter();
        self.selected = self.selected.min(self.matches.len().saturating_sub(1));
    }

    /// Selects the first entry that is `wanted`, or else the first of all.
    pub(crate) fn select(&mut self, wanted: impl Fn(&Entry<T>) -> bool) {
        let position = self.shown().position(wanted);
        self.selected = position.unwrap_or(0);
    }

    pub(crate) fn selected(&self) -> Option<&Entry<T>> {
        self.at(self.selected)
    }

    /// Keeps the box from changing size in a dialog that swaps its entries.
    pub(crate) fn reserve_rows(&mut self, rows: usize) {
        self.reserved_rows = rows;
    }

    pub(crate) fn filter_text(&self) -> String {
        self.filter.text()
    }

    pub(crate) fn is_filtered(&self) -> bool {
        !self.filter.textarea.is_empty()
    }

    fn shown(&self) -> impl Iterator<Item = &Entry<T>> {
        self.matches.iter().filter_map(|&index| self.entries.as_ref()?.get(index))
    }

    fn at(&self, position: usize) -> Option<&Entry<T>> {
        self.entries.as_ref()?.get(*self.matches.get(position)?)
    }

    /// Selects the entry that was clicked, and says whether this was its second click.
    pub(crate) fn is_double_clicked(&mut self, input: &Input) -> bool {
        let Some(at) = left_click(input).filter(|&at| self.list.contains(at)) else { return false };
        let Some(&Row::Entry(position)) = self.rows.get(self.top + usize::from(at.y - self.list.y)) else {
            return false;
        };
        self.selected = position;
        let before = self.clicked.replace((position, Instant::now()));
        before.is_some_and(|(same, when)| same == position && when.elapsed() <= DOUBLE_CLICK)
    }

    pub(crate) fn input(&mut self, input: &Input, action: Option<Action>) {
        let count = self.matches.len().max(1);
        match action {
            Some(Action::Previous) => self.selected = (self.selected + count - 1) % count,
            Some(Action::Next) => self.selected = (self.selected + 1) % count,
            Some(Action::Scroll(scroll)) => {
                self.selected =
                    self.selected.saturating_add_signed(scroll.rows(self.list.height.into())).min(count - 1);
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

    /// The best match comes first, and groups stay together.
    fn apply_filter(&mut self) {
        let pattern = Pattern::new(&self.filter.text(), CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let (mut matcher, mut buffer) = (Matcher::default(), Vec::new());
        let entries = self.entries.as_deref().unwrap_or_default();
        let score = |(index, entry): (usize, &Entry<T>)| {
            Some((Reverse(pattern.score(Utf32Str::new(&entry.keywords, &mut buffer), &mut matcher)?), index))
        };
        let filtered = entries.len() - self.pinned;
        let mut scored: Vec<_> = entries[..filtered].iter().enumerate().filter_map(score).collect();
        let mut groups: Vec<_> = scored.chunk_by_mut(|a, b| entries[a.1].group == entries[b.1].group).collect();
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.sort_unstable_by_key(|group| group[0]);
        self.matches = groups
            .iter()
            .flat_map(|group| group.iter().map(|&(_, index)| index))
            .chain(filtered..entries.len())
            .collect();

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

    /// `entry` takes the place of the filter, for a dialog that asks something of its own there.
    pub(crate) fn draw(
        &mut self,
        frame: &mut Frame,
        screen: Rect,
        (title, when_empty): (&str, &str),
        entry: Option<&TextField>,
    ) {
        // Sized by all entries, so that the box keeps still while the user types.
        let all = self.entries.as_deref().unwrap_or_default();
        let headings = all.chunk_by(|a, b| a.group == b.group).filter(|group| !group[0].group.is_empty()).count();
        let height = ((all.len() + headings).max(self.reserved_rows) + 2 + usize::from(BORDER_ROWS)).min(MAX_HEIGHT);
        let inside = draw_box(frame, screen, title, (self.width, height as u16));
        let filter_rows = if inside.height > 4 { 2 } else { inside.height.min(1) };
        let field = Rect { height: inside.height.min(1), ..inside };
        entry.unwrap_or(&self.filter).draw(frame, field, if entry.is_some() { "" } else { "Type to filter" }, true);
        let list = Rect { y: inside.y + filter_rows, height: inside.height - filter_rows, ..inside };
        if self.entries.is_some() && self.matches.is_empty() {
            let text = if all.is_empty() { when_empty } else { "Nothing matches" };
            draw_lines(frame, list, &wrap_hanging("  ".into(), text, styles::MUTED, list.width.into()));
        }
        self.draw_list(frame, list);
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect) {
        let (height, width) = (usize::from(area.height), usize::from(area.width));
        let selected = self.rows.iter().position(|&row| row == Row::Entry(self.selected)).unwrap_or(0);
        let has_heading = selected > 0 && self.rows[selected - 1] == Row::HeadingOf(self.selected);
        let top = self.top.min(selected - usize::from(has_heading)).max((selected + 1).saturating_sub(height));
        (self.top, self.list) = (top.min(self.rows.len().saturating_sub(height)), area);

        let line = |&row: &Row| {
            let spans = match row {
                Row::HeadingOf(position) => {
                    let group = &self.at(position)?.group;
                    let note = self.notes.get(group).map(|note| format!("{note} ")).unwrap_or_default();
                    justify((group, styles::ACCENT), (&note, styles::MUTED.italic()), width)
                }
                Row::Entry(position) => {
                    let Entry { label, detail, current, .. } = self.at(position)?;
                    let aside = if detail.starts_with(LIVE) { styles::GOOD } else { styles::MUTED };
                    let styles = if position == self.selected { [styles::SELECTED; 2] } else { [styles::TEXT, aside] };
                    let label = format!("{} {label}", if *current { "●" } else { " " });
                    justify((&label, styles[0]), (&format!("{detail} "), styles[1]), width)
                }
            };
            Some(Line::from(spans))
        };
        draw_lines(frame, area, &self.rows.iter().skip(self.top).take(height).filter_map(line).collect::<Vec<_>>());
    }
}

/// Where the left button went down, if that is what happened.
pub(crate) fn left_click(input: &Input) -> Option<Position> {
    let Input::Mouse(mouse) = input else { return None };
    (mouse.kind == MouseEventKind::Down(MouseButton::Left)).then_some(Position::new(mouse.column, mouse.row))
}
