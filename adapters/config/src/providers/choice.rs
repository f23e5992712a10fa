//! A project's choice of models. It needs no trust while the prompts stay with the providers that the user chose.

use crush_domain::failure::Failure;
use crush_domain::settings::Settings;

use super::{ProviderSetup, choose};
use crate::json::{self, Object};
use crate::merged::MergedConfig;
use crate::schema::{Document, SelectedModel, Slots};
use crate::trust::{FileKind, TrustFilter};

impl ProviderSetup {
    /// Goes back to the user's own models if a project's file would send prompts elsewhere and is not trusted. The
    /// rest of that file, such as its deny rules, stays in force.
    pub(crate) fn guard_choice(
        &mut self,
        settings: &mut Settings,
        merged: &MergedConfig,
        trust: &mut TrustFilter,
    ) -> Result<(), Failure> {
        let files = std::mem::take(&mut trust.model_choices);
        if files.is_empty() {
            return Ok(());
        }
        let origins: Vec<_> = files.iter().map(|(shown, _)| shown.path.display().to_string()).collect();
        let (own_choice, own_fallbacks) = choice_without(&origins, merged)?;
        let mut own = settings.clone();
        own.models.fallback_models = own_fallbacks;
        choose(&mut own, &own_choice);
        let has_same_provider = settings.models.default_provider() == own.models.default_provider();
        if has_same_provider && settings.models.recipients().is_subset(&own.models.recipients()) {
            return Ok(());
        }

        let mut is_trusted = true;
        for (shown, hash) in files {
            is_trusted &= trust.admit(shown, FileKind::Config, hash);
        }
        if !is_trusted {
            *settings = own;
            self.chosen = own_choice;
        }
        Ok(())
    }
}

/// The models and the fallbacks that the config names, apart from the files at `origins`.
fn choice_without(origins: &[String], merged: &MergedConfig) -> Result<(super::Chosen, Vec<String>), Failure> {
    let mut rest = Object::new();
    for source in merged.sources.iter().filter(|source| !origins.contains(&source.origin)) {
        if let Some(models) = source.layer.get("models") {
            json::merge(&mut rest, Object::from_iter([("models".into(), models.clone())]));
        }
    }
    let Document { models, .. } = json::typed(&rest)?;
    let chosen = Slots {
        large: models.large.map(SelectedModel::into_selection),
        small: models.small.map(SelectedModel::into_selection),
    };

    // A crushrc can empty the list, so a fallback counts only if it is still in force.
    let in_force = fallbacks_in(&merged.object);
    let mut fallbacks = Vec::new();
    for source in merged.sources.iter().filter(|source| !origins.contains(&source.origin)) {
        fallbacks.extend(fallbacks_in(&source.layer).into_iter().filter(|name| in_force.contains(name)));
    }
    Ok((chosen, fallbacks))
}

fn fallbacks_in(layer: &Object) -> Vec<String> {
    let list = json::at(layer, &["options", "fallback_models"]).and_then(|list| list.as_array());
    list.into_iter().flatten().filter_map(|name| name.as_str()).map(str::to_owned).collect()
}
