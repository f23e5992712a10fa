//! Guides the user through a sign-in that goes on in a browser.

use crush_domain::failure::Failure;
use crush_ports::login::SignInPrompt;
use crush_ports::protocol::{Account, Command};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::pager::Pager;
use super::{AfterSignIn, Choice, Dialog, Reaction};
use crate::effect::{AppEffect, Effect};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

const WIDTH: u16 = 73;

/// Shows the page to open and the code to confirm there, once the engine has them.
pub(crate) struct SignIn {
    account: Account,
    next_step: AfterSignIn,
    /// Its fields are empty before the engine has sent them, and again after a failure.
    prompt: SignInPrompt,
    pager: Pager,
}

impl SignIn {
    pub(crate) fn new(account: Account, next_step: AfterSignIn) -> Self {
        let mut listing = Listing::default();
        listing.push_prose("Starting…", styles::MUTED);
        let pager = Pager::new(&format!("Sign in to {}", account.name()), listing, WIDTH);
        Self { account, next_step, prompt: SignInPrompt::default(), pager }
    }

    pub(crate) fn is_for(&self, account: &Account) -> bool {
        self.account == *account
    }

    pub(crate) fn next_step(&self) -> &AfterSignIn {
        &self.next_step
    }

    pub(crate) fn show_failure(&mut self, failure: &Failure) {
        let mut listing = Listing::default();
        listing.push_prose(&failure.message, styles::BAD);
        if let Some(hint) = &failure.hint {
            listing.push_prose(hint, styles::TEXT);
        }
        self.pager.show(listing);
        self.prompt = SignInPrompt::default();
    }

    pub(crate) fn show_prompt(&mut self, prompt: SignInPrompt) {
        let mut listing = Listing::default();
        listing.push_prose("Open this page in a browser:", styles::TEXT);
        listing.push_verbatim(&prompt.url, styles::ACCENT);
        if !prompt.code.is_empty() {
            listing.push_blank();
            listing.push_prose("and confirm this code:", styles::TEXT);
            listing.push_verbatim(&prompt.code, styles::STRONG);
        }
        listing.push_blank();
        listing.push_prose("This closes by itself once you have.", styles::MUTED);
        self.pager.show(listing);
        self.prompt = prompt;
    }
}

impl Dialog for SignIn {
    fn scopes(&self) -> &'static [Scope] {
        if self.prompt.url.is_empty() {
            &[Scope::SignIn]
        } else if self.prompt.code.is_empty() {
            &[Scope::SignInPage, Scope::SignIn]
        } else {
            &[Scope::SignInPage, Scope::SignInCode, Scope::SignIn]
        }
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        match self.action_for(input) {
            Some(Action::Accept) => Reaction::run(AppEffect::OpenBrowser(self.prompt.url.clone())),
            Some(Action::Copy) => Reaction::Run(Effect::copy(self.prompt.code.clone())),
            Some(Action::CopyAddress) => Reaction::Run(Effect::copy(self.prompt.url.clone())),
            Some(Action::Back) => {
                let cancel = Command::CancelSignIn { account: self.account.clone() };
                Reaction::Done(Choice::Effect(Effect::send(cancel)))
            }
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen);
    }
}
