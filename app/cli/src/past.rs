//! The checkpoints and the index of a project's sessions.

use std::sync::Arc;

use crush_checkpoint::DiskCheckpoints;
use crush_config::Config;
use crush_ports::checkpoints::Checkpoints;
use crush_store::{RecallIndex, SourceRegistry};

pub(crate) fn checkpoints(config: &Config) -> Arc<dyn Checkpoints> {
    let places = config.dirs();
    let own_folders = vec![places.data.clone(), places.cache.clone()];
    Arc::new(DiskCheckpoints::new(config.settings(), &places.data.join("checkpoints"), own_folders))
}

pub(crate) fn recall(config: &Config) -> RecallIndex {
    let (global_data_dir, cache_dir) = (config.dirs().data.clone(), config.dirs().cache.clone());
    RecallIndex::new(SourceRegistry {
        settings: config.settings(),
        global_data_dir,
        cache_dir,
        secrets: config.credential_store().secrets_in_config(),
        secrets_of: Config::secrets_of,
    })
}
