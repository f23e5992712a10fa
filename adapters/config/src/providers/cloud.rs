//! Whether a cloud is set up on this machine. Its credentials are read only when it is used.

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;

const AWS_VARIABLES: [&str; 6] = [
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];
const AWS_FILES: [&str; 3] = [".aws/credentials", ".aws/login", ".aws/sso/cache"];

/// A region alone is no credential.
pub(super) fn has_aws_credentials(env: &Environment) -> bool {
    let is_set = |name: &str| env.path(name).is_some();
    AWS_VARIABLES.into_iter().any(is_set)
        || (is_set("AWS_ACCESS_KEY_ID") && is_set("AWS_SECRET_ACCESS_KEY"))
        || env.path("HOME").is_some_and(|home| AWS_FILES.iter().any(|file| home.join(file).exists()))
        || names_a_source(env)
}

fn names_a_source(env: &Environment) -> bool {
    let file = env.path("AWS_CONFIG_FILE").or_else(|| Some(env.path("HOME")?.join(".aws/config")));
    let config = file.map(|file| crate::file::read_lossy(&file, crate::file::MAX_BYTES)).unwrap_or_default();
    ["credential_process", "aws_access_key_id", "sso_start_url"].iter().any(|key| config.contains(key))
}

pub(super) fn check_vertex(id: &str, env: &Environment) -> Result<(), Failure> {
    if ["VERTEXAI_PROJECT", "VERTEXAI_LOCATION"].iter().all(|name| env.path(name).is_some()) {
        return Ok(());
    }
    Err(Failure::new(format!("provider \"{id}\" has no project and location"))
        .hint("set VERTEXAI_PROJECT and VERTEXAI_LOCATION"))
}
