//! Checks the project's config, and the keys and the storage that it names.

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::settings::Storage;
use crush_ports::config::{CredentialStore, TrustStore};

use super::finding::{Finding, with_default_fix};
use super::machine;
use crate::wiring;

pub(super) fn check_config(config: &Config) -> Vec<Finding> {
    let settings = config.settings();
    let mut findings: Vec<_> =
        settings.paths.config_files.iter().map(|file| Finding::Fine(format!("{} loads", file.display()))).collect();
    if findings.is_empty() {
        findings.push(Finding::Fine("no config file is in force, so the defaults are".into()));
    }
    let fix = "correct or remove what it names; `crush config` shows where each setting comes from";
    for warning in config.warnings() {
        findings.push(Finding::warning(warning, fix));
    }
    findings.extend(config.unused().into_iter().map(Finding::Unused));
    findings
}

pub(super) fn check_trust(config: &Config) -> Finding {
    if let Err(failure) = wiring::config::require_trust(config) {
        return Finding::Broken(failure);
    }
    let Some(request) = config.trust_store().untrusted() else {
        return Finding::Fine("nothing waits for trust".into());
    };
    let files: Vec<_> = request.files.iter().map(|file| file.path.to_string_lossy()).collect();
    Finding::warning(format!("left out until trusted: {}", files.join(", ")), "read them and run `crush trust`")
}

/// Looks up each provider's key as a request would, but sends it nowhere.
pub(super) async fn check_keys(config: &Config) -> Vec<Finding> {
    let settings = config.settings();
    let large_model = settings.models.default_large().map(|selection| selection.model);
    let mut findings = vec![match &large_model {
        Ok(model) => Finding::Fine(format!("the model is {model}")),
        Err(failure) => Finding::Broken(with_default_fix(failure.clone(), "choose one of `crush models`")),
    }];
    for provider in &settings.models.providers {
        let id = &provider.id;
        findings.push(match config.credential_store().endpoint(id, false).await {
            Ok(endpoint) if endpoint.api_key.is_none() => Finding::Fine(format!("{id} is used without a key")),
            Ok(endpoint) => Finding::Fine(format!("{id} has a key, from {}", endpoint.key_origin)),
            Err(failure) => {
                let failure = with_default_fix(failure, format!("correct providers.{id}"));
                let is_in_use = large_model.as_ref().is_ok_and(|model| model.provider == *id);
                if is_in_use { Finding::Broken(failure) } else { Finding::Warning(failure) }
            }
        });
    }
    findings
}

pub(super) async fn check_storage(config: &Config) -> Finding {
    match config.settings().storage {
        Storage::Memory => Finding::Fine("sessions are kept in memory only".into()),
        Storage::Postgres(_) => match count_sessions(config).await {
            Ok(count) => Finding::Fine(format!("sessions in PostgreSQL: {count}")),
            Err(failure) => Finding::Broken(failure),
        },
        Storage::Sqlite => check_sqlite(config).await,
    }
}

async fn check_sqlite(config: &Config) -> Finding {
    let database = crush_store::database_file(&config.settings().data_dir);
    if let Err(failure) = machine::require_writable(&database) {
        return Finding::Broken(failure.hint("change its permissions, or choose another place with --data-dir"));
    }
    match count_sessions(config).await {
        Ok(count) => Finding::Fine(format!("sessions in {}: {count}", database.display())),
        Err(failure) => {
            Finding::Broken(with_default_fix(failure, "keep the file, and choose another place with --data-dir"))
        }
    }
}

async fn count_sessions(config: &Config) -> Result<usize, Failure> {
    Ok(wiring::storage::existing_store(config)?.list().await?.len())
}
