//! The `options` in force: defaults, under the files, under the environment, under the flags.

use config::{ConfigError, File, FileFormat};
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::settings::DEFAULT_IDLE_TIMEOUT;
use serde_json::Value;

use crate::json::Object;
use crate::merged::{MergedConfig, Source};
use crate::{Launch, switch};

/// An option, the variable or flag that sets it, and its value.
type Override = (&'static str, &'static str, Value);

/// Replaces the merged files' `options` with the effective ones.
pub(crate) fn resolve(merged: &mut MergedConfig, launch: &Launch, env: &Environment) -> Result<(), Failure> {
    let from_files = merged.object.remove("options").unwrap_or_else(|| Object::new().into());
    let overrides = overrides(launch, env);
    let options =
        layered(&from_files, &overrides).map_err(|error| Failure::new(format!("invalid options: {error}")))?;
    merged.object.insert("options".into(), options);
    let sources = overrides.into_iter().map(|(key, origin, value)| Source::of(origin, &["options", key], value));
    merged.sources.extend(sources);
    Ok(())
}

fn overrides(launch: &Launch, env: &Environment) -> Vec<Override> {
    let either_way = |key, name| (key, name, switch(env, name).into());
    let only_on = |key, name| (key, name, switch(env, name).filter(|&is_on| is_on).into());
    let all: [Override; _] = [
        either_way("disable_default_providers", "CRUSH_DISABLE_DEFAULT_PROVIDERS"),
        either_way("disable_provider_auto_update", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE"),
        only_on("disable_metrics", "DO_NOT_TRACK"),
        only_on("disable_metrics", "CRUSH_DISABLE_METRICS"),
        ("data_directory", "--data-dir", launch.data_dir.as_ref().map(|dir| dir.to_string_lossy()).into()),
        ("debug", "--debug", launch.debug.then_some(true).into()),
        ("storage", "--storage", launch.storage.as_deref().into()),
        ("sandbox", "--sandbox", launch.sandbox.map(|is_on| if is_on { "workspace" } else { "off" }).into()),
    ];
    all.into_iter().filter(|(_, _, value)| !value.is_null()).collect()
}

/// Read back untyped, because `config` would turn `"yes"` into true and 1.7 into 2 where serde refuses them.
fn layered(from_files: &Value, overrides: &[Override]) -> Result<Value, ConfigError> {
    let overrides: Value = overrides.iter().map(|(key, _, value)| (*key, value.clone())).collect();
    config::Config::builder()
        .set_default("idle_timeout", DEFAULT_IDLE_TIMEOUT.as_secs())?
        .set_default("storage", "sqlite")?
        .add_source(File::from_str(&from_files.to_string(), FileFormat::Json))
        .add_source(File::from_str(&overrides.to_string(), FileFormat::Json))
        .build()?
        .try_deserialize()
}
