//! Keeps the lists of models current.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::provider::ProviderType;
use crush_domain::model::selection;
use crush_ports::config::Configuration;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::recipe::Recipe;
use crate::Config;

impl Config {
    /// Servers are asked in the background, unless there is no model to work with until one answers.
    pub async fn await_a_model(&self) {
        let mut answers = self.questions();
        while selection::default_large(&self.settings()).is_err() && answers.next().await.is_some() {}
    }

    pub(crate) async fn ask_servers(&self) -> bool {
        self.questions().collect::<Vec<_>>().await.contains(&true)
    }

    fn questions(&self) -> FuturesUnordered<impl Future<Output = bool>> {
        let (connections, updates) = {
            let current = self.current();
            (current.connections.clone(), current.setup.updates_catalog)
        };
        let has_own_catalog = |recipe: &Recipe| recipe.known.is_some() && recipe.kind == ProviderType::Hyper;
        let asked = connections.recipes.iter().filter(|it| it.lists_own_models() || (updates && has_own_catalog(it)));
        asked.map(|recipe| self.ask_server(recipe.id.clone(), recipe.list_name(&connections.expander()))).collect()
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
