//! The client on whose behalf a turn runs.

use std::sync::{Arc, Mutex};

use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::failure::{Failure, Kind};
use crush_domain::model::{ModelRef, Selection, Slot};
use crush_domain::permission::Mode;
use crush_domain::session::message::{Attachment, AttachmentContent, Message, Part};
use crush_domain::settings::Settings;
use crush_domain::turn::limits::{Limits, Spent};
use crush_ports::protocol::{ClientKind, ClientOptions};

use crate::lock;
use crate::workspace::Shared;

pub(crate) struct Patron {
    terms: ClientOptions,
    /// The workspace's settings as last seen, and the same with this client's rules.
    settings: Mutex<Option<(Arc<Settings>, Arc<Settings>)>>,
    large: Mutex<Option<ModelRef>>,
    small: Mutex<Option<ModelRef>>,
    mode: Mutex<Option<Mode>>,
    pub spent: Mutex<Spent>,
}

impl Patron {
    pub(crate) fn new(terms: ClientOptions) -> Self {
        let (settings, large, small, spent) = Default::default();
        Self { mode: Mutex::new(terms.overrides.mode), terms, settings, large, small, spent }
    }

    pub(crate) fn client_kind(&self) -> ClientKind {
        self.terms.client_kind
    }

    pub(crate) fn is_attended(&self) -> bool {
        self.client_kind().is_attended()
    }

    pub(crate) fn mode(&self, shared: Mode, settings: &Settings) -> Mode {
        let mode = lock(&self.mode).unwrap_or(shared);
        Mode { yolo: mode.yolo || (self.client_kind() == ClientKind::Script && settings.run_approves_all), ..mode }
    }

    /// Returns whether it has a mode of its own to set.
    pub(crate) fn set_mode(&self, mode: Mode) -> bool {
        lock(&self.mode).as_mut().map(|own| *own = mode).is_some()
    }

    pub(crate) fn own_mode(&self) -> Option<Mode> {
        *lock(&self.mode)
    }

    /// The credentials among its own variables.
    pub(crate) fn credentials(&self) -> impl Iterator<Item = crush_domain::secret::Secret> {
        self.terms.variables.iter().filter_map(|change| change.credential())
    }

    pub(crate) fn limits(&self) -> Limits {
        self.terms.overrides.limits
    }

    /// Whether its turns in a session can be worth paying for.
    pub(crate) fn check(&self, settings: &Settings, name: &ModelRef, prompt: &Message) -> Result<(), Failure> {
        let (provider, model) = settings.models.lookup(name)?;
        let is_image =
            |part: &Part| matches!(part, Part::Attachment(Attachment { content: AttachmentContent::Media(_), .. }));
        if self.client_kind() == ClientKind::Script && !model.supports_attachments && prompt.parts.iter().any(is_image)
        {
            return Err(Failure::new(format!("{name} does not take images"))
                .hint("choose another with --model")
                .of(Kind::Invalid));
        }
        self.limits().check_price(name, model, provider.flat_rate)
    }

    pub(crate) fn settings(&self, shared: Arc<Settings>) -> Arc<Settings> {
        let prompt_overrides = &self.terms.overrides.prompt_overrides;
        if self.terms.allow.is_empty()
            && self.terms.deny.is_empty()
            && self.terms.variables.is_empty()
            && *prompt_overrides == PromptOverrides::default()
        {
            return shared;
        }
        let mut known = lock(&self.settings);
        known.take_if(|(made_from, _)| !Arc::ptr_eq(made_from, &shared));
        let with_own_rules = || {
            let mut own = Settings::clone(&shared);
            own.rules.allow.extend_from_slice(&self.terms.allow);
            own.rules.deny.extend_from_slice(&self.terms.deny);
            for change in &self.terms.variables {
                change.apply(&mut own);
            }
            own.prompt_overrides.replacement =
                prompt_overrides.replacement.clone().or(own.prompt_overrides.replacement);
            own.prompt_overrides.additions.extend_from_slice(&prompt_overrides.additions);
            (shared.clone(), Arc::new(own))
        };
        known.get_or_insert_with(with_own_rules).1.clone()
    }

    pub(crate) fn choose(&self, slot: Slot, model: ModelRef) {
        *lock(if slot == Slot::Large { &self.large } else { &self.small }) = Some(model);
    }

    /// The model for its next turn in a session that has used `so_far`. `None` leaves it to the workspace.
    pub(crate) fn large(&self, so_far: Option<ModelRef>) -> Option<ModelRef> {
        lock(&self.large).clone().or(so_far).filter(|_| !matches!(self.client_kind(), ClientKind::Program { .. }))
    }

    pub(crate) fn small(&self, shared: &Shared, large: &ModelRef) -> Selection {
        let own = lock(&self.small).clone();
        own.map_or_else(|| shared.small(large), |own| shared.settings.settings().models.configured(Slot::Small, own))
    }
}
