//! What went wrong with a request, from the wire to an error that is safe to show.

mod classify;

use std::time::{Duration, SystemTime};

use crush_domain::context::history::{Content, Entry};
use crush_domain::json::{items, str_of};
use crush_domain::model::provider::Endpoint;
use crush_domain::secret::Secret;
use crush_domain::text;
use crush_ports::model::{ErrorKind, ModelError, ModelRequest};
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{StatusCode, Url};
use serde_json::Value;

const MAX_MESSAGE_CHARS: usize = 600;
const TRUNCATED: &str = "the reply broke off before its end";

/// May hold secrets, so it leaves this crate only through [`ErrorContext::explain`].
#[derive(Debug, Default)]
pub(crate) struct ProviderError {
    /// Set when there is no need to guess from the rest.
    kind: Option<ErrorKind>,
    pub message: String,
    /// The provider's own names for the error.
    labels: String,
    status: Option<u16>,
    /// The status that an error inside a stream says it would have had.
    inner_status: Option<u16>,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
}

impl ProviderError {
    pub(crate) fn known(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind: Some(kind), message: message.into(), ..Self::default() }
    }

    pub(crate) fn truncated() -> Self {
        Self::known(ErrorKind::Interrupted, TRUNCATED)
    }

    /// Gives a cut its cause.
    pub(crate) fn with_cause(self, cause: &str) -> Self {
        if self.message == TRUNCATED { Self { message: format!("{TRUNCATED}: {cause}"), ..self } } else { self }
    }

    /// Gives an error inside a stream the status that it would have had outside one.
    pub(crate) fn with_status(self, status: u16) -> Self {
        Self { inner_status: Some(status), ..self }
    }

    pub(crate) fn too_large(what: &str, limit: usize) -> Self {
        Self::known(ErrorKind::Rejected, format!("{what} is larger than the limit of {} MiB", limit >> 20))
    }

    /// A successful response with something other than a model's reply in it.
    pub(crate) fn not_a_reply(body: &str) -> Self {
        let said = Self::reported(body);
        let message = format!("the server sent no model reply, so check the provider's base_url: {}", said.message);
        Self { message, inner_status: said.inner_status.or(Some(200)), ..said }
    }

    /// An error in the provider's words: JSON of one of many shapes, a web page or plain text.
    pub(crate) fn reported(body: &str) -> Self {
        let body = body.trim_start_matches('\u{feff}').trim();
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let root = json.get(0).unwrap_or(&json);
        let error = root.get("error").filter(|error| error.is_object()).unwrap_or(root);
        let said = ["message", "Message", "error", "detail", "msg"].iter().find_map(|key| error[key].as_str());
        let mut message = said.filter(|said| !said.is_empty()).map_or_else(|| summarize_body(body), str::to_owned);
        // A gateway's own message says only that the provider behind it failed.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let status = |key: &&str| error[key].as_u64().or_else(|| error[key].as_str()?.parse().ok());
        let statuses = ["status_code", "status", "code"].iter().filter_map(status);
        // Google says here how long to wait, and names a quota that lasts the day.
        let details = || items(&error["details"]);
        let is_daily =
            details().flat_map(|it| items(&it["violations"])).any(|it| str_of(&it["quotaId"]).contains("PerDay"));
        let delay = details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok());
        Self {
            kind: is_daily.then_some(ErrorKind::QuotaSpent),
            retry_after: delay.filter(|_| !is_daily).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            message,
            labels: ["type", "code", "status"].map(|key| error[key].as_str().unwrap_or_default()).join(" "),
            inner_status: statuses.filter_map(|code| code.try_into().ok()).find(|code| (400..600).contains(code)),
            ..Self::default()
        }
    }

    pub(crate) fn response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
        let mut error = match header(LOCATION.as_str()).filter(|_| status.is_redirection()) {
            Some(location) => Self::redirect(location),
            None => Self::reported(&String::from_utf8_lossy(body)),
        };
        if error.message.is_empty() {
            error.message = status.to_string();
        }
        let seconds = |text: &str, scale: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok();
        let until =
            |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        let retry_after = header("retry-after-ms")
            .and_then(|text| seconds(text, 1e-3))
            .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text))))
            .or(error.retry_after);
        error.labels.extend([" ", header("x-amzn-errortype").unwrap_or_default()]);
        let should_retry = header("x-should-retry").and_then(|text| text.parse().ok());
        Self { status: Some(status.as_u16()), retry_after, should_retry, ..error }
    }

    fn redirect(location: &str) -> Self {
        let place = match Url::parse(location) {
            Ok(url) => format!("{}://{}", url.scheme(), crate::target::host(&url)),
            Err(_) => "another address".into(),
        };
        let message = format!("the server redirects to {place}; if you trust that, correct the provider's base_url");
        Self::known(ErrorKind::Rejected, message)
    }
}

/// A web page's title, or any other text as it is.
fn summarize_body(body: &str) -> String {
    if !body.starts_with('<') {
        return body.to_owned();
    }
    let lower = body.to_ascii_lowercase();
    let title = lower.find("<title>").and_then(|start| body.get(start + "<title>".len()..lower.find("</title>")?));
    title.map_or_else(|| "a web page".into(), |title| format!("a web page titled \"{}\"", title.trim()))
}

/// What it takes to explain a fault after its request is gone.
#[derive(Clone)]
pub(crate) struct ErrorContext {
    endpoint: Endpoint,
    sent: classify::RequestContents,
}

impl ErrorContext {
    pub(crate) fn of(request: &ModelRequest<'_>) -> Self {
        let mut sent =
            classify::RequestContents { tools: !request.tools.is_empty(), ..classify::RequestContents::default() };
        for entry in request.history {
            match entry {
                Entry::User(content) => sent.images |= content.iter().any(|item| matches!(item, Content::Image(_))),
                Entry::Result(result) => sent.images |= result.image.is_some(),
                Entry::Assistant(reply) => sent.reasoning |= !reply.reasoning.is_empty(),
            }
        }
        Self { endpoint: request.endpoint.clone(), sent }
    }

    /// Secrets that were sent beside the endpoint's own.
    pub(crate) fn hide(&mut self, secrets: Vec<Secret>) {
        self.endpoint.headers.extend(secrets.into_iter().map(|secret| (String::new(), secret)));
    }

    pub(crate) fn explain(&self, error: ProviderError) -> ModelError {
        let kind = error.kind.unwrap_or_else(|| classify::guess(&error, self.sent));
        // Masked before it is shortened, or the cut could leave the start of a key.
        let message = text::one_line(&self.redact(&error.message), MAX_MESSAGE_CHARS);
        tracing::debug!(
            provider = self.endpoint.provider,
            ?kind,
            status = error.status,
            error = message,
            "model error"
        );
        ModelError { kind, message, status: error.status, retry_after: error.retry_after }
    }

    /// Servers echo the key as it was sent, which is trimmed, and the URL, which may hold another.
    fn redact(&self, message: &str) -> String {
        let given = self.endpoint.api_key.iter().chain(self.endpoint.headers.iter().map(|(_, value)| value));
        let mut secrets: Vec<_> = given.map(|secret| Secret::new(secret.expose().trim())).collect();
        let mut message = self.endpoint.redact(message);
        if let Ok(url) = Url::parse(&self.endpoint.base_url) {
            message = url.query().map(|query| message.replace(&format!("?{query}"), "")).unwrap_or(message);
            secrets.extend(url.query_pairs().map(|(_, value)| Secret::new(value)));
            secrets.extend([url.username(), url.password().unwrap_or_default()].map(Secret::new));
        }
        secrets.iter().fold(message, |message, secret| secret.redact(&message))
    }
}
