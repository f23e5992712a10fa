//! Picks the large model, which does the work, and the small one, which writes titles. It also finds a model by the
//! name that a user types.

use std::collections::{BTreeMap, BTreeSet};

use crate::failure::Failure;
use crate::model::provider::Provider;
use crate::model::{Model, ModelRef, Selection, Slot};
use crate::text;

/// The section of the settings that says which providers can be used, and which of their models are chosen.
#[derive(Debug, Clone, Default)]
pub struct ModelSettings {
    /// The usable providers, in the order in which a default is picked.
    pub providers: Vec<Provider>,
    /// The ids of the providers that the config has an entry for, usable or not.
    pub configured_providers: Vec<String>,
    /// Providers that are named or known but cannot be used, each with the reason.
    pub unavailable: BTreeMap<String, Failure>,
    pub large: Option<Selection>,
    pub small: Option<Selection>,
    /// The models to try, in order, when a provider fails or its quota is spent. They are kept as the user typed them.
    pub fallback_models: Vec<String>,
    /// Whether conversations may grow into a model's dearer price tiers.
    pub allows_long_context: bool,
    /// The large models that the user picked before, newest first.
    pub recent_models: Vec<ModelRef>,
}

impl ModelSettings {
    /// The provider and the description of `wanted`. The error says why the model cannot be used.
    pub fn lookup(&self, wanted: &ModelRef) -> Result<(&Provider, &Model), Failure> {
        let Some(provider) = self.provider(&wanted.provider) else { return Err(self.explain_missing_provider(wanted)) };
        let Some(model) = provider.model(&wanted.model) else {
            if provider.has_retired(&wanted.model) {
                return Err(retired(provider, &wanted.model));
            }
            let message = format!("provider \"{}\" has no model \"{}\"", provider.id, wanted.model);
            return Err(Failure::new(message).hint(suggest(&wanted.model, &[provider])));
        };
        Ok((provider, model))
    }

    /// The configured large model, or else the default model of [`Self::default_provider`].
    ///
    /// A configured model or provider that cannot be used is an error: falling back would send the user's code to a
    /// provider that they did not choose.
    pub fn default_large(&self) -> Result<Selection, Failure> {
        if let Some(selection) = &self.large {
            self.lookup(&selection.model)?;
            return Ok(selection.clone());
        }
        let Some(id) = self.default_provider() else { return Err(no_providers()) };
        match self.provider(id).and_then(default_model) {
            Some(model) => Ok(model.into()),
            None => Err(self.unavailable.get(id).cloned().unwrap_or_else(no_providers)),
        }
    }

    /// The provider that gets a new session's prompts, even if it cannot be used at the moment.
    ///
    /// Unless a large model is configured, this is the first usable provider that the user configured. A provider whose
    /// key was merely found in the environment is used only if the user configured none.
    pub fn default_provider(&self) -> Option<&str> {
        if let Some(selection) = &self.large {
            return Some(&selection.model.provider);
        }
        let mut usable = self.providers.iter().map(|provider| provider.id.as_str());
        let Some(first_configured) = self.configured_providers.first() else { return usable.next() };
        Some(usable.find(|id| self.is_configured(id)).unwrap_or(first_configured))
    }

    /// Checks that a session whose own model is gone may go on with `successor`.
    ///
    /// A session may always stay with its provider. It moves to another only if its own is no longer configured, and
    /// the other is one that the user chose and that runs on this machine.
    pub fn check_successor(&self, own: &ModelRef, successor: &ModelRef) -> Result<(), Failure> {
        if successor.provider == own.provider {
            return Ok(());
        }
        let is_large_model = self.large.as_ref().is_some_and(|large| large.model == *successor);
        let is_chosen = is_large_model || self.is_configured(&successor.provider);
        let is_local = self.lookup(successor).is_ok_and(|(provider, _)| provider.is_local);
        if is_chosen && is_local && !self.is_configured(&own.provider) {
            return Ok(());
        }
        let Err(cause) = self.lookup(own) else { return Ok(()) };
        Err(Failure::new(format!("this session's model {own} cannot be used: {}", cause.message))
            .hint("choose another model for it, with -m or in the interface"))
    }

    /// The ids of all providers that these settings send prompts to: for the work, for titles, or as a fallback.
    pub fn recipients(&self) -> BTreeSet<String> {
        let mut ids = BTreeSet::new();
        if let Some(id) = self.default_provider() {
            ids.insert(id.to_owned());
        }
        if let Some(small) = &self.small {
            ids.insert(small.model.provider.clone());
        }
        for typed in &self.fallback_models {
            let typed = typed.trim();
            let id = match self.find(Slot::Large, typed) {
                Ok(model) => model.provider,
                // The model is unknown now, but the provider that its name starts with may list it later.
                Err(_) => typed.split('/').next().unwrap_or_default().to_owned(),
            };
            ids.insert(id);
        }
        ids
    }

    /// The configured small model if it can be used, or else the small model of the provider of `large`.
    pub fn default_small(&self, large: &ModelRef) -> Selection {
        match &self.small {
            Some(small) if self.lookup(&small.model).is_ok() => small.clone(),
            _ => self.small_model_for(large).into(),
        }
    }

    /// A small model from the same provider as `large`, so that prompts reach no other. If the provider has none, this
    /// is `large` itself.
    pub fn small_model_for(&self, large: &ModelRef) -> ModelRef {
        if let Some(provider) = self.provider(&large.provider)
            && let Some(id) = &provider.default_small
            && let Some(small) = provider.model(id)
        {
            return ModelRef::new(&large.provider, &small.id);
        }
        large.clone()
    }

    /// Fills in the provider, the model or both, where a configured name leaves them empty. A name that cannot be
    /// filled in is returned as it is, for [`Self::lookup`] to explain.
    pub fn complete(&self, slot: Slot, partial: ModelRef) -> Option<ModelRef> {
        let has_provider = !partial.provider.is_empty();
        if !partial.model.is_empty() {
            if has_provider {
                return Some(partial);
            }
            return Some(self.find(slot, &partial.model).unwrap_or(partial));
        }
        let large = if has_provider {
            let Some(provider) = self.provider(&partial.provider) else { return Some(partial) };
            default_model(provider)?
        } else {
            self.default_large().ok()?.model
        };
        match slot {
            Slot::Large => Some(large),
            Slot::Small => Some(self.small_model_for(&large)),
        }
    }

    /// Pairs `model` with the options that the config gives it in this slot, if it gives any.
    pub fn configured(&self, slot: Slot, model: ModelRef) -> Selection {
        let selection = match slot {
            Slot::Large => &self.large,
            Slot::Small => &self.small,
        };
        match selection {
            Some(selection) if selection.model == model => selection.clone(),
            _ => model.into(),
        }
    }

    /// Finds `model` or `provider/model` as a user types it. Model ids hold slashes too, so the first segment is taken
    /// as a provider only if a usable one has that id.
    pub fn find(&self, slot: Slot, typed: &str) -> Result<ModelRef, Failure> {
        let (prefix, rest) = typed.split_once('/').unwrap_or_default();
        let named_provider = self.provider(prefix);
        let id = if named_provider.is_some() { rest } else { typed };
        let providers = match named_provider {
            Some(provider) => vec![provider],
            None => self.providers.iter().collect(),
        };

        let mut offers: Vec<_> = providers.iter().filter_map(|provider| offered_model(provider, id)).collect();
        let has_configured_offer = offers.iter().any(|offer| self.is_configured(&offer.provider));
        // A name that used to lead to one provider must not lead to another because the first has retired the model.
        for provider in &providers {
            if provider.has_retired(id) && (self.is_configured(&provider.id) || !has_configured_offer) {
                return Err(retired(provider, id));
            }
        }
        if has_configured_offer {
            offers.retain(|offer| self.is_configured(&offer.provider));
        } else if let Some(offer) = offers.first()
            && offer.provider != prefix
            && let Some(cause) = self.configured_providers.iter().find_map(|id| self.unavailable.get(id))
        {
            // The user may well mean a model of the configured provider, whose models cannot be listed now.
            return Err(cause.clone().hint(format!("to use another provider's model, name it in full, as {offer}")));
        }

        let slot = match slot {
            Slot::Large => "large",
            Slot::Small => "small",
        };
        match &offers[..] {
            [model] => Ok(model.clone()),
            [] => Err(match self.unavailable.get(prefix) {
                Some(reason) => reason.clone(),
                None if providers.is_empty() => no_providers(),
                None => Failure::new(format!("{slot} model \"{typed}\" not found")).hint(suggest(id, &providers)),
            }),
            several => {
                let names: Vec<_> = several.iter().map(ModelRef::to_string).collect();
                Err(Failure::new(format!("{slot} model \"{typed}\" is offered by several providers"))
                    .hint(format!("name one of {}", names.join(", "))))
            }
        }
    }

    fn provider(&self, id: &str) -> Option<&Provider> {
        self.providers.iter().find(|provider| provider.id == id)
    }

    fn is_configured(&self, provider: &str) -> bool {
        self.configured_providers.iter().any(|id| id == provider)
    }

    /// The error for a model whose provider is not among the usable ones.
    fn explain_missing_provider(&self, wanted: &ModelRef) -> Failure {
        if wanted.provider.is_empty()
            && let Err(failure) = self.find(Slot::Large, &wanted.model)
        {
            return failure;
        }
        if let Some(reason) = self.unavailable.get(&wanted.provider) {
            return reason.clone();
        }
        let usable = self.providers.iter().map(|provider| provider.id.as_str());
        let hint = match text::nearest(&wanted.provider, usable) {
            Some(id) => format!("did you mean {id}?"),
            None => format!("add providers.{} to crush.json", wanted.provider),
        };
        Failure::new(format!("model \"{wanted}\" names a provider that is not configured")).hint(hint)
    }
}

/// The provider's default large model, or else the first that it lists.
fn default_model(provider: &Provider) -> Option<ModelRef> {
    let model = provider.default_large.as_deref().and_then(|id| provider.model(id)).or(provider.models.first())?;
    Some(ModelRef::new(&provider.id, &model.id))
}

/// The provider's model with this id. Case is ignored unless there is an exact match.
fn offered_model(provider: &Provider, id: &str) -> Option<ModelRef> {
    let model =
        provider.model(id).or_else(|| provider.models.iter().find(|model| model.id.eq_ignore_ascii_case(id)))?;
    Some(ModelRef::new(&provider.id, &model.id))
}

/// The error for a model that has left the catalog.
fn retired(provider: &Provider, id: &str) -> Failure {
    let name = ModelRef::new(&provider.id, id);
    let example = default_model(provider).map(|model| format!(", such as {model}")).unwrap_or_default();
    Failure::new(format!("the model {name} has been retired"))
        .hint(format!("choose another{example}; if you can still use it, put `model add {name}` in your crushrc"))
}

fn no_providers() -> Failure {
    Failure::new("no providers configured").hint(
        "set an API key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or DEEPSEEK_API_KEY, \
         or add a provider to ~/.config/crush/crush.json",
    )
}

/// The hint for a model id that none of `providers` has.
fn suggest(id: &str, providers: &[&Provider]) -> String {
    let ids = || providers.iter().flat_map(|provider| &provider.models).map(|model| model.id.as_str());
    match text::nearest(id, ids()) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("choose a model such as {}", ids().take(3).collect::<Vec<_>>().join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings() -> ModelSettings {
        let provider = |id: &str, models: &[&str], small: Option<&str>| Provider {
            id: id.into(),
            models: models.iter().map(|&id| Model { id: id.into(), ..Model::default() }).collect(),
            default_large: Some("large".into()),
            default_small: small.map(Into::into),
            ..Provider::default()
        };
        let providers = vec![
            provider("cloud", &["tiny", "large", "shared"], Some("tiny")),
            provider("local", &["org/Llama", "shared"], None),
        ];
        let unavailable = [("keyless".into(), Failure::new("no key"))].into();
        ModelSettings { providers, unavailable, ..ModelSettings::default() }
    }

    #[test]
    fn titles_stay_with_the_large_models_provider() {
        let settings = settings();
        let large = settings.default_large().unwrap().model;
        assert_eq!(large, ModelRef::new("cloud", "large"));
        assert_eq!(settings.default_small(&large).model, ModelRef::new("cloud", "tiny"));
        let local = ModelRef::new("local", "shared");
        assert_eq!(settings.default_small(&local).model, local);
    }

    #[test]
    fn an_unusable_configured_model_is_an_error() {
        let failure = |provider: &str, model: &str| {
            let settings = ModelSettings { large: Some(ModelRef::new(provider, model).into()), ..settings() };
            settings.default_large().unwrap_err().to_string()
        };
        assert_eq!(failure("cloud", "larg"), "provider \"cloud\" has no model \"larg\"\nhint: did you mean large?");
        assert_eq!(failure("keyless", "x"), "no key");
        assert!(ModelSettings::default().default_large().unwrap_err().message.starts_with("no providers configured"));
    }

    #[test]
    fn a_configured_provider_beats_a_key_that_was_found() {
        let settings = ModelSettings { configured_providers: vec!["local".into()], ..settings() };
        assert_eq!(settings.default_large().unwrap().model, ModelRef::new("local", "org/Llama"));
        assert_eq!(settings.find(Slot::Large, "shared").unwrap().provider, "local");
        assert_eq!(settings.find(Slot::Large, "tiny").unwrap().provider, "cloud");
    }

    #[test]
    fn nothing_stands_in_for_a_configured_provider_that_cannot_be_used() {
        let settings = ModelSettings { configured_providers: vec!["keyless".into()], ..settings() };
        assert_eq!(settings.default_large().unwrap_err().message, "no key");
        assert_eq!(settings.find(Slot::Large, "tiny").unwrap_err().message, "no key");
        assert!(settings.find(Slot::Large, "cloud/tiny").is_ok());
    }

    #[test]
    fn a_session_leaves_its_provider_only_for_a_local_one_that_took_its_place() {
        let may_move = |configured: &[&str], own: &str, successor: ModelRef| {
            let mut settings = settings();
            settings.configured_providers = configured.iter().map(|&id| id.into()).collect();
            for provider in &mut settings.providers {
                provider.is_local = provider.id == "local";
            }
            settings.check_successor(&ModelRef::new(own, "gone"), &successor).is_ok()
        };
        let cloud = || ModelRef::new("cloud", "large");
        let local = || ModelRef::new("local", "org/Llama");
        assert!(may_move(&[], "cloud", cloud()));
        assert!(may_move(&["local"], "removed", local()));
        assert!(!may_move(&["cloud"], "removed", cloud()));
        assert!(!may_move(&[], "removed", local()));
        assert!(!may_move(&["cloud", "local"], "cloud", local()));
    }

    #[test]
    fn a_retired_model_is_named_and_not_looked_for_elsewhere() {
        let mut settings = settings();
        settings.providers[0].retired = vec!["org/Llama".into(), "tiny".into()];
        let message = "the model cloud/org/Llama has been retired";
        assert_eq!(settings.lookup(&ModelRef::new("cloud", "org/Llama")).unwrap_err().message, message);
        assert_eq!(settings.find(Slot::Large, "org/Llama").unwrap_err().message, message);
        assert!(settings.find(Slot::Large, "local/org/Llama").is_ok() && settings.find(Slot::Large, "tiny").is_ok());
        settings.configured_providers = vec!["local".into()];
        assert_eq!(settings.find(Slot::Large, "org/Llama").unwrap().provider, "local");
    }

    #[test]
    fn a_typed_name_finds_one_model() {
        let find = |typed| {
            settings().find(Slot::Large, typed).map_or_else(|failure| failure.message, |model| model.to_string())
        };
        assert_eq!(find("LARGE"), "cloud/large");
        assert_eq!(find("org/llama"), "local/org/Llama");
        assert_eq!(find("local/shared"), "local/shared");
        assert_eq!(find("shared"), "large model \"shared\" is offered by several providers");
        assert_eq!(find("local/large"), "large model \"local/large\" not found");
        assert_eq!(find("keyless/x"), "no key");
    }
}
