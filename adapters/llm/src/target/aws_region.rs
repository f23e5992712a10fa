//! The AWS region, found where the AWS tools find it: in the variables, and then in the profile.

use std::io;
use std::path::Path;

use crush_domain::environment::Environment;
use crush_domain::model::provider::Endpoint;
use crush_ports::model::ErrorKind;
use ini::Ini;

use crate::cloud::is_label;
use crate::error::ProviderError;

/// A region that cannot be read is an error, because the default may be on another continent.
pub(crate) fn of(endpoint: &Endpoint) -> Result<String, ProviderError> {
    // Whoever chose the European provider is never sent out of Europe.
    let (area, default) = if endpoint.provider == "bedrock-europe" { ("eu-", "eu-west-1") } else { ("", "us-east-1") };
    for name in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        let region = endpoint.env.get(name).unwrap_or_default().trim();
        if !region.is_empty() && region.starts_with(area) {
            return checked(region, name);
        }
    }
    match of_profile(&endpoint.env)? {
        Some(region) if region.starts_with(area) => checked(&region, "the region of the AWS profile"),
        _ => Ok(default.into()),
    }
}

fn checked(region: &str, origin: &str) -> Result<String, ProviderError> {
    if is_label(region) {
        return Ok(region.into());
    }
    Err(ProviderError::known(
        ErrorKind::Rejected,
        format!("{origin} is not the name of a region, such as eu-central-1"),
    ))
}

fn of_profile(env: &Environment) -> Result<Option<String>, ProviderError> {
    let mut names = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"].into_iter().filter_map(|name| env.get(name));
    let profile = names.find(|name| !name.is_empty()).unwrap_or("default");
    for (variable, default) in [("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"), ("AWS_CONFIG_FILE", ".aws/config")]
    {
        let Some(file) = env.path(variable).or_else(|| Some(env.path("HOME")?.join(default))) else { continue };
        if let Some(region) = in_file(&file, profile)? {
            return Ok(Some(region));
        }
    }
    Ok(None)
}

fn in_file(file: &Path, profile: &str) -> Result<Option<String>, ProviderError> {
    let sections = match Ini::load_from_file_noescape(file) {
        Ok(sections) => sections,
        Err(ini::Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => {
            // The parser's own message may quote a key.
            let cause = match error {
                ini::Error::Io(error) => error.to_string(),
                ini::Error::Parse(error) => format!("line {} is malformed", error.line),
            };
            let message = format!("cannot read the AWS region from {}: {cause}; set AWS_REGION", file.display());
            return Err(ProviderError::known(ErrorKind::Rejected, message));
        }
    };
    for (heading, settings) in &sections {
        let heading = heading.unwrap_or_default();
        if heading.strip_prefix("profile ").unwrap_or(heading).trim() != profile {
            continue;
        }
        let value = settings.iter().find(|(key, _)| key.eq_ignore_ascii_case("region"));
        // A comment may follow the value.
        if let Some(region) = value.and_then(|(_, value)| value.split_whitespace().next()) {
            return Ok(Some(region.to_owned()));
        }
    }
    Ok(None)
}
