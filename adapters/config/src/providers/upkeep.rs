//! Keeps the lists of models current.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::provider::ProviderType;
use futures_util::future::join_all;

use super::recipe::Recipe;
use crate::Config;

impl Config {
    pub(crate) async fn ask_servers(&self) -> bool {
        let (connections, updates) = {
            let current = self.current();
            (current.connections.clone(), current.setup.updates_catalog)
        };
        let has_own_catalog = |recipe: &Recipe| recipe.known.is_some() && recipe.kind == ProviderType::Hyper;
        let asked = connections.recipes.iter().filter(|it| it.lists_own_models() || (updates && has_own_catalog(it)));
        let asked: Vec<_> =
            asked.map(|recipe| (recipe.id.clone(), recipe.list_name(&connections.expander()))).collect();
        join_all(asked.into_iter().map(|(id, name)| self.ask_server(id, name))).await.contains(&true)
    }

    /// Each answer takes effect as it comes, so that a silent server holds up no other.
    async fn ask_server(&self, id: String, name: String) -> bool {
        let discovered = async { self.catalog.discover(&name, &*self.reach(&id, false).await?).await }.await;
        let is_usable = || !self.current().settings.unavailable.contains_key(&id);
        match discovered {
            // Another process may have found the same models since this one loaded.
            Ok(is_new) => (is_new || !is_usable()) && self.relist(),
            Err(cause) => {
                let message = format!("provider \"{id}\" could not list its models: {}", cause.message);
                tracing::warn!("{message}");
                !is_usable() && self.report(id, message)
            }
        }
    }

    fn report(&self, id: String, message: String) -> bool {
        let current = &mut *self.current();
        if current.warnings.contains(&message) {
            return false;
        }
        current.warnings.push(message.clone());
        let hint = format!("start its server, or check providers.{id}.base_url");
        Arc::make_mut(&mut current.settings).unavailable.insert(id, Failure::new(message).hint(hint));
        true
    }

    pub(crate) async fn fetch_catalog(&self) -> bool {
        if !self.current().setup.updates_catalog {
            return false;
        }
        let updated = self.catalog.update().await;
        let updated =
            updated.inspect_err(|failure| tracing::warn!(error = %failure.message, "could not update the catalog"));
        updated == Ok(true) && self.relist()
    }

    /// Says whether the providers have changed.
    fn relist(&self) -> bool {
        let current = &mut *self.current();
        let before = current.settings.clone();
        let settings = Arc::make_mut(&mut current.settings);
        current.connections = current.setup.apply(settings, &*self.catalog, &self.launch.shell, &mut Vec::new()).into();
        // What a server said of its failure is worth more than that it has no models.
        for (id, reason) in &mut settings.unavailable {
            before.unavailable.get(id).into_iter().for_each(|earlier| reason.clone_from(earlier));
        }
        settings.providers != before.providers
    }
}
