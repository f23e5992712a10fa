//! Changes to files, and what fills the context, to be read.

use crush_domain::context::compaction::Breakdown;
use crush_domain::settings::preferences::DiffMode;
use crush_ports::protocol::FileDiff;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::diff::Diff;
use crate::widgets::listing::Listing;
use crate::widgets::text::{Wrap, format_tokens, shorten};

pub(super) const DIFF_WIDTH: u16 = 140;
const BAR_CELLS: u64 = 20;

pub(crate) struct Review(Pager);

/// Every file by name, and then each one's lines. It takes a while, so it is for another thread.
pub(crate) fn list_changes(listing: &mut Listing, files: &[FileDiff]) {
    let diffs: Vec<_> =
        files.iter().map(|file| file.texts().map(|(before, after)| Diff::between(before, after))).collect();
    for (file, diff) in files.iter().zip(&diffs) {
        let counts = diff.as_ref().map(Diff::line_counts).map(|(added, removed)| format!("  +{added} -{removed}"));
        let (verb, name) = (Span::styled(format!("{} ", file.verb()), styles::MUTED), shorten(&file.path, 1000));
        listing.push(verb, &(name + &counts.unwrap_or_default()), styles::TEXT, Wrap::Exact);
    }
    for (file, diff) in
        files.iter().zip(diffs).filter_map(|(file, diff)| Some((file, diff.filter(|it| it.line_counts() != (0, 0))?)))
    {
        listing.push_blank();
        listing.push_verbatim(&shorten(&file.path, 1000), styles::STRONG);
        diff.append_to(listing, &file.path, DiffMode::Unified);
    }
}

impl Review {
    pub(crate) fn of_changes(files: &[FileDiff], caveats: &[String]) -> Self {
        let mut listing = Listing::default();
        caveats.iter().for_each(|caveat| listing.push_prose(caveat, styles::WARNING));
        if files.is_empty() && caveats.is_empty() {
            listing.push_prose("This session has changed no files.", styles::MUTED);
        }
        list_changes(&mut listing, files);
        Self(Pager::new("Changes".into(), listing, if files.is_empty() { 60 } else { DIFF_WIDTH }))
    }

    pub(crate) fn of_context(Breakdown { window, used, parts, left_out }: &Breakdown) -> Self {
        let mut listing = Listing::default();
        let of = used
            .saturating_mul(100)
            .checked_div(*window)
            .map(|share| format!(" of {} ({share}%)", format_tokens(*window)));
        listing.push_prose(&format!("{} tokens{}", format_tokens(*used), of.unwrap_or_default()), styles::STRONG);
        listing.push_blank();
        for (name, tokens) in parts {
            let cells = tokens.saturating_mul(BAR_CELLS).div_ceil((*used).max(1)).min(BAR_CELLS) as usize;
            let bar =
                Span::styled(format!("{:<width$} ", "▆".repeat(cells), width = BAR_CELLS as usize), styles::ACCENT);
            listing.push(bar, &format!("{:>6}  {name}", format_tokens(*tokens)), styles::TEXT, Wrap::Exact);
        }
        if *left_out > 0 {
            listing.push_blank();
            listing.push_prose(
                &format!("Old output of {} tokens is left out, and can be recalled.", format_tokens(*left_out)),
                styles::MUTED,
            );
        }
        Self(Pager::new("Context".into(), listing, 68))
    }
}

impl Dialog for Review {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Pager, Scope::Reading]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        match self.action(input) {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Scroll(scroll)) => self.0.scroll(scroll),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.0.draw(frame, screen, |_, _| Vec::new());
    }

    fn uncolored(&mut self) -> Vec<HighlightedCode> {
        std::mem::take(&mut self.0.uncolored)
    }
}
