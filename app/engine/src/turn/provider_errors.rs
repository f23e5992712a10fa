//! Turns a provider's error into a message that says what happened and what the user can do.

use crush_domain::failure::Failure;
use crush_domain::model::provider::{Api, ProviderType, SignInMethod};
use crush_domain::model::retry::{ErrorKind, LONGEST_WAIT};
use crush_ports::model::ModelError;

use crate::models::ResolvedModel;

const TRY_LATER: &str = "try again later, or switch model";

pub(crate) fn explain(error: &ModelError, model: &ResolvedModel) -> Failure {
    let (problem, mut hint) = problem_and_hint(error.kind, model);
    // OpenAI's newer models refuse tools over Chat Completions, and its error names the API to use.
    if error.message.contains("v1/responses") && model.endpoint.api(&model.model.id) == Api::Chat {
        hint = "use the Responses API: give the provider `type: openai`, or the model `api: responses`".into();
    }
    if let Some(wait) = error.retry_after
        && wait > LONGEST_WAIT
    {
        hint = format!("it asks to wait {} min; or switch model", wait.as_secs().div_ceil(60));
    }
    let status = error.status.map(|status| format!(" ({status})")).unwrap_or_default();
    Failure::new(format!("provider \"{}\" {problem}{status}: {}", model.name.provider, error.message)).hint(hint)
}

fn problem_and_hint(kind: ErrorKind, model: &ResolvedModel) -> (&'static str, String) {
    let provider = &model.name.provider;
    match kind {
        ErrorKind::Unreachable => ("cannot be reached", format!("check the network and providers.{provider}.base_url")),
        ErrorKind::Interrupted => ("broke off its reply", TRY_LATER.into()),
        ErrorKind::Stalled => ("went silent", "a slow model needs a higher options.idle_timeout".into()),
        ErrorKind::RateLimited => ("is limiting requests", TRY_LATER.into()),
        ErrorKind::Server => ("failed", TRY_LATER.into()),
        ErrorKind::QuotaSpent => ("reports a spent quota", "check your plan and billing, or switch model".into()),
        ErrorKind::Unauthorized => problem_with_credentials(model),
        ErrorKind::NotFound => (
            "has no such model or route",
            format!("check the id \"{}\" and providers.{provider}.base_url", model.name.model),
        ),
        ErrorKind::ContextOverflow => {
            ("says that the request does not fit the model's window", "start a new session, or switch model".into())
        }
        ErrorKind::ImageRejected
        | ErrorKind::ReasoningRejected
        | ErrorKind::ToolsRejected
        | ErrorKind::OneToolRejected
        | ErrorKind::ExtensionRejected
        | ErrorKind::RoleOrderRejected
        | ErrorKind::Rejected => ("refused the request", "check the model's settings, or switch model".into()),
    }
}

fn problem_with_credentials(model: &ResolvedModel) -> (&'static str, String) {
    let endpoint = &model.endpoint;
    if model.sign_in == Some(SignInMethod::Device) {
        return ("rejected the sign-in", "run `crush login --force`".into());
    }
    if endpoint.api_key.is_some() {
        return ("rejected the API key", format!("check {}", endpoint.key_origin));
    }
    if !endpoint.kind.is_cloud() {
        return ("needs an API key", format!("set {}", endpoint.key_origin));
    }
    let hint = match endpoint.kind {
        ProviderType::Bedrock => "check AWS_PROFILE and its access to the model, or run `aws sso login`",
        _ => "run `gcloud auth application-default login`, or check GOOGLE_APPLICATION_CREDENTIALS",
    };
    ("has no credentials that work", hint.into())
}
