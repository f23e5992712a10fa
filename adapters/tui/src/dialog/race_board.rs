//! Shows a race: its entries side by side, and under them the diff of the selected one.

use std::mem;

use crush_domain::race::Check;
use crush_domain::turn::Outcome;
use crush_ports::agents::{RaceEntry, RaceView};
use crush_ports::protocol::FileDiff;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::text::{Line, Span};

use super::frame::draw_box;
use super::review::append_changes;
use super::{AgentAction, Dialog, RaceChoice, Reaction, RootChoice};
use crate::effect::{DialogEffect, Effect};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::row::Row;
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::{draw_lines, shorten, shorten_start, wrap_hanging};

const MAX_WIDTH: u16 = 200;
const MIN_COLUMN_WIDTH: u16 = 24;
const COLUMN_ROWS: u16 = 6;

pub(crate) struct RaceBoard {
    view: RaceView,
    selected: usize,
    /// Whether the user has chosen an entry. Until then the selection moves to the winner.
    has_moved: bool,
    diff: Option<EntryDiff>,
    /// Whether the stop key has been pressed once. It takes two presses, so that a stray one loses no work.
    is_stopping: bool,
    uncolored: Vec<HighlightedCode>,
}

/// The diff of one entry. It has no rows while the files are being compared.
#[derive(Default)]
struct EntryDiff {
    entry: usize,
    listing: Listing,
    rows: Vec<Row>,
    /// The area that `rows` were laid out for.
    area: Rect,
    top: usize,
}

impl RaceBoard {
    pub(crate) fn new(view: RaceView) -> Self {
        let selected = view.winner().unwrap_or(0);
        Self { view, selected, has_moved: false, diff: None, is_stopping: false, uncolored: Vec::new() }
    }

    pub(crate) fn show(&mut self, view: RaceView) {
        if !self.has_moved
            && let Some(winner) = view.winner()
        {
            self.selected = winner;
        }
        self.view = view;
    }

    /// Returns the effect that compares the selected entry's files, if they are known and have not been compared.
    pub(crate) fn start_diff(&mut self) -> Option<Effect> {
        let entry = self.selected;
        let files = &self.view.entries.get(entry)?.files;
        if files.is_empty() || self.diff.as_ref().is_some_and(|diff| diff.entry == entry) {
            return None;
        }
        self.diff = Some(EntryDiff { entry, ..EntryDiff::default() });
        Some(DialogEffect::DescribeEntry { entry, files: files.clone() }.into())
    }

    /// Writes the text of a diff. It compares whole files, so call it off the thread that draws.
    pub(crate) fn describe(files: &[FileDiff]) -> Listing {
        let mut listing = Listing::default();
        append_changes(&mut listing, files);
        listing
    }

    pub(super) fn show_diff(&mut self, entry: usize, listing: Listing) {
        if entry == self.selected {
            self.diff = Some(EntryDiff { entry, listing, ..EntryDiff::default() });
        }
    }

    fn move_by(&mut self, steps: isize) {
        self.has_moved = true;
        self.selected = (self.selected as isize + steps).rem_euclid(self.view.entries.len().max(1) as isize) as usize;
        self.diff = None;
    }

    fn act_on_selected(&self, action: Action) -> Reaction {
        let Some(entry) = self.view.entries.get(self.selected) else { return Reaction::Handled };
        match (action, entry.session.clone()) {
            (Action::Accept, Some(session)) => {
                let action = if entry.permission.is_some() { AgentAction::Answer } else { AgentAction::Open };
                Reaction::done(RootChoice::Agent { session, folder: entry.folder.clone(), action })
            }
            (Action::Accept, None) => Reaction::Warn("That entry has not started."),
            (Action::Apply, _) if !entry.has_finished => Reaction::Warn("That entry is still working."),
            (Action::Apply, _) if entry.files.is_empty() => Reaction::Warn("That entry has changed nothing."),
            (Action::Apply, _) => Reaction::Stay(RaceChoice::Apply(self.selected).into()),
            _ => Reaction::Handled,
        }
    }

    fn title(&self) -> String {
        let entries = &self.view.entries;
        let cost = entries.iter().fold(0.0, |sum, entry| sum + entry.spent.cost);
        let result = if self.is_stopping {
            "press x again to stop it".to_owned()
        } else if let Some(winner) = self.view.winner() {
            format!("{} has won", entries[winner].model)
        } else if !self.view.has_finished() {
            format!("{} of {} finished", entries.iter().filter(|entry| entry.has_finished).count(), entries.len())
        } else if entries.iter().all(|entry| entry.check == Check::NotRun) {
            "no check was run, so you choose".to_owned()
        } else {
            "no change has passed the check".to_owned()
        };
        format!("Race · {result} · ${cost:.2}")
    }

    /// Draws as many entries as fit, with the selected one among them.
    fn draw_columns(&self, frame: &mut Frame, area: Rect) {
        let count = usize::from(area.width / MIN_COLUMN_WIDTH).min(self.view.entries.len()).max(1);
        let first = (self.selected + 1).saturating_sub(count);
        let columns = Layout::horizontal(vec![Constraint::Fill(1); count]).spacing(2).split(area);
        for ((position, entry), column) in self.view.entries.iter().enumerate().skip(first).zip(columns.iter()) {
            let width = usize::from(column.width);
            let style = if position == self.selected { styles::SELECTED } else { styles::STRONG };
            let number = format!("{} ", position + 1);
            let model = shorten_start(&shorten(&entry.model, 200), width.saturating_sub(number.len()));
            let mut lines = vec![Line::styled(format!("{:<width$}", number + &model), style)];
            for span in entry_facts(entry, self.view.winner() == Some(position)) {
                lines.push(Line::styled(shorten(&span.content, width), span.style));
            }
            draw_lines(frame, *column, &lines);
        }
    }

    fn draw_diff(&mut self, frame: &mut Frame, area: Rect) {
        let Some(diff) = self.diff.as_mut().filter(|diff| diff.entry == self.selected) else {
            let Some(entry) = self.view.entries.get(self.selected) else { return };
            let text = entry.permission.as_ref().map_or_else(|| entry.activity.clone(), |request| request.describe());
            let lines = wrap_hanging("".into(), &text, styles::MUTED, area.width.into());
            return draw_lines(frame, area, &lines);
        };
        if diff.area != area {
            diff.area = area;
            diff.rows = diff.listing.rows(area.width.into());
        }
        diff.top = diff.top.min(diff.rows.len().saturating_sub(area.height.into()));
        for (row, row_area) in diff.rows[diff.top..].iter().zip(area.rows()) {
            row.draw(frame.buffer_mut(), row_area, &mut self.uncolored);
        }
    }
}

/// The rows of an entry's column, under its model's name.
fn entry_facts(entry: &RaceEntry, is_winner: bool) -> Vec<Span<'static>> {
    let state = match &entry.outcome {
        _ if entry.permission.is_some() => Span::styled("? needs you: press enter", styles::WARNING),
        _ if !entry.has_finished => Span::styled(format!("◉ {}", entry.activity), styles::ACCENT),
        _ if is_winner => Span::styled("★ winner", styles::GOOD.bold()),
        Some(Outcome::Done) => Span::styled("✓ done", styles::MUTED),
        _ => Span::styled(format!("✗ {}", entry.activity), styles::BAD),
    };
    let mut facts = vec![state, Span::styled(format!("${:.2}", entry.spent.cost), styles::MUTED)];
    if !entry.has_finished {
        return facts;
    }
    facts.push(match entry.check {
        Check::Passed => Span::styled("check passed", styles::GOOD),
        Check::Failed => Span::styled("check failed", styles::BAD),
        Check::NotRun => Span::styled("no check", styles::MUTED),
    });
    facts.push(Span::styled(entry.size.to_string(), styles::TEXT));
    if entry.has_changed_tests() {
        facts.push(Span::styled("changed test files", styles::WARNING.bold()));
    }
    facts
}

impl Dialog for RaceBoard {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Race, Scope::Pager]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let Some(action) = self.action_for(input) else { return Reaction::Handled };
        let was_stopping = mem::take(&mut self.is_stopping);
        match action {
            Action::Back => return Reaction::Close,
            Action::Previous => self.move_by(-1),
            Action::Next => self.move_by(1),
            Action::Scroll(scroll) => {
                if let Some(diff) = &mut self.diff {
                    diff.top = diff.top.saturating_add_signed(scroll.rows(diff.area.height.into()));
                }
            }
            Action::Stop if was_stopping => return Reaction::Stay(RaceChoice::Stop.into()),
            Action::Stop => self.is_stopping = !self.view.has_finished(),
            Action::New if self.view.has_finished() => return Reaction::done(RaceChoice::New),
            Action::New => return Reaction::Warn("This race is still running. Wait for it, or stop it first."),
            _ => return self.act_on_selected(action),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let inside = draw_box(frame, screen, &self.title(), Size::new(MAX_WIDTH.min(screen.width), screen.height));
        let heights = [Constraint::Length(COLUMN_ROWS), Constraint::Length(1), Constraint::Fill(1)];
        let [columns, divider, diff] = Layout::vertical(heights).areas(inside);
        self.draw_columns(frame, columns);
        frame.render_widget(Span::styled("─".repeat(divider.width.into()), styles::SUBTLE), divider);
        self.draw_diff(frame, diff);
    }

    fn take_uncolored(&mut self) -> Vec<HighlightedCode> {
        mem::take(&mut self.uncolored)
    }
}
