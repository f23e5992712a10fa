//! Builds the few adapters that a live check of a model needs.

use std::sync::Arc;

use crush_config::Config;
use crush_engine::LiveCheck;
use crush_llm::HttpModels;

use crate::platform::SystemClock;

pub(crate) fn build(config: &Config) -> LiveCheck {
    LiveCheck {
        settings: config.settings_store(),
        credentials: config.credential_store(),
        catalog: config.model_catalog(),
        provider: Arc::new(HttpModels::default()),
        clock: Arc::new(SystemClock),
    }
}
