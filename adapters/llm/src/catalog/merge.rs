//! Combines a provider of the built-in catalog with the same provider of a fetched listing.
//!
//! A listing has no date, no price tiers and no input limits, and its copy on disk may be older than this program. So
//! it adds models, and replaces what is built in only once it is clearly newer.

use std::time::{Duration, SystemTime};

use crush_domain::model::Model;
use crush_domain::model::family::nearest_relative;
use crush_ports::catalog::KnownProvider;

use super::embedded;
use super::provider_entry::ProviderEntry;

/// For this long after they were checked, the built-in facts are believed over a listing's.
const BUILT_IN_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// The two descriptions of one provider.
pub(super) struct Merge<'a> {
    built_in: &'a ProviderEntry,
    listed: &'a ProviderEntry,
    is_listing_newer: bool,
}

impl<'a> Merge<'a> {
    pub(super) fn new(built_in: &'a ProviderEntry, listed: &'a ProviderEntry, fetched_at: SystemTime) -> Self {
        let is_listing_newer = built_in.checked_at.is_none_or(|seconds| {
            let expires_at = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds) + BUILT_IN_LIFETIME;
            // An old listing may have been fetched or copied late. It gives itself away by the models that it lacks.
            fetched_at > expires_at && built_in.default_large_model_id.as_ref().is_some_and(|id| listed.lists(id))
        });
        Self { built_in, listed, is_listing_newer }
    }

    /// Corrects the `provider` that was made from the listing.
    pub(super) fn correct(&self, provider: &mut KnownProvider) {
        provider.retired.clone_from(&self.built_in.retired);
        if !self.is_usable_default(provider.default_large.as_ref()) {
            provider.default_large.clone_from(&self.built_in.default_large_model_id);
        }
        if !self.is_usable_default(provider.default_small.as_ref()) {
            provider.default_small.clone_from(&self.built_in.default_small_model_id);
        }
    }

    /// A listing's default counts if the listing is newer, or if the model is one that the built-in catalog never had.
    fn is_usable_default(&self, id: Option<&String>) -> bool {
        let Some(id) = id else { return self.is_listing_newer };
        !self.is_retired(id) && (self.is_listing_newer || !embedded::lists(&self.built_in.id, id))
    }

    /// A newer listing may bring a model back. That does not hold for a provider whose models were never checked, since
    /// only those that their makers have shut down were removed from it.
    fn is_retired(&self, id: &String) -> bool {
        let may_be_back = self.is_listing_newer && self.built_in.checked_at.is_some();
        !may_be_back && self.built_in.retired.contains(id)
    }

    pub(super) fn models(&self) -> Vec<Model> {
        let built_in = embedded::models(&self.built_in.id);
        let Ok(mut listed) = self.listed.models() else { return built_in };
        listed.retain(|model| !self.is_retired(&model.id));
        if !self.is_listing_newer {
            listed.retain(|model| built_in.iter().all(|known| known.id != model.id));
        }
        for model in &mut listed {
            if let Some(relative) = nearest_relative(&model.id, &built_in) {
                add_what_listings_lack(model, relative);
            }
        }
        if self.is_listing_newer { listed } else { [built_in, listed].concat() }
    }
}

fn add_what_listings_lack(model: &mut Model, relative: &Model) {
    if model.price_tiers.is_empty() {
        model.price_tiers.clone_from(&relative.price_tiers);
    }
    model.regional_price_factor = model.regional_price_factor.or(relative.regional_price_factor);
    if model.context_window == relative.context_window {
        model.max_input_tokens = model.max_input_tokens.or(relative.max_input_tokens);
    }
    if model.id == relative.id {
        model.api = model.api.or(relative.api);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Returns OpenAI's default and its models, with a listing fetched `days` after the built-in ones were checked.
    /// The listing prices each of its models at 1, and has the first as its default.
    fn merged(ids: &[&str], days: u64) -> (String, Vec<Model>) {
        let built_in = embedded::entries().into_iter().find(|entry| entry.id == "openai").unwrap();
        let models: Vec<_> = ids.iter().map(|id| json!({"id": id, "cost_per_1m_in": 1})).collect();
        let listing = json!({"id": "openai", "default_large_model_id": ids[0], "models": models});
        let listed: ProviderEntry = serde_json::from_str(&listing.to_string()).unwrap();
        let fetched_at = SystemTime::UNIX_EPOCH + Duration::from_secs(built_in.checked_at.unwrap() + days * 86_400);
        let merge = Merge::new(&built_in, &listed, fetched_at);
        let mut provider = listed.to_known_provider().unwrap();
        merge.correct(&mut provider);
        (provider.default_large.unwrap(), merge.models())
    }

    /// Returns the input price and the number of tiers of a model.
    fn prices(models: &[Model], id: &str) -> Option<(f64, usize)> {
        models.iter().find(|model| model.id == id).map(|model| (model.cost_per_1m_in, model.price_tiers.len()))
    }

    #[test]
    fn an_old_listing_changes_nothing_however_late_it_was_fetched() {
        for days in [0, 400] {
            assert_eq!(merged(&["gpt-5.6-sol", "gpt-5"], days), ("gpt-6.2-sol".into(), embedded::models("openai")));
        }
    }

    #[test]
    fn a_recent_listing_adds_models_which_get_their_relatives_tiers() {
        let (default, models) = merged(&["gpt-7-sol", "gpt-6.2-sol"], 30);
        assert_eq!(default, "gpt-7-sol");
        assert_eq!([prices(&models, "gpt-7-sol"), prices(&models, "gpt-6.2-sol")], [Some((1.0, 1)), Some((2.0, 1))]);
    }

    #[test]
    fn a_much_later_listing_sets_the_prices_and_the_tiers_stay() {
        let (default, models) = merged(&["gpt-6.3-astra", "gpt-6.2-sol"], 100);
        assert_eq!(default, "gpt-6.3-astra");
        assert_eq!([prices(&models, "gpt-6.2-sol"), prices(&models, "gpt-5.5")], [Some((1.0, 1)), None]);
    }
}
