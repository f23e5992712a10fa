//! Changes to files, and what fills the context, to be read.

use crush_domain::context::compaction::Breakdown;
use crush_domain::settings::preferences::DiffMode;
use crush_ports::protocol::FileDiff;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::diff::Diff;
use crate::ink;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::listing::Listing;
use crate::syntax::Code;
use crate::text::{Wrap, amount, shorten};

pub(super) const DIFF_WIDTH: u16 = 140;
const BAR_CELLS: u64 = 20;

pub(crate) struct Review(Pager);

/// Every file by name, and then each one's lines. It takes a while, so it is for another thread.
pub(crate) fn list_changes(listing: &mut Listing, files: &[FileDiff]) {
    let diffs: Vec<_> =
        files.iter().map(|file| file.texts().map(|(before, after)| Diff::between(before, after))).collect();
    for (file, diff) in files.iter().zip(&diffs) {
        let counts = diff.as_ref().map(Diff::counts).map(|(added, removed)| format!("  +{added} -{removed}"));
        let (verb, name) = (Span::styled(format!("{} ", file.verb()), ink::MUTED), shorten(&file.path, 1000));
        listing.push(verb, &(name + &counts.unwrap_or_default()), ink::TEXT, Wrap::Exact);
    }
    for (file, diff) in
        files.iter().zip(diffs).filter_map(|(file, diff)| Some((file, diff.filter(|it| it.counts() != (0, 0))?)))
    {
        listing.blank();
        listing.verbatim(&shorten(&file.path, 1000), ink::STRONG);
        diff.write(listing, &file.path, DiffMode::Unified);
    }
}

impl Review {
    pub(crate) fn of_changes(files: &[FileDiff], caveats: &[String]) -> Self {
        let mut listing = Listing::default();
        caveats.iter().for_each(|caveat| listing.prose(caveat, ink::WARNING));
        if files.is_empty() && caveats.is_empty() {
            listing.prose("This session has changed no files.", ink::MUTED);
        }
        list_changes(&mut listing, files);
        Self(Pager::new("Changes".into(), listing, if files.is_empty() { 60 } else { DIFF_WIDTH }))
    }

    pub(crate) fn of_context(Breakdown { window, used, parts, left_out }: &Breakdown) -> Self {
        let mut listing = Listing::default();
        let of =
            used.saturating_mul(100).checked_div(*window).map(|share| format!(" of {} ({share}%)", amount(*window)));
        listing.prose(&format!("{} tokens{}", amount(*used), of.unwrap_or_default()), ink::STRONG);
        listing.blank();
        for (name, tokens) in parts {
            let cells = tokens.saturating_mul(BAR_CELLS).div_ceil((*used).max(1)).min(BAR_CELLS) as usize;
            let bar = Span::styled(format!("{:<width$} ", "▆".repeat(cells), width = BAR_CELLS as usize), ink::ACCENT);
            listing.push(bar, &format!("{:>6}  {name}", amount(*tokens)), ink::TEXT, Wrap::Exact);
        }
        if *left_out > 0 {
            listing.blank();
            listing.prose(
                &format!("Old output of {} tokens is left out, and can be recalled.", amount(*left_out)),
                ink::MUTED,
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

    fn uncolored(&mut self) -> Vec<Code> {
        std::mem::take(&mut self.0.uncolored)
    }
}
