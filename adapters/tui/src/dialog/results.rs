//! Hands each [`DialogResult`] to the one dialog that asked for it. This is apart from the rest of [`Stack`] because it
//! is the only part that knows the kinds of dialog.

use super::apply::Apply;
use super::images::Images;
use super::jobs::Jobs;
use super::models::Models;
use super::palette::Palette;
use super::race_board::RaceBoard;
use super::race_setup::RaceSetup;
use super::review::Review;
use super::rewind::Rewind;
use super::sessions::Sessions;
use super::stack::Stack;
use crate::effect::{DialogResult, Effect, Effects, Report};
use crate::pane::Banner;

impl Stack {
    /// Delivers a result. If its dialog has closed meanwhile, it is dropped, but a failure in it is still shown.
    pub(crate) fn deliver(&mut self, result: DialogResult, banner: &mut Banner, effects: &mut Effects) {
        if let Some(follow_up) = self.give_to_dialog(result, banner) {
            effects.push(follow_up);
        }
    }

    /// Opens the dialog that shows a report on a session.
    pub(crate) fn open_report(&mut self, report: Report) {
        match report {
            Report::Rewind { request, view, listing } => self.open(Rewind::new(request, &view, listing)),
            Report::Apply { view, listing } => self.open(Apply::new(&view, listing)),
            Report::Changes { listing, has_files } => self.open(Review::of_changes(listing, has_files)),
            Report::Context(breakdown) => self.open(Review::of_context(&breakdown)),
            Report::Cost(bill) => self.open(Review::of_bill(&bill)),
        }
    }

    /// Returns the effect that the dialog wants next, if it wants one.
    fn give_to_dialog(&mut self, result: DialogResult, banner: &mut Banner) -> Option<Effect> {
        match result {
            DialogResult::Sessions(list) => self.get_mut::<Sessions>()?.show_list(list),
            DialogResult::SessionSearchDue(text) => return self.get_mut::<Sessions>()?.start_search(text),
            DialogResult::SessionsFound { text, found } => return self.get_mut::<Sessions>()?.show_found(text, found),
            DialogResult::Commands(commands) => self.get_mut::<Palette>()?.show_commands(commands),
            DialogResult::Models { usable, keyless } => {
                let usable = banner.ok_or_show(usable).unwrap_or_default();
                let keyless = banner.ok_or_show(keyless).unwrap_or_default();
                if let Some(setup) = self.get_mut::<RaceSetup>() {
                    setup.show_models(&usable);
                }
                self.get_mut::<Models>()?.show_providers(usable, keyless);
            }
            DialogResult::FirstModelSelected(Ok(())) => self.get_mut::<Models>()?.finish_choosing(),
            DialogResult::FirstModelSelected(Err(failure)) => {
                self.close::<Models>();
                banner.fail(failure);
            }
            DialogResult::KeySpinnerDue => return self.get_mut::<Models>()?.turn_spinner(),
            DialogResult::Jobs(Ok(jobs)) => return Some(self.get_mut::<Jobs>()?.show(jobs)),
            DialogResult::Jobs(Err(failure)) => {
                self.close::<Jobs>();
                banner.fail(failure);
            }
            DialogResult::EntryDescribed { entry, listing } => self.get_mut::<RaceBoard>()?.show_diff(entry, listing),
            DialogResult::JobsPollDue => return self.get_mut::<Jobs>()?.poll(),
            DialogResult::Folder { path, result: Ok(entries) } => self.get_mut::<Images>()?.show_folder(path, entries),
            DialogResult::Folder { result: Err(failure), .. } => banner.warn(&failure.message),
            DialogResult::Thumbnail { path, pixels } => self.get_mut::<Images>()?.show_preview(path, pixels),
        }
        None
    }
}
