//! Bedrock and Vertex AI: their addresses, and credentials that are found where their own tools keep them.

mod signer_context;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_domain::secret::Secret;
use crush_net::Http;
use crush_ports::model::ErrorKind;
use reqsign_aws_v4::PercentEncodingMode;
use reqsign_core::{Context, Signer};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap};

use crate::error::ProviderError;
use crate::target;

/// Each provider's signer, which keeps its credentials until they expire.
#[derive(Default)]
pub(crate) struct CloudSigners(Mutex<HashMap<String, (Endpoint, CloudSigner)>>);

#[derive(Clone)]
enum CloudSigner {
    Aws(Signer<reqsign_aws_v4::Credential>),
    Google(Signer<reqsign_google::Credential>),
}

impl CloudSigners {
    /// Signs a request that has no key. Returns the secrets that it added.
    pub(crate) async fn authorize(
        &self,
        http: &Http,
        endpoint: &Endpoint,
        url: &Url,
        headers: &mut HeaderMap,
        body: &[u8],
    ) -> Result<Vec<Secret>, ProviderError> {
        if !endpoint.kind.is_cloud() || headers.contains_key(AUTHORIZATION) {
            return Ok(Vec::new());
        }
        let signing = self.signing(http, endpoint, url)?;
        let signed = signing.sign(url, body).await.map_err(|error| {
            let names: &[_] = if endpoint.kind == ProviderType::Bedrock {
                &["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]
            } else {
                &["GOOGLE_APPLICATION_CREDENTIALS"]
            };
            // The chain keeps its reasons to itself, so at least say where it was told to look.
            let named = names.iter().find_map(|name| Some(format!("none come of {name}={}", endpoint.env.get(name)?)));
            named.iter().fold(error, |error, named| error.with_cause(named))
        })?;
        let secrets = signed.values().filter(|value| value.is_sensitive()).filter_map(|value| value.to_str().ok());
        let secrets = secrets.map(Secret::new).collect();
        headers.extend(signed);
        Ok(secrets)
    }

    fn signing(&self, http: &Http, endpoint: &Endpoint, url: &Url) -> Result<CloudSigner, ProviderError> {
        let mut signers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, signing)) = signers.get(&endpoint.provider)
            && known == endpoint
        {
            return Ok(signing.clone());
        }
        let signing = CloudSigner::new(endpoint, url, signer_context::of(&endpoint.env, http.clone()))?;
        signers.insert(endpoint.provider.clone(), (endpoint.clone(), signing.clone()));
        Ok(signing)
    }

    /// The next request looks for credentials again.
    pub(crate) fn forget(&self, provider: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(provider);
    }
}

impl CloudSigner {
    fn new(endpoint: &Endpoint, url: &Url, context: Context) -> Result<Self, ProviderError> {
        if endpoint.kind == ProviderType::GoogleVertex {
            let signer = reqsign_google::RequestSigner::new("aiplatform");
            return Ok(Self::Google(Signer::new(context, reqsign_google::DefaultCredentialProvider::new(), signer)));
        }
        // A regional or a private endpoint names its region, and takes no signature for another.
        let mut labels = url.host_str().unwrap_or_default().split('.');
        let named = labels.find(|label| label.starts_with("bedrock-runtime")).and(labels.next());
        let region = match named {
            Some(label) if label.ends_with(|c: char| c.is_ascii_digit()) => label.to_owned(),
            _ => target::aws_region::of(endpoint)?,
        };
        let signer = reqsign_aws_v4::RequestSigner::new("bedrock", &region)
            .with_percent_encoding_mode(PercentEncodingMode::Double);
        Ok(Self::Aws(Signer::new(context, reqsign_aws_v4::DefaultCredentialProvider::new(), signer)))
    }

    /// The headers to add. None of the request's own is signed, so that a proxy may change them.
    async fn sign(&self, url: &Url, body: &[u8]) -> Result<HeaderMap, ProviderError> {
        let mut request = http::Request::post(url.as_str());
        if let Self::Aws(_) = self {
            let digest = ring::digest::digest(&ring::digest::SHA256, body);
            let hex: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            request = request.header("x-amz-content-sha256", hex);
        }
        let request = request.body(()).map_err(|error| ProviderError::known(ErrorKind::Rejected, error.to_string()))?;
        let (mut parts, ()) = request.into_parts();
        let (cloud, signed) = match self {
            Self::Aws(signer) => ("AWS", signer.sign(&mut parts, None).await),
            Self::Google(signer) => ("Google Cloud", signer.sign(&mut parts, None).await),
        };
        signed.map_err(|error| {
            ProviderError::known(ErrorKind::Unauthorized, format!("no usable {cloud} credentials: {error}"))
        })?;
        // HTTP/2 carries the host apart from the headers.
        parts.headers.remove(http::header::HOST);
        Ok(parts.headers)
    }
}

/// Where requests go when no `base_url` is set.
pub(crate) fn base_url(endpoint: &Endpoint) -> Result<String, ProviderError> {
    Ok(match endpoint.kind {
        ProviderType::Bedrock => format!("https://bedrock-runtime.{}.amazonaws.com", target::aws_region::of(endpoint)?),
        ProviderType::GoogleVertex => match vertex_setting(endpoint, "VERTEXAI_LOCATION")? {
            "global" => "https://aiplatform.googleapis.com".into(),
            area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com"),
            location => format!("https://{location}-aiplatform.googleapis.com"),
        },
        _ => String::new(),
    })
}

pub(crate) fn vertex_location_path(endpoint: &Endpoint) -> Result<String, ProviderError> {
    let (project, location) =
        (vertex_setting(endpoint, "VERTEXAI_PROJECT")?, vertex_setting(endpoint, "VERTEXAI_LOCATION")?);
    Ok(format!("projects/{}/locations/{location}", target::segment(project)))
}

fn vertex_setting<'a>(endpoint: &'a Endpoint, name: &str) -> Result<&'a str, ProviderError> {
    let is_sound = |value: &&str| is_label(value) || (name == "VERTEXAI_PROJECT" && !value.is_empty());
    let value = endpoint.env.get(name).map(str::trim).filter(is_sound);
    value.ok_or_else(|| {
        ProviderError::known(ErrorKind::Rejected, format!("{name} is not set to a name that Google Cloud uses"))
    })
}

/// Whether it can be part of a host's name, and no more than that.
pub(crate) fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
