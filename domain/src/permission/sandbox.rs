//! Describes what a sandboxed command may touch, and what the model is told about that. The shell adapter enforces it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::failure::Failure;

/// The argument of `bash` that asks to leave the sandbox.
const OUTSIDE_SANDBOX: &str = "outside_sandbox";

/// The reason that is shown when a call asks to leave the sandbox.
pub const LEAVING: &str = "leaves the sandbox";

/// The caches of package managers. Each row has the variable that moves the cache, its default path under the home
/// folder, and whether builds still work with an empty one.
pub const CACHES: [(&str, &str, bool); 13] = [
    ("XDG_CACHE_HOME", ".cache", true),
    ("GOCACHE", ".cache/go-build", true),
    ("PIP_CACHE_DIR", ".cache/pip", true),
    ("UV_CACHE_DIR", ".cache/uv", true),
    ("npm_config_cache", ".npm", true),
    ("BUN_INSTALL_CACHE_DIR", ".bun/install/cache", true),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", false),
    ("PNPM_HOME", ".local/share/pnpm", false),
    ("CARGO_HOME", ".cargo", false),
    ("GOMODCACHE", "go/pkg/mod", false),
    ("GRADLE_USER_HOME", ".gradle", false),
    ("MAVEN_USER_HOME", ".m2", false),
    ("NUGET_PACKAGES", ".nuget/packages", false),
];

/// The sandbox of one workspace. Its paths are absolute.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxPolicy {
    pub has_network: bool,
    /// The folders that commands may write to, with links resolved.
    pub writable: Vec<PathBuf>,
    /// The paths that are read-only even inside a writable folder. They need not exist.
    pub guarded: Vec<PathBuf>,
    /// The paths that commands cannot even read.
    pub hidden: Vec<PathBuf>,
    pub caches: Vec<Cache>,
    /// The folders that commands need, and that must stay visible if they lie in the machine's `/tmp`.
    pub needed: Vec<PathBuf>,
    /// The names of the variables that commands do not get.
    pub withheld: Vec<String>,
}

/// A package manager's folder, whose changes must not reach the user's copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cache {
    pub variable: String,
    pub path: PathBuf,
    /// Whether builds work offline without the cache's content.
    pub is_disposable: bool,
}

/// Whether a workspace's commands run in a sandbox.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxStatus {
    #[default]
    Off,
    On {
        has_network: bool,
    },
    /// A sandbox is wanted, but the system cannot provide one, for this reason.
    Unavailable(String),
}

impl SandboxStatus {
    pub fn warning(&self) -> Option<String> {
        let Self::Unavailable(reason) = self else { return None };
        Some(format!("there is no sandbox, so the model's commands are refused: {reason}"))
    }

    /// Adds the sandbox to the description and the parameters of the `bash` tool.
    pub fn describe(&self, description: &mut String, parameters: &mut Value) {
        let Self::On { has_network } = self else { return };
        *description += &format!(" It runs in a sandbox: {}.", describe_limits(*has_network));
        parameters["properties"][OUTSIDE_SANDBOX] =
            json!({"type": "boolean", "description": "Asks the user. Only after the sandbox has blocked the command"});
    }
}

/// Returns the error for a sandbox that is wanted but cannot be made.
pub fn unavailable(reason: &str) -> Failure {
    Failure::new(format!("there is no sandbox: {reason}")).hint("to work without one, pass --sandbox off")
}

fn describe_limits(has_network: bool) -> String {
    let network = if has_network { "" } else { "; there is no network but a loopback of its own" };
    format!(
        "it writes only in the workspace (not git's config and hooks, or Crush's config) and in $TMPDIR; \
         keys, credentials and files such as .env are hidden{network}"
    )
}

/// Whether a variable's name suggests that it gives access to a provider, a cloud or an account.
pub fn is_credential(name: &str) -> bool {
    let endings = ["_API_KEY", "_TOKEN", "_ACCESS_KEY", "_ACCESS_KEY_ID", "_CLIENT_SECRET", "_AUTH_SOCK"];
    let name = name.to_ascii_uppercase();
    endings.iter().any(|ending| name.ends_with(ending)) || name.contains("BEARER_TOKEN") || name == "PGPASSWORD"
}

/// Returns a note for the model, if a command's output suggests that the sandbox blocked it.
pub fn explain(output: &str, has_failed: bool, has_network: bool) -> Option<String> {
    let output = output.to_lowercase();
    let mentions_any = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    let unreachable = [
        "network is unreachable",
        "could not resolve",
        "couldn't resolve",
        "name resolution",
        "connection refused",
        "connect to",
        "econnrefused",
        "eai_again",
        "enotfound",
    ];
    let cause = if mentions_any(&["read-only file system", "resource busy", "erofs", "too large for defined data type"])
    {
        "a write"
    } else if !has_network && has_failed && mentions_any(&unreachable) {
        "a connection"
    } else if mentions_any(&["permission denied", "operation not permitted", "eacces"]) {
        "access to a file or socket"
    } else if has_failed && output.trim().is_empty() {
        "it"
    } else {
        return None;
    };
    Some(format!(
        "(The sandbox may have blocked {cause}: {}. If the task needs more, call again with {OUTSIDE_SANDBOX}, which asks the user.)",
        describe_limits(has_network)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_signs_of_the_sandbox_are_explained() {
        let cause = |output, has_failed, has_network| explain(output, has_failed, has_network).unwrap_or_default();
        assert!(cause("touch: x: Read-only file system\nok", false, true).contains("blocked a write"));
        assert!(cause("curl: (6) Could not resolve host", true, false).contains("blocked a connection"));
        assert_eq!(cause("curl: (6) Could not resolve host", true, true), "");
        assert_eq!(cause("1 test failed", true, false) + &cause("", false, false), "");
    }

    #[test]
    fn a_projects_own_settings_are_no_credentials() {
        assert!(["OPENAI_API_KEY", "CRUSH_HF_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"].into_iter().all(is_credential));
        assert!(!["SECRET_KEY", "DB_PASSWORD", "TOKENIZERS_PARALLELISM"].into_iter().any(is_credential));
    }
}
