//! Lets the environment and the flags override the files' `options`.

use config::{ConfigError, File, FileFormat};
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::settings::DEFAULT_IDLE_TIMEOUT;
use serde_json::Value;

use crate::json::Object;
use crate::launch::{DATA_DIR_VARIABLE, Launch, switch};
use crate::merged::{MergedConfig, Source};

/// A value for one option.
struct Override {
    option: &'static str,
    /// The variable or the flag that gives the value.
    origin: &'static str,
    value: Value,
}

/// Replaces the merged files' `options` with the effective ones. From the lowest priority to the highest, those come
/// from the defaults, the files, the environment and the flags.
pub(super) fn apply(merged: &mut MergedConfig, launch: &Launch, env: &Environment) -> Result<(), Failure> {
    let from_files = merged.object.remove("options").unwrap_or_else(|| Object::new().into());
    let mut overrides = from_environment(launch, env);
    overrides.extend(from_flags(launch));
    let options =
        combine(&from_files, &overrides).map_err(|error| Failure::new(format!("invalid options: {error}")))?;
    merged.object.insert("options".into(), options);
    for Override { option, origin, value } in overrides {
        merged.sources.push(Source::single(origin, &["options", option], value));
    }
    Ok(())
}

fn from_environment(launch: &Launch, env: &Environment) -> Vec<Override> {
    let mut overrides = Vec::new();
    for (option, variable) in [
        ("disable_default_providers", "CRUSH_DISABLE_DEFAULT_PROVIDERS"),
        ("disable_provider_auto_update", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE"),
    ] {
        if let Some(is_on) = switch(env, variable) {
            overrides.push(Override { option, origin: variable, value: is_on.into() });
        }
    }
    if let Some(dir) = launch.env.get(DATA_DIR_VARIABLE).filter(|dir| !dir.is_empty()) {
        overrides.push(Override { option: "data_directory", origin: DATA_DIR_VARIABLE, value: dir.into() });
    }
    // These variables can turn metrics off, but cannot turn them back on.
    for variable in ["DO_NOT_TRACK", "CRUSH_DISABLE_METRICS"] {
        if switch(env, variable) == Some(true) {
            overrides.push(Override { option: "disable_metrics", origin: variable, value: true.into() });
        }
    }
    overrides
}

fn from_flags(launch: &Launch) -> Vec<Override> {
    let mut overrides = Vec::new();
    if let Some(dir) = &launch.data_dir {
        overrides.push(Override {
            option: "data_directory",
            origin: "--data-dir",
            value: dir.to_string_lossy().into(),
        });
    }
    if launch.debug {
        overrides.push(Override { option: "debug", origin: "--debug", value: true.into() });
    }
    if let Some(storage) = &launch.storage {
        overrides.push(Override { option: "storage", origin: "--storage", value: storage.as_str().into() });
    }
    if let Some(is_on) = launch.sandbox {
        let mode = if is_on { "workspace" } else { "off" };
        overrides.push(Override { option: "sandbox", origin: "--sandbox", value: mode.into() });
    }
    overrides
}

/// The result stays untyped, because the `config` crate would turn `"yes"` into true and 1.7 into 2, where serde
/// refuses them.
fn combine(from_files: &Value, overrides: &[Override]) -> Result<Value, ConfigError> {
    let overrides: Value = overrides.iter().map(|entry| (entry.option, entry.value.clone())).collect();
    config::Config::builder()
        .set_default("idle_timeout", DEFAULT_IDLE_TIMEOUT.as_secs())?
        .set_default("storage", "sqlite")?
        .add_source(File::from_str(&from_files.to_string(), FileFormat::Json))
        .add_source(File::from_str(&overrides.to_string(), FileFormat::Json))
        .build()?
        .try_deserialize()
}
