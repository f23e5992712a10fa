//! The `options` in force: defaults, under the files, under the environment, under the flags.

use config::{ConfigError, File, FileFormat};
use crush_domain::failure::Failure;
use crush_domain::settings::{DEFAULT_IDLE_TIMEOUT, Environment, Storage};
use serde_json::Value;

use crate::json::Object;
use crate::{Launch, switch};

/// Replaces the merged files' `options` with the effective ones.
pub(crate) fn resolve(merged: &mut Object, launch: &Launch, env: &Environment) -> Result<(), Failure> {
    let from_files = merged.remove("options").unwrap_or_else(|| Object::new().into());
    let options =
        layered(&from_files, launch, env).map_err(|error| Failure::new(format!("invalid options: {error}")))?;
    merged.insert("options".into(), options);
    Ok(())
}

/// Read back untyped, because `config` would turn `"yes"` into true and 1.7 into 2 where serde refuses them.
fn layered(from_files: &Value, launch: &Launch, env: &Environment) -> Result<Value, ConfigError> {
    config::Config::builder()
        .set_default("idle_timeout", DEFAULT_IDLE_TIMEOUT.as_secs())?
        .set_default("storage", "sqlite")?
        .add_source(File::from_str(&from_files.to_string(), FileFormat::Json))
        .set_override_option("disable_default_providers", switch(env, "CRUSH_DISABLE_DEFAULT_PROVIDERS"))?
        .set_override_option("debug", launch.debug.then_some(true))?
        .set_override_option("storage", launch.storage.as_deref())?
        .build()?
        .try_deserialize()
}

/// The value is not repeated in the error, since a database URL holds a password.
pub(crate) fn storage(name: &str) -> Result<Storage, Failure> {
    match name.to_lowercase().as_str() {
        "sqlite" => Ok(Storage::Sqlite),
        "memory" => Ok(Storage::Memory),
        _ => Err(Failure::new("unknown storage").hint("set --storage or options.storage to sqlite or memory")),
    }
}
