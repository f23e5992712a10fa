//! A provider's error in the user's terms.

use crush_domain::failure::Failure;
use crush_domain::model::provider::{ProviderType, SignInWay};
use crush_domain::model::retry::{ErrorKind, LONGEST_WAIT};
use crush_ports::model::ModelError;

use crate::models::Bound;

pub(super) fn explain(error: &ModelError, bound: &Bound) -> Failure {
    let provider = &bound.name.provider;
    let later = "try again later, or switch model".to_owned();
    let (what, hint) = match error.kind {
        ErrorKind::Unreachable => ("cannot be reached", format!("check the network and providers.{provider}.base_url")),
        ErrorKind::Interrupted => ("broke off its reply", later),
        ErrorKind::Stalled => ("went silent", "a slow model needs a higher options.idle_timeout".to_owned()),
        ErrorKind::RateLimited => ("is limiting requests", later),
        ErrorKind::Server => ("failed", later),
        ErrorKind::QuotaSpent => ("reports a spent quota", "check your plan and billing, or switch model".to_owned()),
        ErrorKind::Unauthorized if bound.sign_in == Some(SignInWay::Device) => {
            ("rejected the sign-in", "run `crush login --force`".to_owned())
        }
        ErrorKind::Unauthorized if bound.endpoint.api_key.is_none() && bound.endpoint.kind.is_cloud() => {
            let remedy = match bound.endpoint.kind {
                ProviderType::Bedrock => "check AWS_PROFILE and its access to the model, or run `aws sso login`",
                _ => "run `gcloud auth application-default login`, or check GOOGLE_APPLICATION_CREDENTIALS",
            };
            ("has no credentials that work", remedy.to_owned())
        }
        ErrorKind::Unauthorized if bound.endpoint.api_key.is_none() => {
            ("needs an API key", format!("set {}", bound.endpoint.key_origin))
        }
        ErrorKind::Unauthorized => ("rejected the API key", format!("check {}", bound.endpoint.key_origin)),
        ErrorKind::NotFound => (
            "has no such model or route",
            format!("check the id \"{}\" and providers.{provider}.base_url", bound.name.model),
        ),
        ErrorKind::ContextOverflow => {
            ("says that the request does not fit the model's window", "start a new session, or switch model".to_owned())
        }
        ErrorKind::ImageRejected | ErrorKind::ReasoningRejected | ErrorKind::ToolsRejected | ErrorKind::Rejected => {
            ("refused the request", "check the model's settings, or switch model".to_owned())
        }
    };
    let status = error.status.map(|status| format!(" ({status})")).unwrap_or_default();
    let long_wait = error.retry_after.filter(|wait| *wait > LONGEST_WAIT);
    Failure::new(format!("provider \"{provider}\" {what}{status}: {}", error.message)).hint(
        long_wait.map_or(hint, |wait| format!("it asks to wait {} min; or switch model", wait.as_secs().div_ceil(60))),
    )
}
