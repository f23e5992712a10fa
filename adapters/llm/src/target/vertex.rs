//! Vertex AI's addresses, which are made from the project and the location that the variables name.

use crush_domain::model::provider::Endpoint;

use super::url_text::{encode_segment, is_host_label};
use crate::error::ProviderError;

/// Returns where requests go when no `base_url` is set.
pub(super) fn base_url(endpoint: &Endpoint) -> Result<String, ProviderError> {
    Ok(match location(endpoint)? {
        "global" => "https://aiplatform.googleapis.com".into(),
        area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com"),
        location => format!("https://{location}-aiplatform.googleapis.com"),
    })
}

/// Returns the part of a model's path that names the project and the location.
pub(crate) fn location_path(endpoint: &Endpoint) -> Result<String, ProviderError> {
    let project = variable(endpoint, "VERTEXAI_PROJECT", |project| !project.is_empty())?;
    let location = location(endpoint)?;
    Ok(format!("projects/{}/locations/{location}", encode_segment(project)))
}

fn location(endpoint: &Endpoint) -> Result<&str, ProviderError> {
    variable(endpoint, "VERTEXAI_LOCATION", is_host_label)
}

fn variable<'a>(endpoint: &'a Endpoint, name: &str, is_valid: fn(&str) -> bool) -> Result<&'a str, ProviderError> {
    match endpoint.env.get(name).map(str::trim) {
        Some(value) if is_valid(value) => Ok(value),
        _ => Err(ProviderError::rejected(format!("{name} is not set to a name that Google Cloud uses"))),
    }
}
