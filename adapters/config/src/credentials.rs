//! The credentials that the configuration knows, so that they can be masked.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crush_domain::model::provider::Endpoint;
use crush_domain::secret::{self, Secret};
use crush_domain::worktree;
use crush_ports::config::Configuration;

use crate::{Config, dotenv};

/// Bounds the search for the `.env` files of a project's parts, which a tool call waits for once.
const MAX_SEARCHED_FOLDERS: usize = 500;
const MAX_SEARCH_DEPTH: usize = 3;

/// Secrets that came from a variable, a command or a sign-in while we ran. None is ever dropped, because a key that
/// has been replaced may still be valid.
#[derive(Default)]
pub(crate) struct ResolvedSecrets(Mutex<Vec<Secret>>);

impl ResolvedSecrets {
    /// `value` may start with a scheme word such as `Bearer`, which is no part of the secret.
    pub(crate) fn note(&self, value: &str) {
        if let Some(token) = value.split_whitespace().next_back() {
            self.add(Secret::new(token));
        }
    }

    fn add(&self, secret: Secret) {
        let mut secrets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !secrets.contains(&secret) {
            secrets.push(secret);
        }
    }

    pub(crate) fn note_endpoint(&self, endpoint: &Endpoint) {
        if let Some(key) = &endpoint.api_key {
            self.note(key.expose());
        }
        for (name, value) in &endpoint.headers {
            if secret::is_secret_name(name) {
                self.note(value.expose());
            }
        }
    }
}

impl Config {
    pub(crate) fn known_credentials(&self) -> Vec<Secret> {
        let mut credentials = self.secrets();
        let settings = self.settings();
        let is_secret = |name: &str| secret::is_secret_name(name) || settings.key_variables.contains(name);
        for (name, value) in settings.env.iter() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            if is_secret(name) {
                credentials.push(Secret::new(value));
            }
        }
        // These files are read anew, since they may have changed. A worktree's programs may read the main checkout's.
        let mut folders = self.dirs().project_dirs().into_iter().map(Path::to_owned).collect::<Vec<_>>();
        folders.push(worktree::in_main_checkout(&settings.cwd));
        folders.dedup();
        folders.extend_from_slice(self.dotenv_folders.get_or_init(|| subfolders_with_dotenv(self.dirs().root())));
        for folder in folders {
            for (name, value) in dotenv::variables_to_mask(&folder, &settings.env) {
                if is_secret(&name) {
                    self.resolved_secrets.add(Secret::new(value));
                }
            }
        }
        credentials.extend(self.resolved_secrets.0.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned());
        credentials
    }
}

/// The folders below `root` that have a `.env`, such as `apps/api`. The nearest ones are searched first.
fn subfolders_with_dotenv(root: &Path) -> Vec<PathBuf> {
    let mut folders = vec![(root.to_owned(), 0)];
    let mut found = Vec::new();
    for index in 0..MAX_SEARCHED_FOLDERS {
        let Some((folder, depth)) = folders.get(index).cloned() else { break };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let is_skipped = name.starts_with('.') || ["node_modules", "target", "vendor", "venv"].contains(&&*name);
            if name.starts_with(".env") && depth > 0 {
                found.push(folder.clone());
            } else if depth < MAX_SEARCH_DEPTH && !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push((entry.path(), depth + 1));
            }
        }
    }
    found.dedup();
    found
}
