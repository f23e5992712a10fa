//! The one list of files and folders that hold secrets. Reading them asks the user, and the sandbox hides them.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use super::settings::{CONFIG_FILES, PermissionSettings};

/// Where programs keep credentials, under the home folder.
pub const IN_HOME: [&str; 39] = [
    ".aws",
    ".azure",
    ".bash_history",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/op",
    ".config/rclone",
    ".docker/config.json",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/fish/fish_history",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
    "Library/Keychains",
];

/// Variables that move credentials elsewhere, each with the path below its value.
pub const MOVED: [(&str, &str); 10] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("CLOUDSDK_CONFIG", ""),
    ("GH_CONFIG_DIR", ""),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
    ("XDG_CONFIG_HOME", "gh"),
    ("XDG_CONFIG_HOME", "git/credentials"),
];

/// The folder in a git directory that holds the project's sessions and logs.
pub const IN_GIT_DIRECTORY: &str = "crush-rs";
/// The session database, with the files that SQLite keeps beside it.
pub const DATABASE_FILES: [&str; 4] = ["crush.db", "crush.db-journal", "crush.db-shm", "crush.db-wal"];

/// Files that hold secrets wherever they are.
const FILE_NAMES: [&str; 23] = [
    ".dev.vars",
    ".envrc",
    ".git-credentials",
    ".htpasswd",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".secrets",
    "credentials.json",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
    "kubeconfig",
    "local.settings.json",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "service-account.json",
    "service_account.json",
    "settings.local.json",
];
const FILE_ENDINGS: [&str; 10] =
    [".env", ".jks", ".key", ".keystore", ".p12", ".pem", ".pfx", ".tfstate", ".tfvars", ".tfvars.json"];
/// The suffixes that editors and people add to the name of a copy.
const COPY_ENDINGS: [&str; 10] = ["~", "#", " copy", ".backup", ".bak", ".old", ".orig", ".save", ".swo", ".swp"];
/// Folders that hold secrets wherever they are.
const FOLDER_NAMES: [&str; 3] = [".aws", ".gnupg", ".ssh"];
/// A part of a name that marks a template, as in `.env.example` or `sample.env`.
const TEMPLATE_WORDS: [&str; 4] = ["dist", "example", "sample", "template"];
/// The public list of certificate authorities, which many packages ship.
const PUBLIC_NAMES: [&str; 1] = ["cacert.pem"];

/// Returns the secret file or folder that `path` is, or lies in.
pub(super) fn find<'a>(path: &'a Path, settings: PermissionSettings<'a>) -> Option<&'a Path> {
    // Crush's folder in a git directory holds a README and lock files. If they counted as secrets, an everyday `grep
    // -r` would have to ask.
    if path.ends_with("README") || path.extension().is_some_and(|ending| ending == "lock") {
        return None;
    }
    if path.file_name().is_some_and(is_secret_file_name) || is_unread_config(path, settings) {
        return Some(path);
    }
    // Comparing bytes first is much quicker, which counts because a search asks about every file that it meets.
    let bytes = path.as_os_str().as_encoded_bytes();
    let holds_path =
        |secret: &&PathBuf| bytes.starts_with(secret.as_os_str().as_encoded_bytes()) && path.starts_with(secret);
    if let Some(listed) = settings.paths.secret.iter().find(holds_path) {
        return Some(listed);
    }
    // A user who starts Crush inside such a folder means to work there.
    path.ancestors().find(|folder| is_secret_folder(folder) && !settings.cwd.starts_with(folder))
}

/// Whether `path` is a config file of another folder or project. It was never loaded, so it is not known to be free of
/// keys.
fn is_unread_config(path: &Path, settings: PermissionSettings<'_>) -> bool {
    path.file_name().is_some_and(|name| CONFIG_FILES.iter().any(|known| name == *known))
        // A path with `..` is judged by where it leads.
        && !path.components().any(|part| part == Component::ParentDir)
        && !settings.paths.own.iter().any(|own| own == path)
}

/// Whether `name` is that of a secret file or of a copy of one. Case is ignored because many disks ignore it.
fn is_secret_file_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_lowercase();
    let mut name = name.trim_start_matches('#');
    while let Some(original) = COPY_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)) {
        name = original;
    }
    let is_env_variant = name.strip_prefix(".env").is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    if FILE_NAMES.contains(&name) || DATABASE_FILES.contains(&name) || (is_env_variant && !is_template(name)) {
        return true;
    }
    FILE_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !is_template(name) && !PUBLIC_NAMES.contains(&name)
}

/// Whether a name in lower case is `.env` or one like `.env.local`, and not a template of one.
pub(super) fn is_env_name(name: &str) -> bool {
    (name == ".env" || name.starts_with(".env.")) && !is_template(name)
}

/// Whether `name` marks a template. A key for `example.com` is not one, so the marking word must stand at the end, or
/// before `.env` or `.tfvars`.
fn is_template(name: &str) -> bool {
    let stem = name.strip_suffix(".env").or(name.strip_suffix(".tfvars")).unwrap_or(name);
    stem.rsplit(['.', '-', '_']).next().is_some_and(|word| TEMPLATE_WORDS.contains(&word))
}

fn is_secret_folder(folder: &Path) -> bool {
    let Some(name) = folder.file_name() else { return false };
    if name == IN_GIT_DIRECTORY {
        return folder.iter().any(|above| above == ".git");
    }
    FOLDER_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn secrets_are_known_by_name_or_by_place() {
        let mut settings = Settings::new("/app");
        settings.paths.secret = vec!["/app/keys".into()];
        let is_secret = |path: &str| find(&Path::new("/app").join(path), settings.for_permissions()).is_some();
        let secret = "prod.env .ENV.local .envrc web/.npmrc example.com.pem .crush/crush.db-wal keys/a .ssh/config \
            .git/crush-rs/main/logs/crush.log .git/worktrees/x/crush-rs/a kubeconfig service-account.json";
        for path in secret.split_whitespace() {
            assert!(is_secret(path), "{path}");
        }
        for copy in [".env~", "#.env#", ".env copy", ".env-prod", ".env_old", ".prod.env.swp", "a.pem.bak"] {
            assert!(is_secret(copy), "{copy}");
        }
        for path in ".env-example .env.example~ .environment example.tfvars secrets.rs main.rs~".split(' ') {
            assert!(!is_secret(path), "{path}");
        }
        for path in ".env.example sample.env env.rs id_rsa.pub keys.rs crush-rs/src/main.rs cacert.pem".split(' ') {
            assert!(!is_secret(path), "{path}");
        }
    }
}
