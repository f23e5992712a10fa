//! The client on whose behalf a turn runs.

use std::sync::{Arc, Mutex};

use crush_domain::model::{ModelRef, Selection, Slot};
use crush_domain::permission::Mode;
use crush_domain::selection;
use crush_domain::settings::Settings;
use crush_ports::protocol::{Audience, Terms};

use crate::lock;
use crate::workspace::Shared;

pub(crate) struct Patron {
    terms: Terms,
    /// The workspace's settings as last seen, and the same with this client's rules.
    settings: Mutex<Option<(Arc<Settings>, Arc<Settings>)>>,
    large: Mutex<Option<ModelRef>>,
    small: Mutex<Option<ModelRef>>,
}

impl Patron {
    pub(crate) fn new(terms: Terms) -> Self {
        Self { terms, settings: Mutex::default(), large: Mutex::default(), small: Mutex::default() }
    }

    pub(crate) fn audience(&self) -> Audience {
        self.terms.audience
    }

    pub(crate) fn is_attended(&self) -> bool {
        self.audience().is_attended()
    }

    pub(crate) fn mode(&self, shared: Mode, settings: &Settings) -> Mode {
        Mode { yolo: shared.yolo || (self.audience() == Audience::Script && settings.run_approves_all), ..shared }
    }

    pub(crate) fn settings(&self, shared: Arc<Settings>) -> Arc<Settings> {
        if self.terms.allow.is_empty() && self.terms.deny.is_empty() {
            return shared;
        }
        let mut known = lock(&self.settings);
        known.take_if(|(made_from, _)| !Arc::ptr_eq(made_from, &shared));
        let with_own_rules = || {
            let mut own = Settings::clone(&shared);
            own.rules.allow.extend_from_slice(&self.terms.allow);
            own.rules.deny.extend_from_slice(&self.terms.deny);
            (shared.clone(), Arc::new(own))
        };
        known.get_or_insert_with(with_own_rules).1.clone()
    }

    pub(crate) fn choose(&self, slot: Slot, model: ModelRef) {
        *lock(if slot == Slot::Large { &self.large } else { &self.small }) = Some(model);
    }

    /// The model for its next turn in a session that has used `so_far`. `None` leaves it to the workspace.
    pub(crate) fn large(&self, so_far: Option<ModelRef>) -> Option<ModelRef> {
        lock(&self.large).clone().or(so_far).filter(|_| !matches!(self.audience(), Audience::Program { .. }))
    }

    pub(crate) fn small(&self, shared: &Shared, large: &ModelRef) -> Selection {
        let own = lock(&self.small).clone();
        own.map_or_else(
            || shared.small(large),
            |own| selection::configured(&shared.config.settings(), Slot::Small, own),
        )
    }
}
