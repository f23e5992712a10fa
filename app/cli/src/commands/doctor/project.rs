//! Checks of the config, and of what it points to.

use crush_config::Config;
use crush_domain::settings::Storage;
use crush_ports::config::{CredentialStore, TrustStore};

use super::{Finding, machine, or_fix};
use crate::storage;

pub(super) fn config(config: &Config) -> Vec<Finding> {
    let settings = config.settings();
    let mut findings: Vec<_> =
        settings.paths.config_files.iter().map(|file| Finding::Fine(format!("{} loads", file.display()))).collect();
    if findings.is_empty() {
        findings.push(Finding::Fine("no config file is in force, so the defaults are".into()));
    }
    let fix = "correct or remove what it names; `crush config` shows where each setting comes from";
    findings.extend(config.warnings().into_iter().map(|warning| Finding::warning(warning, fix)));
    findings
}

pub(super) fn trust(config: &Config) -> Finding {
    if let Err(failure) = crate::trust::require(config) {
        return Finding::Broken(failure);
    }
    let Some(request) = config.trust_store().untrusted() else {
        return Finding::Fine("nothing waits for trust".into());
    };
    let files: Vec<_> = request.files.iter().map(|file| file.path.to_string_lossy()).collect();
    Finding::warning(format!("left out until trusted: {}", files.join(", ")), "read them and run `crush trust`")
}

/// Keys are looked up as for a request, but not sent anywhere.
pub(super) async fn keys(config: &Config) -> Vec<Finding> {
    let settings = config.settings();
    let large = settings.models.default_large().map(|large| large.model);
    let mut findings = vec![match &large {
        Ok(model) => Finding::Fine(format!("the model is {model}")),
        Err(failure) => Finding::Broken(or_fix(failure.clone(), "choose one of `crush models`")),
    }];
    for id in settings.models.providers.iter().map(|provider| &provider.id) {
        let endpoint = config.credential_store().endpoint(id, false).await;
        findings.push(match endpoint.map_err(|failure| or_fix(failure, format!("correct providers.{id}"))) {
            Ok(endpoint) if endpoint.api_key.is_none() => Finding::Fine(format!("{id} is used without a key")),
            Ok(endpoint) => Finding::Fine(format!("{id} has a key, from {}", endpoint.key_origin)),
            Err(failure) if large.as_ref().is_ok_and(|model| model.provider == *id) => Finding::Broken(failure),
            Err(failure) => Finding::Warning(failure),
        });
    }
    findings
}

pub(super) async fn sessions(config: &Config) -> Finding {
    let settings = config.settings();
    if settings.storage == Storage::Memory {
        return Finding::Fine("sessions are kept in memory only".into());
    }
    let list = async || storage::or_memory(storage::existing_archive(config)?).list().await;
    if let Storage::Postgres(_) = settings.storage {
        return list().await.map_or_else(Finding::Broken, |sessions| {
            Finding::Fine(format!("sessions in PostgreSQL: {}", sessions.len()))
        });
    }
    let database = crush_store::database_file(&settings.data_dir);
    if let Err(failure) = machine::can_write(&database) {
        return Finding::Broken(failure.hint("change its permissions, or choose another place with --data-dir"));
    }
    match list().await {
        Ok(sessions) => Finding::Fine(format!("sessions in {}: {}", database.display(), sessions.len())),
        Err(failure) => Finding::Broken(or_fix(failure, "keep the file, and choose another place with --data-dir")),
    }
}
