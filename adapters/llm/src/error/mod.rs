//! Turns what went wrong with a request into an error that the engine can act on and that is safe to show.
//!
//! A [`ProviderError`] holds the provider's raw words. [`ErrorContext::explain`] classifies it and masks its secrets.

mod blamed_tool;
mod classify;
mod context;
mod provider_error;

pub(crate) use self::context::ErrorContext;
pub(crate) use self::provider_error::ProviderError;
