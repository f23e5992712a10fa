//! Ways on from a provider that refuses: other credentials, or another model.

use crush_domain::model::provider::SignInWay;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::session::message::Message;
use crush_ports::model::ModelError;
use crush_ports::protocol::{Account, SessionEvent, SignInStep};

use super::{Agent, errors};
use crate::models::Bound;

impl Agent {
    /// Whether running the key's command again, or renewing the token, gave other credentials.
    pub(super) async fn refresh_key(&self, bound: &mut Bound) -> bool {
        let Ok(fresh) = self.shared.credentials.endpoint(&bound.name.provider, true).await else { return false };
        std::mem::replace(&mut bound.endpoint, fresh) != bound.endpoint
    }

    /// Whether there is a way to sign in, and it worked.
    pub(super) async fn sign_in(&self, bound: &mut Bound) -> bool {
        // Nobody confirms a code for a script, but a command may need nobody.
        if bound.sign_in.is_none_or(|way| way == SignInWay::Device && !self.patron.is_attended()) {
            return false;
        }
        if self.shared.sign_in(Account::Provider(bound.name.provider.clone())).await != SignInStep::Done {
            return false;
        }
        let fresh = self.shared.credentials.endpoint(&bound.name.provider, false).await;
        fresh.map(|fresh| bound.endpoint = fresh).is_ok()
    }

    /// Moves the session, and the reply in hand, to the first fallback that is not among `failed`.
    pub(super) async fn fall_back(
        &self,
        (bound, blank): (&mut Bound, &mut Message),
        error: &ModelError,
        failed: &mut Vec<ModelRef>,
    ) -> bool {
        let settings = self.shared.settings.settings();
        failed.push(bound.name.clone());
        for typed in settings.models.fallback_models.iter().filter(|_| error.kind.calls_for_fallback()) {
            let next = match self.shared.find_model(Slot::Large, typed.trim()).await {
                Ok(name) if failed.contains(&name) => continue,
                Ok(name) => self.cancel.run_until_cancelled(self.shared.bind(self.shared.as_large(name))).await,
                Err(failure) => Some(Err(failure)),
            };
            let next = match next.map(|next| next.and_then(|next| self.check_price(&next).map(|()| next))) {
                None => return false,
                Some(Ok(next)) => next,
                Some(Err(failure)) => {
                    self.root().notice(format!("The fallback {typed} cannot be used: {}", failure.message));
                    continue;
                }
            };
            self.root().notice(format!("Going on with {}, since {}", next.name, errors::explain(error, bound).message));
            (self.live.state().model, blank.model) = (Some(next.name.clone()), Some(next.name.clone()));
            self.live.restart_draft(blank);
            self.shared
                .model_view(&next.name)
                .into_iter()
                .for_each(|view| self.live.emit(SessionEvent::ModelChanged(view)));
            *bound = next;
            return true;
        }
        false
    }
}
