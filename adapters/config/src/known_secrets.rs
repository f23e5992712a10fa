//! Collects the credentials that the configuration knows, so that they can be masked in output.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crush_domain::model::provider::Endpoint;
use crush_domain::secret::{self, Secret};
use crush_domain::settings::Settings;
use crush_domain::worktree;
use parking_lot::Mutex;
use serde_json::Value;

use crate::dirs::Dirs;
use crate::json::Object;
use crate::{dotenv, file, mask};

/// These limits bound the search for `.env` files in subfolders, which the first tool call waits for.
const MAX_SEARCHED_FOLDERS: usize = 500;
const MAX_SEARCH_DEPTH: usize = 3;
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "target", "vendor", "venv"];
const MAX_KEY_FILE_BYTES: u64 = 8 << 10;

/// The secrets that are not written in a config file, but came from a variable, a command or a sign-in.
#[derive(Default)]
pub(crate) struct KnownSecrets {
    /// No secret is ever removed, because a key that has been replaced may still be valid.
    seen: Mutex<Vec<Secret>>,
    /// The project's subfolders that have a `.env` file. They are searched for once.
    dotenv_folders: OnceLock<Vec<PathBuf>>,
}

impl KnownSecrets {
    /// Remembers a secret. `value` may start with a word such as `Bearer`, which is left out.
    pub(crate) fn add(&self, value: &str) {
        if let Some(token) = value.split_whitespace().next_back() {
            self.insert(Secret::new(token));
        }
    }

    /// Remembers the key of an endpoint, and its secret headers.
    pub(crate) fn add_endpoint(&self, endpoint: &Endpoint) {
        if let Some(key) = &endpoint.api_key {
            self.add(key.expose());
        }
        for (name, value) in &endpoint.headers {
            if secret::is_secret_name(name) {
                self.add(value.expose());
            }
        }
    }

    /// The secrets in the environment, in the project's `.env` files, and those remembered so far.
    pub(crate) fn all(&self, settings: &Settings, dirs: &Dirs) -> Vec<Secret> {
        let is_secret = |name: &str| secret::is_secret_name(name) || settings.key_variables.contains(name);
        let mut secrets = Vec::new();
        for (name, value) in settings.env.iter() {
            if name.to_str().is_some_and(is_secret)
                && let Some(value) = value.to_str()
            {
                secrets.push(Secret::new(value));
            }
        }
        // The files are read anew each time, because they may have changed.
        for folder in self.folders_with_dotenv(&settings.cwd, dirs) {
            for (name, value) in dotenv::variables_to_mask(&folder, &settings.env) {
                if is_secret(&name) {
                    self.insert(Secret::new(value));
                }
            }
        }
        secrets.extend_from_slice(&self.seen.lock());
        secrets
    }

    fn folders_with_dotenv(&self, cwd: &Path, dirs: &Dirs) -> Vec<PathBuf> {
        let mut folders: Vec<_> = dirs.project_dirs().into_iter().map(Path::to_owned).collect();
        // A program that runs in a worktree may read the `.env` of the main checkout.
        folders.push(worktree::in_main_checkout(cwd));
        folders.dedup();
        folders.extend_from_slice(self.dotenv_folders.get_or_init(|| subfolders_with_dotenv(dirs.root())));
        folders
    }

    fn insert(&self, secret: Secret) {
        let mut seen = self.seen.lock();
        if !seen.contains(&secret) {
            seen.push(secret);
        }
    }
}

/// The keys and tokens that are written out in a project's JSON config files.
pub(crate) fn in_project_files(project: &Path, data_dir: &Path) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for path in [project.join("crush.json"), project.join(".crush.json"), data_dir.join("crush.json")] {
        if let Ok(config) = file::read_json::<Value>(&path) {
            secrets.extend(mask::secrets("", &config));
        }
    }
    secrets
}

/// The keys in the files that the config's commands name, as `$(cat ~/key)` does. The command of a provider that is not
/// in use is never run, since it may ask for a passphrase, but its key must be masked all the same.
pub(crate) fn in_key_files(config: &Object, dirs: &Dirs) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for command in mask::secret_commands(config) {
        let words = command.split(|c: char| c.is_whitespace() || "()<|;\"'".contains(c));
        for word in words.filter(|word| !word.is_empty()) {
            let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
            let path = match dirs.home.as_ref().zip(in_home) {
                Some((home, in_home)) => home.join(in_home),
                None => dirs.cwd.join(word),
            };
            secrets.extend(key_in(&path));
        }
    }
    secrets
}

/// Returns the content of a file that holds one word and nothing else.
fn key_in(path: &Path) -> Option<Secret> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_KEY_FILE_BYTES {
        return None;
    }
    let text = file::read(path).ok()??;
    let key = text.trim();
    if key.contains(char::is_whitespace) { None } else { Some(Secret::new(key)) }
}

/// The folders below `root` that have a `.env`, such as `apps/api`. The nearest ones are searched first.
fn subfolders_with_dotenv(root: &Path) -> Vec<PathBuf> {
    let mut queue = vec![(root.to_owned(), 0)];
    let mut found = Vec::new();
    for index in 0..MAX_SEARCHED_FOLDERS {
        let Some((folder, depth)) = queue.get(index).cloned() else { break };
        let Ok(entries) = folder.read_dir() else { continue };
        for entry in entries.flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let is_skipped = name.starts_with('.') || SKIPPED_FOLDERS.contains(&&*name);
            if name.starts_with(".env") && depth > 0 {
                found.push(folder.clone());
            } else if depth < MAX_SEARCH_DEPTH && !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                queue.push((entry.path(), depth + 1));
            }
        }
    }
    found.dedup();
    found
}
