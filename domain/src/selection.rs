//! Which model does the work, and which writes titles.

use crate::failure::Failure;
use crate::model::{Model, ModelRef, Selection, Slot};
use crate::provider::Provider;
use crate::settings::Settings;
use crate::text;

pub fn lookup<'a>(settings: &'a Settings, wanted: &ModelRef) -> Result<(&'a Provider, &'a Model), Failure> {
    let Some(provider) = settings.providers.iter().find(|provider| provider.id == wanted.provider) else {
        if wanted.provider.is_empty() {
            find(settings, Slot::Large, &wanted.model)?;
        }
        return Err(settings.unavailable.get(&wanted.provider).cloned().unwrap_or_else(|| {
            let usable = settings.providers.iter().map(|provider| provider.id.as_str());
            let hint = text::nearest(&wanted.provider, usable).map(|id| format!("did you mean {id}?"));
            Failure::new(format!("model \"{wanted}\" names a provider that is not configured"))
                .hint(hint.unwrap_or_else(|| format!("add providers.{} to crush.json", wanted.provider)))
        }));
    };
    let model = provider.model(&wanted.model).ok_or_else(|| {
        Failure::new(format!("provider \"{}\" has no model \"{}\"", provider.id, wanted.model))
            .hint(suggest(&wanted.model, &[provider]))
    })?;
    Ok((provider, model))
}

/// The configured large model, else the first usable provider's default.
///
/// A configured model that cannot be used is an error: falling back would send the user's code to a
/// provider that they did not choose.
pub fn default_large(settings: &Settings) -> Result<Selection, Failure> {
    if let Some(selection) = &settings.large {
        return lookup(settings, &selection.model).map(|_| selection.clone());
    }
    settings.providers.iter().find_map(flagship).map(Selection::from).ok_or_else(no_providers)
}

/// The configured small model if it can be used, else the companion of `large`.
pub fn default_small(settings: &Settings, large: &ModelRef) -> Selection {
    let configured = settings.small.as_ref().filter(|small| lookup(settings, &small.model).is_ok());
    configured.cloned().unwrap_or_else(|| companion(settings, large).into())
}

/// A small model from the same provider, so that prompts reach no other.
pub fn companion(settings: &Settings, large: &ModelRef) -> ModelRef {
    let provider = settings.providers.iter().find(|provider| provider.id == large.provider);
    let small = provider.and_then(|provider| provider.model(provider.default_small.as_deref()?));
    small.map_or_else(|| large.clone(), |small| ModelRef::new(&large.provider, &small.id))
}

/// Fills in the half of a configured name that is missing, or both. A name that cannot be filled in
/// is returned as it is, for `lookup` to explain.
pub fn complete(settings: &Settings, slot: Slot, partial: ModelRef) -> Option<ModelRef> {
    let large = match (partial.provider.is_empty(), partial.model.is_empty()) {
        (false, false) => return Some(partial),
        (true, false) => return Some(find(settings, slot, &partial.model).unwrap_or(partial)),
        (true, true) => default_large(settings).ok()?.model,
        (false, true) => match settings.providers.iter().find(|provider| provider.id == partial.provider) {
            Some(provider) => flagship(provider)?,
            None => return Some(partial),
        },
    };
    Some(if slot == Slot::Large { large } else { companion(settings, &large) })
}

fn flagship(provider: &Provider) -> Option<ModelRef> {
    let model = provider.default_large.as_deref().and_then(|id| provider.model(id)).or(provider.models.first())?;
    Some(ModelRef::new(&provider.id, &model.id))
}

/// `model` with the settings that the config gives it in this slot, if any.
pub fn configured(settings: &Settings, slot: Slot, model: ModelRef) -> Selection {
    let selection = match slot {
        Slot::Large => &settings.large,
        Slot::Small => &settings.small,
    };
    selection.clone().filter(|selection| selection.model == model).unwrap_or_else(|| model.into())
}

/// Finds `model` or `provider/model` as a user types it. Model ids hold slashes too, so the first
/// segment is a provider only if a usable one has that id.
pub fn find(settings: &Settings, slot: Slot, typed: &str) -> Result<ModelRef, Failure> {
    let (prefix, rest) = typed.split_once('/').unwrap_or_default();
    let (providers, id): (Vec<_>, _) = match settings.providers.iter().find(|provider| provider.id == prefix) {
        Some(provider) => (vec![provider], rest),
        None => (settings.providers.iter().collect(), typed),
    };
    let offered = |provider: &&Provider| {
        let model = provider.model(id).or(provider.models.iter().find(|model| model.id.eq_ignore_ascii_case(id)))?;
        Some(ModelRef::new(&provider.id, &model.id))
    };
    let slot = match slot {
        Slot::Large => "large",
        Slot::Small => "small",
    };
    match &providers.iter().filter_map(offered).collect::<Vec<_>>()[..] {
        [model] => Ok(model.clone()),
        [] => Err(match settings.unavailable.get(prefix) {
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

fn no_providers() -> Failure {
    Failure::new("no providers configured").hint(
        "set an API key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or DEEPSEEK_API_KEY, \
         or add a provider to ~/.config/crush/crush.json",
    )
}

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

    fn settings() -> Settings {
        let provider = |id: &str, models: &[&str], small: Option<&str>| Provider {
            id: id.into(),
            models: models.iter().map(|&id| Model { id: id.into(), ..Model::default() }).collect(),
            default_large: Some("large".into()),
            default_small: small.map(Into::into),
            ..Provider::default()
        };
        let mut settings = Settings::new("/app");
        settings.providers = vec![
            provider("cloud", &["tiny", "large", "shared"], Some("tiny")),
            provider("local", &["org/Llama", "shared"], None),
        ];
        settings.unavailable.insert("keyless".into(), Failure::new("no key"));
        settings
    }

    #[test]
    fn titles_stay_with_the_large_models_provider() {
        let settings = settings();
        let large = default_large(&settings).unwrap().model;
        assert_eq!(large, ModelRef::new("cloud", "large"));
        assert_eq!(default_small(&settings, &large).model, ModelRef::new("cloud", "tiny"));
        let local = ModelRef::new("local", "shared");
        assert_eq!(default_small(&settings, &local).model, local);
    }

    #[test]
    fn an_unusable_configured_model_is_an_error() {
        let failure = |provider: &str, model: &str| {
            let settings = Settings { large: Some(ModelRef::new(provider, model).into()), ..settings() };
            default_large(&settings).unwrap_err().to_string()
        };
        assert_eq!(failure("cloud", "larg"), "provider \"cloud\" has no model \"larg\"\nhint: did you mean large?");
        assert_eq!(failure("keyless", "x"), "no key");
        assert!(default_large(&Settings::new("/app")).unwrap_err().message.starts_with("no providers configured"));
    }

    #[test]
    fn a_typed_name_finds_one_model() {
        let find = |typed| find(&settings(), Slot::Large, typed).map_or_else(|f| f.message, |model| model.to_string());
        assert_eq!(find("LARGE"), "cloud/large");
        assert_eq!(find("org/llama"), "local/org/Llama");
        assert_eq!(find("local/shared"), "local/shared");
        assert_eq!(find("shared"), "large model \"shared\" is offered by several providers");
        assert_eq!(find("local/large"), "large model \"local/large\" not found");
        assert_eq!(find("keyless/x"), "no key");
    }
}
