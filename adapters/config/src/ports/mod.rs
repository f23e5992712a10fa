//! One type for each port that this crate implements. [`Config`](crate::Config) builds them.

mod context_files;
mod credential_store;
mod extensions;
mod model_catalog;
mod server_setup;
mod settings_store;
mod trust_store;

pub use self::context_files::DiskContextFiles;
pub use self::credential_store::Credentials;
pub use self::extensions::DiskExtensions;
pub use self::model_catalog::ModelLists;
pub use self::server_setup::ConfiguredServers;
pub use self::settings_store::SettingsFiles;
pub use self::trust_store::ProjectTrust;
