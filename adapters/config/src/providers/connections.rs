//! The providers of one load, ready to be reached.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::provider::{Endpoint, Provider};
use crush_domain::secret::Secret;
use crush_ports::catalog::Catalog;
use crush_ports::login::{SignInCallback, Token};
use crush_process::Shell;

use super::auth_command;
use super::definition::{ProviderDefinition, no_models};
use crate::expand::Expander;

/// The providers' definitions, and what is needed to expand their variables and commands later.
pub(crate) struct Connections {
    /// The providers that can be reached, even if they have no models yet.
    usable: Vec<ProviderDefinition>,
    /// The known providers that lack only a key.
    keyless: Vec<ProviderDefinition>,
    env: Environment,
    cwd: PathBuf,
    shell: Shell,
}

/// A provider whose server is asked for its models.
pub(crate) struct ModelServer {
    pub provider: String,
    /// The name under which the catalog stores the answer.
    pub list_name: String,
}

/// An endpoint that is in use, and the token of the account that it was made with, if any.
pub(crate) struct ResolvedEndpoint {
    pub endpoint: Arc<Endpoint>,
    pub token: Option<Token>,
}

/// One provider's entry in the cache of endpoints. It is locked while a key's command runs, so that a password
/// manager is not asked twice at once.
pub(crate) type CachedEndpoint = Arc<tokio::sync::Mutex<Option<ResolvedEndpoint>>>;

impl Connections {
    pub(super) fn new(env: Environment, cwd: PathBuf, shell: Shell) -> Self {
        Self { usable: Vec::new(), keyless: Vec::new(), env, cwd, shell }
    }

    pub(super) fn env(&self) -> &Environment {
        &self.env
    }

    /// Adds a provider and describes it, or fails with the reason why it cannot be used. One that lacks only a key is
    /// still remembered, so that the user can be offered to enter one.
    pub(super) fn add(
        &mut self,
        mut definition: ProviderDefinition,
        catalog: &dyn Catalog,
    ) -> Result<Provider, Failure> {
        if !definition.has_credentials(&self.expander())? {
            let failure = definition.missing_key();
            self.keyless.push(definition);
            return Err(failure);
        }
        let provider = definition.describe(catalog, &self.expander());
        if provider.models.is_empty() && !definition.lists_own_models() {
            return Err(no_models(&provider.id));
        }
        definition.note_apis(&provider.models);
        self.usable.push(definition);
        Ok(provider)
    }

    /// The known providers that lack only a key, in the order in which they are offered.
    pub(crate) fn keyless(&self, catalog: &dyn Catalog) -> Vec<Provider> {
        let mut definitions: Vec<_> = self.keyless.iter().collect();
        // Hyper comes last, because a new user most likely has a key of one of the model vendors.
        definitions.sort_by_key(|definition| definition.is_hyper());
        definitions.into_iter().map(|definition| definition.describe(catalog, &self.expander())).collect()
    }

    /// Whether the provider's server may yet turn out to have a model that is not known.
    pub(crate) fn may_list_more_models(&self, id: &str) -> bool {
        self.definition(id).is_ok_and(ProviderDefinition::lists_own_models)
    }

    /// The servers that are asked for their models. Hyper has a catalog of its own, so it is among them only if
    /// `updates_catalog` is set.
    pub(crate) fn model_servers(&self, updates_catalog: bool) -> Vec<ModelServer> {
        let mut servers = Vec::new();
        for definition in &self.usable {
            if definition.lists_own_models() || (updates_catalog && definition.has_own_catalog()) {
                let list_name = definition.list_name(&self.expander());
                servers.push(ModelServer { provider: definition.id().to_owned(), list_name });
            }
        }
        servers
    }

    /// Whether the user signs in to the provider with a code, which gives a token that must be renewed.
    pub(crate) fn has_account(&self, id: &str) -> Result<bool, Failure> {
        Ok(self.definition(id)?.has_account())
    }

    /// How a provider is reached. This may run the commands in its config. `key` replaces the configured key.
    pub(crate) async fn endpoint(&self, id: &str, key: Option<&Secret>) -> Result<Endpoint, Failure> {
        self.definition(id)?.endpoint(&self.expander(), key).await
    }

    /// Runs the provider's `aws_auth_refresh` command.
    pub(crate) async fn run_sign_in_command(&self, id: &str, show_prompt: SignInCallback<'_>) -> Result<(), Failure> {
        let script = self.definition(id)?.sign_in_command();
        if script.is_empty() {
            return Err(Failure::new(format!("provider \"{id}\" has no sign-in")).hint("give it an API key"));
        }
        auth_command::run(script, &self.expander(), show_prompt).await
    }

    fn definition(&self, id: &str) -> Result<&ProviderDefinition, Failure> {
        let found = self.usable.iter().chain(&self.keyless).find(|definition| definition.id() == id);
        found.ok_or_else(|| Failure::new(format!("provider \"{id}\" is not configured")))
    }

    fn expander(&self) -> Expander<'_> {
        Expander { env: &self.env, cwd: &self.cwd, shell: &self.shell }
    }
}
