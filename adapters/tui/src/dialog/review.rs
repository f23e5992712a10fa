//! The dialogs that are only read: what a session has changed in files, what fills the model's context, and the bill.

use crush_domain::context::compaction::Breakdown;
use crush_domain::session::bill::{self, Bill, Line, LineKind};
use crush_domain::settings::preferences::DiffMode;
use crush_ports::protocol::{FileDiff, SessionChanges};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::diff::Diff;
use crate::widgets::listing::Listing;
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::{Wrap, format_tokens, shorten};

/// The width of a dialog that shows diffs.
pub(super) const DIFF_WIDTH: u16 = 140;
const NO_CHANGES_WIDTH: u16 = 60;
const CONTEXT_WIDTH: u16 = 68;
const BILL_WIDTH: u16 = 96;
const MAX_PATH_WIDTH: usize = 1000;
const BAR_WIDTH: u64 = 20;

/// A text that scrolls, and has no buttons.
pub(crate) struct Review {
    pager: Pager,
}

impl Review {
    /// Writes the text for [`Self::of_changes`]. It compares whole files, so call it off the thread that draws.
    pub(crate) fn describe_changes(changes: &SessionChanges) -> Listing {
        let mut listing = Listing::default();
        for caveat in &changes.caveats {
            listing.push_prose(caveat, styles::WARNING);
        }
        if changes.files.is_empty() && changes.caveats.is_empty() {
            listing.push_prose("This session has changed no files.", styles::MUTED);
        }
        append_changes(&mut listing, &changes.files);
        listing
    }

    pub(crate) fn of_changes(listing: Listing, has_files: bool) -> Self {
        Self { pager: Pager::new("Changes", listing, if has_files { DIFF_WIDTH } else { NO_CHANGES_WIDTH }) }
    }

    pub(crate) fn of_context(breakdown: &Breakdown) -> Self {
        let mut total = format!("{} tokens", format_tokens(breakdown.used));
        if let Some(percent) = breakdown.used.saturating_mul(100).checked_div(breakdown.window) {
            total += &format!(" of {} ({percent}%)", format_tokens(breakdown.window));
        }
        let mut listing = Listing::default();
        listing.push_prose(&total, styles::STRONG);
        listing.push_blank();
        for (name, tokens) in &breakdown.parts {
            let text = format!("{:>6}  {name}", format_tokens(*tokens));
            listing.push(share_bar(*tokens, breakdown.used), &text, styles::TEXT, Wrap::Exact);
        }
        if breakdown.left_out > 0 {
            let tokens = format_tokens(breakdown.left_out);
            listing.push_blank();
            listing
                .push_prose(&format!("Old output of {tokens} tokens is left out, and can be recalled."), styles::MUTED);
        }
        Self { pager: Pager::new("Context", listing, CONTEXT_WIDTH) }
    }

    pub(crate) fn of_bill(bill: &Bill) -> Self {
        let mut listing = Listing::default();
        for Line { kind, text } in bill::statement(bill) {
            match kind {
                LineKind::Heading => listing.push_verbatim(&text, styles::STRONG),
                LineKind::Sentence => listing.push_prose(&text, styles::MUTED),
                LineKind::Row => listing.push_verbatim(&text, styles::TEXT),
                LineKind::Miss => listing.push_verbatim(&text, styles::WARNING),
            }
        }
        Self { pager: Pager::new("Cost", listing, BILL_WIDTH) }
    }
}

impl Dialog for Review {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Pager, Scope::Reading]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        match self.action_for(input) {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen);
    }

    fn take_uncolored(&mut self) -> Vec<HighlightedCode> {
        self.pager.take_uncolored()
    }
}

/// Appends the name of every file, and after the names the diff of each file that has one.
pub(super) fn append_changes(listing: &mut Listing, files: &[FileDiff]) {
    let mut diffs = Vec::new();
    for file in files {
        let mut text = shorten(&file.path, MAX_PATH_WIDTH);
        if let Some((before, after)) = file.texts() {
            let diff = Diff::between(before, after);
            let (added, removed) = diff.line_counts();
            text += &format!("  +{added} -{removed}");
            if added + removed > 0 {
                diffs.push((&file.path, diff));
            }
        }
        listing.push(Span::styled(format!("{} ", file.verb()), styles::MUTED), &text, styles::TEXT, Wrap::Exact);
    }
    for (path, diff) in diffs {
        listing.push_blank();
        listing.push_verbatim(&shorten(path, MAX_PATH_WIDTH), styles::STRONG);
        diff.append_to(listing, path, DiffMode::Unified);
    }
}

/// Returns a bar as long as `part` is of `total`, padded to the full width.
fn share_bar(part: u64, total: u64) -> Span<'static> {
    let length = part.saturating_mul(BAR_WIDTH).div_ceil(total.max(1)).min(BAR_WIDTH) as usize;
    Span::styled(format!("{:<width$} ", "▆".repeat(length), width = BAR_WIDTH as usize), styles::ACCENT)
}
