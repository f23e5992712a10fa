//! Finds the AWS region where the AWS tools find it: in the variables, and then in the profile.

use std::io;
use std::path::Path;

use crush_domain::environment::Environment;
use crush_domain::model::provider::Endpoint;
use ini::Ini;

use super::url_text::is_host_label;
use crate::error::ProviderError;

/// The files that hold profiles: the variable that moves each, and its default path in the home folder.
const PROFILE_FILES: [(&str, &str); 2] =
    [("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"), ("AWS_CONFIG_FILE", ".aws/config")];

/// Returns the endpoint's region. One that cannot be read is an error, because the default may be on another continent.
pub(crate) fn resolve(endpoint: &Endpoint) -> Result<String, ProviderError> {
    // Whoever chose the European provider is never sent out of Europe.
    let (required_prefix, default) = match endpoint.provider.as_str() {
        "bedrock-europe" => ("eu-", "eu-west-1"),
        _ => ("", "us-east-1"),
    };
    for name in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        let region = endpoint.env.get(name).unwrap_or_default().trim();
        if !region.is_empty() && region.starts_with(required_prefix) {
            return validate(region, name);
        }
    }
    match profile_region(&endpoint.env)? {
        Some(region) if region.starts_with(required_prefix) => validate(&region, "the region of the AWS profile"),
        _ => Ok(default.into()),
    }
}

/// The region becomes part of a host name, so it must not be able to name another host.
fn validate(region: &str, origin: &str) -> Result<String, ProviderError> {
    if !is_host_label(region) {
        return Err(ProviderError::rejected(format!("{origin} is not the name of a region, such as eu-central-1")));
    }
    Ok(region.into())
}

fn profile_region(env: &Environment) -> Result<Option<String>, ProviderError> {
    let mut names = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"].into_iter().filter_map(|name| env.get(name));
    let profile = names.find(|name| !name.is_empty()).unwrap_or("default");
    for (variable, default_path) in PROFILE_FILES {
        let in_home = || env.path("HOME").map(|home| home.join(default_path));
        if let Some(file) = env.path(variable).or_else(in_home)
            && let Some(region) = region_in_file(&file, profile)?
        {
            return Ok(Some(region));
        }
    }
    Ok(None)
}

fn region_in_file(file: &Path, profile: &str) -> Result<Option<String>, ProviderError> {
    let sections = match Ini::load_from_file_noescape(file) {
        Ok(sections) => sections,
        Err(ini::Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(file, error)),
    };
    for (heading, settings) in &sections {
        let heading = heading.unwrap_or_default();
        if heading.strip_prefix("profile ").unwrap_or(heading).trim() != profile {
            continue;
        }
        // Only the first word counts, because a comment may follow the value.
        if let Some((_, value)) = settings.iter().find(|(key, _)| key.eq_ignore_ascii_case("region"))
            && let Some(region) = value.split_whitespace().next()
        {
            return Ok(Some(region.to_owned()));
        }
    }
    Ok(None)
}

fn unreadable(file: &Path, error: ini::Error) -> ProviderError {
    let cause = match error {
        ini::Error::Io(error) => error.to_string(),
        // The parser's own message is not shown, because it may quote a key.
        ini::Error::Parse(error) => format!("line {} is malformed", error.line),
    };
    ProviderError::rejected(format!("cannot read the AWS region from {}: {cause}; set AWS_REGION", file.display()))
}
