//! Decides which providers can be used, how each is reached, and which of their models are chosen.
//!
//! [`ProviderSetup`] joins the config with the catalog, which gives a `ProviderDefinition` for each provider.
//! [`Connections`] keeps those definitions, and expands one into an endpoint when its provider is first used.

mod auth_command;
mod choice;
mod cloud;
mod connections;
mod definition;
mod key_variables;
mod models;
mod setup;

pub(crate) use self::connections::{CachedEndpoint, Connections, ModelServer, ResolvedEndpoint};
pub(crate) use self::setup::ProviderSetup;
