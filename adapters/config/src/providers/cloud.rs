//! Tells whether Amazon Bedrock or Google Vertex is set up on this machine. The credentials themselves are read only
//! when the provider is used.

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;

use crate::file;

/// Each of these variables leads to credentials by itself. A region alone does not.
const AWS_VARIABLES: [&str; 6] = [
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];
/// The paths in the home folder at which AWS's tools keep credentials.
const AWS_FILES: [&str; 3] = [".aws/credentials", ".aws/login", ".aws/sso/cache"];
/// The keys of AWS's config file that give credentials.
const AWS_CONFIG_KEYS: [&str; 3] = ["credential_process", "aws_access_key_id", "sso_start_url"];

pub(super) fn has_aws_credentials(env: &Environment) -> bool {
    let is_set = |name: &str| env.path(name).is_some();
    AWS_VARIABLES.into_iter().any(is_set)
        || (is_set("AWS_ACCESS_KEY_ID") && is_set("AWS_SECRET_ACCESS_KEY"))
        || env.path("HOME").is_some_and(|home| AWS_FILES.iter().any(|file| home.join(file).exists()))
        || aws_config_has_credentials(env)
}

fn aws_config_has_credentials(env: &Environment) -> bool {
    let default_path = env.path("HOME").map(|home| home.join(".aws/config"));
    let Some(path) = env.path("AWS_CONFIG_FILE").or(default_path) else { return false };
    let config = file::read_lossy(&path, file::MAX_BYTES);
    AWS_CONFIG_KEYS.iter().any(|key| config.contains(key))
}

/// Whether requests to Vertex go to a region or a group of regions, where some models cost more than at `global`.
pub(super) fn is_vertex_regional(env: &Environment) -> bool {
    env.get("VERTEXAI_LOCATION").is_some_and(|location| !matches!(location.trim(), "" | "global"))
}

/// Fails unless the variables that Vertex needs are set. The error names the provider `id`.
pub(super) fn check_vertex(id: &str, env: &Environment) -> Result<(), Failure> {
    if env.path("VERTEXAI_PROJECT").is_some() && env.path("VERTEXAI_LOCATION").is_some() {
        return Ok(());
    }
    Err(Failure::new(format!("provider \"{id}\" has no project and location"))
        .hint("set VERTEXAI_PROJECT and VERTEXAI_LOCATION"))
}
