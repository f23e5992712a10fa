//! Signing in.

use std::sync::Arc;

use crush_ports::protocol::{Account, Command, SignInStep};

use super::{App, Then};
use crate::dialog::SignIn;

impl App {
    pub(crate) fn sign_in(&mut self, account: Account, then: Then) {
        self.dialogs.open(SignIn::new(account.clone(), Some(then)));
        self.command_then(Command::SignIn { account: account.clone() }, move |app, result| {
            result.unwrap_or_else(|failure| app.sign_in_moved(account, SignInStep::Failed(failure)));
        });
    }

    pub(super) fn sign_in_moved(&mut self, account: Account, step: SignInStep) {
        let is_shown = self.dialogs.get_mut::<SignIn>().is_some_and(|dialog| dialog.account == account);
        if matches!(step, SignInStep::Started | SignInStep::Invited(_)) && !is_shown {
            self.dialogs.open_prompt(SignIn::new(account.clone(), None));
            self.notify("needs you to sign in");
        }
        let Some(dialog) = self.dialogs.get_mut::<SignIn>().filter(|dialog| dialog.account == account) else { return };
        match step {
            SignInStep::Started => return,
            SignInStep::Invited(invitation) => return dialog.invite(invitation),
            SignInStep::Cancelled => {}
            SignInStep::Failed(failure) => return dialog.fail(&failure),
            SignInStep::Done => match dialog.then.take() {
                Some(then) => then(self),
                None => self.succeed(&format!("Signed in to {}", account.name())),
            },
        }
        self.dialogs.close::<SignIn>();
    }

    pub(crate) fn open_page(&mut self, url: String) {
        let browser = Arc::clone(&self.desktop.browser);
        self.background(move || browser.open(&url), |app, result| result.unwrap_or_else(|failure| app.fail(failure)));
    }
}
