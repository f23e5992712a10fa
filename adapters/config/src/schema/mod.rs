//! The keys of `crush.json` as Rust types, and their conversion to the domain's types.
//!
//! A type that derives `JsonSchema` is part of the output of `crush schema`: its name, its doc comment and those of
//! its fields are shown to users. Notes for the reader of this code are therefore plain comments there.

mod custom_tools;
mod document;
mod hooks;
pub(crate) mod odd_values;
mod options;
mod providers;
mod servers;
mod tui;
pub(crate) mod validate;
mod values;

pub(crate) use self::custom_tools::CustomToolConfig;
#[cfg(test)]
pub(crate) use self::document::definition;
pub use self::document::json_schema;
pub(crate) use self::document::{ALLOW, ASK, DENY, Document, ListKey, Tools};
pub(crate) use self::hooks::HookEntry;
pub(crate) use self::options::{Options, RunApproval, SandboxMode};
pub(crate) use self::providers::{ProviderConfig, SelectedModel, Slots};
pub(crate) use self::servers::{DEFAULT_MCP_TIMEOUT, LspConfig, McpConfig};
pub(crate) use self::values::{ConfiguredRestriction, ConfiguredRule, Timeout};
