//! Signs requests to Bedrock and Vertex AI, with credentials that are found where the clouds' own tools keep them.

mod signer_context;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_domain::secret::Secret;
use crush_net::Http;
use crush_ports::model::ErrorKind;
use parking_lot::Mutex;
use reqsign_aws_v4::PercentEncodingMode;
use reqsign_core::{Context, Signer};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap};

use crate::error::ProviderError;
use crate::target::aws_region;

/// Keeps a signer for each provider, because a signer keeps its credentials until they expire.
#[derive(Default)]
pub(crate) struct CloudSigners {
    by_provider: Mutex<HashMap<String, CachedSigner>>,
}

struct CachedSigner {
    /// The settings that the signer was made from. It is replaced when they change.
    endpoint: Endpoint,
    signer: CloudSigner,
}

impl CloudSigners {
    /// Signs a request to a cloud, unless it already has an API key. Returns the secrets that were added to `headers`.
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
        let signer = self.signer(http, endpoint, url)?;
        let signed = signer.sign(url, body).await.map_err(|error| with_credential_source(error, endpoint))?;
        let sensitive = signed.values().filter(|value| value.is_sensitive());
        let secrets = sensitive.filter_map(|value| value.to_str().ok()).map(Secret::new).collect();
        headers.extend(signed);
        Ok(secrets)
    }

    fn signer(&self, http: &Http, endpoint: &Endpoint, url: &Url) -> Result<CloudSigner, ProviderError> {
        let mut by_provider = self.by_provider.lock();
        if let Some(cached) = by_provider.get(&endpoint.provider)
            && cached.endpoint == *endpoint
        {
            return Ok(cached.signer.clone());
        }
        let signer = CloudSigner::new(endpoint, url, signer_context::new(&endpoint.env, http.clone()))?;
        let cached = CachedSigner { endpoint: endpoint.clone(), signer: signer.clone() };
        by_provider.insert(endpoint.provider.clone(), cached);
        Ok(signer)
    }

    /// Drops the provider's signer, so that the next request looks for credentials again.
    pub(crate) fn forget(&self, provider: &str) {
        self.by_provider.lock().remove(provider);
    }
}

/// The search for credentials does not say why it failed, so this names the variable that told it where to look.
fn with_credential_source(mut error: ProviderError, endpoint: &Endpoint) -> ProviderError {
    let variables: &[&str] = match endpoint.kind {
        ProviderType::Bedrock => &["AWS_PROFILE", "AWS_DEFAULT_PROFILE"],
        _ => &["GOOGLE_APPLICATION_CREDENTIALS"],
    };
    for name in variables {
        if let Some(value) = endpoint.env.get(name) {
            error.message = format!("{} ({name} is {value})", error.message);
            break;
        }
    }
    error
}

/// Finds one cloud's credentials and signs requests with them. Its clones share the credentials.
#[derive(Clone)]
enum CloudSigner {
    Aws(Signer<reqsign_aws_v4::Credential>),
    Google(Signer<reqsign_google::Credential>),
}

impl CloudSigner {
    fn new(endpoint: &Endpoint, url: &Url, context: Context) -> Result<Self, ProviderError> {
        if endpoint.kind == ProviderType::GoogleVertex {
            let signer = reqsign_google::RequestSigner::new("aiplatform");
            return Ok(Self::Google(Signer::new(context, reqsign_google::DefaultCredentialProvider::new(), signer)));
        }
        let region = match region_in_host(url) {
            Some(region) => region.to_owned(),
            None => aws_region::resolve(endpoint)?,
        };
        let signer = reqsign_aws_v4::RequestSigner::new("bedrock", &region)
            .with_percent_encoding_mode(PercentEncodingMode::Double);
        Ok(Self::Aws(Signer::new(context, reqsign_aws_v4::DefaultCredentialProvider::new(), signer)))
    }

    /// Returns the headers to add. None of the request's own headers is signed, so that a proxy may change them.
    async fn sign(&self, url: &Url, body: &[u8]) -> Result<HeaderMap, ProviderError> {
        let mut request = http::Request::post(url.as_str());
        if let Self::Aws(_) = self {
            request = request.header("x-amz-content-sha256", sha256_hex(body));
        }
        let request = request.body(()).map_err(|error| ProviderError::rejected(error.to_string()))?;
        let (mut parts, ()) = request.into_parts();
        let signed = match self {
            Self::Aws(signer) => signer.sign(&mut parts, None).await,
            Self::Google(signer) => signer.sign(&mut parts, None).await,
        };
        if let Err(error) = signed {
            let message = format!("no usable {} credentials: {error}", self.cloud_name());
            return Err(ProviderError::new(ErrorKind::Unauthorized, message));
        }
        // HTTP/2 carries the host apart from the headers.
        parts.headers.remove(http::header::HOST);
        Ok(parts.headers)
    }

    fn cloud_name(&self) -> &'static str {
        match self {
            Self::Aws(_) => "AWS",
            Self::Google(_) => "Google Cloud",
        }
    }
}

/// Returns the region that a regional or a private Bedrock host names. Such a host takes no signature for another.
fn region_in_host(url: &Url) -> Option<&str> {
    let labels = url.host_str()?.split('.');
    let after_service = labels.skip_while(|label| !label.starts_with("bedrock-runtime")).nth(1)?;
    after_service.ends_with(|last: char| last.is_ascii_digit()).then_some(after_service)
}

fn sha256_hex(bytes: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
