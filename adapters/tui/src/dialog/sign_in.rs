//! Guides the user through a sign-in that goes on in a browser.

use crush_domain::failure::Failure;
use crush_ports::login::SignInPrompt;
use crush_ports::protocol::{Account, Command};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::app::{App, Then};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

const WIDTH: u16 = 73;

pub(crate) struct SignIn {
    pub account: Account,
    /// What the user signed in for.
    pub then: Option<Then>,
    invitation: SignInPrompt,
    pager: Pager,
}

impl SignIn {
    pub(crate) fn new(account: Account, then: Option<Then>) -> Self {
        let mut listing = Listing::default();
        listing.push_prose("Starting…", styles::MUTED);
        let pager = Pager::new(format!("Sign in to {}", account.name()), listing, WIDTH);
        Self { account, then, invitation: SignInPrompt::default(), pager }
    }

    pub(crate) fn fail(&mut self, failure: &Failure) {
        let mut listing = Listing::default();
        listing.push_prose(&failure.message, styles::BAD);
        failure.hint.iter().for_each(|hint| listing.push_prose(hint, styles::TEXT));
        self.pager.show(listing);
        self.invitation = SignInPrompt::default();
    }

    pub(crate) fn invite(&mut self, invitation: SignInPrompt) {
        let mut listing = Listing::default();
        listing.push_prose("Open this page in a browser:", styles::TEXT);
        listing.push_verbatim(&invitation.url, styles::ACCENT);
        if !invitation.code.is_empty() {
            listing.push_blank();
            listing.push_prose("and confirm this code:", styles::TEXT);
            listing.push_verbatim(&invitation.code, styles::STRONG);
        }
        listing.push_blank();
        listing.push_prose("This closes by itself once you have.", styles::MUTED);
        self.pager.show(listing);
        self.invitation = invitation;
    }
}

impl Dialog for SignIn {
    fn scopes(&self) -> &'static [Scope] {
        match (self.invitation.url.is_empty(), self.invitation.code.is_empty()) {
            (true, _) => &[Scope::SignIn],
            (false, true) => &[Scope::SignInPage, Scope::SignIn],
            (false, false) => &[Scope::SignInPage, Scope::SignInCode, Scope::SignIn],
        }
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let (SignInPrompt { url, code }, account) = (self.invitation.clone(), self.account.clone());
        match self.action(input) {
            Some(Action::Accept) => Reaction::Stay(Box::new(move |app: &mut App| app.open_page(url))),
            Some(Action::Copy) => Reaction::Stay(Box::new(move |app| app.copy(code))),
            Some(Action::CopyAddress) => Reaction::Stay(Box::new(move |app| app.copy(url))),
            Some(Action::Back) => Reaction::Do(Box::new(move |app| app.send(Command::CancelSignIn { account }))),
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen, |_, _| Vec::new());
    }
}
