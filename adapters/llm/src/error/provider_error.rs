//! Reads an error from the wire: a status, headers, and a body in one of many shapes.

use std::time::{Duration, SystemTime};

use crush_domain::json::{items, str_of};
use crush_ports::model::ErrorKind;
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{StatusCode, Url};
use serde_json::Value;

use crate::network;

const TRUNCATED: &str = "the reply broke off before its end";
/// The keys under which providers put an error's message, most common first.
const MESSAGE_KEYS: [&str; 5] = ["message", "Message", "error", "detail", "msg"];

/// A failed request. Its message may hold secrets, so it leaves this crate only through `ErrorContext::explain`.
#[derive(Debug, Default)]
pub(crate) struct ProviderError {
    /// The kind of error, if it is certain. Otherwise it is guessed from the other fields.
    pub(super) kind: Option<ErrorKind>,
    pub message: String,
    /// The provider's own names for the error, such as `rate_limit_error`.
    pub(super) labels: String,
    /// The path of the field that OpenAI blames, such as `tools[3].parameters`.
    pub(super) parameter: String,
    /// The response's HTTP status, if that was an error.
    pub status: Option<u16>,
    /// The status that an error inside a stream says it would have had outside one.
    pub(super) stream_status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// What the `x-should-retry` header says.
    pub(super) should_retry: Option<bool>,
}

impl ProviderError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind: Some(kind), message: message.into(), ..Self::default() }
    }

    /// Makes an error that sending the same request again would not cure.
    pub(crate) fn rejected(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Rejected, message)
    }

    /// Makes the error for a reply that ended before it was complete.
    pub(crate) fn truncated() -> Self {
        Self::new(ErrorKind::Interrupted, TRUNCATED)
    }

    pub(crate) fn too_large(what: &str, limit_bytes: usize) -> Self {
        Self::rejected(format!("{what} is larger than the limit of {} MiB", limit_bytes >> 20))
    }

    /// Adds why a reply was truncated. Any other error already gives its cause, and is returned unchanged.
    pub(crate) fn with_cause(mut self, cause: &str) -> Self {
        if self.message == TRUNCATED {
            self.message = format!("{TRUNCATED}: {cause}");
        }
        self
    }

    /// Gives an error inside a stream the status that it would have had outside one.
    pub(crate) fn with_stream_status(self, status: u16) -> Self {
        Self { stream_status: Some(status), ..self }
    }

    /// Makes the error for a successful response that holds something other than a model's reply.
    pub(crate) fn not_a_reply(body: &str) -> Self {
        let mut error = Self::from_body(body);
        error.message = format!("the server sent no model reply, so check the provider's base_url: {}", error.message);
        error.stream_status = error.stream_status.or(Some(200));
        error
    }

    /// Makes the error for a request that got no response at all.
    pub(crate) fn from_send_error(error: reqwest::Error, host: &str) -> Self {
        let is_connect = error.is_connect();
        let cause = network::describe_error(error);
        if is_connect {
            Self::new(ErrorKind::Unreachable, format!("cannot connect to {host}: {cause}"))
        } else {
            Self::new(ErrorKind::Interrupted, format!("no answer from {host}: {cause}"))
        }
    }

    /// Reads an error in the provider's words, which may be JSON of one of many shapes, a web page or plain text.
    pub(crate) fn from_body(body: &str) -> Self {
        let body = body.trim_start_matches('\u{feff}').trim();
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // The error may be wrapped in a list, in an object under the key `error`, or in both.
        let root = json.get(0).unwrap_or(&json);
        let error = if root["error"].is_object() { &root["error"] } else { root };

        let labels = [&error["type"], &error["code"], &error["status"], &error["details"]["error_code"]];
        let mut parsed = Self {
            message: message(error, body),
            labels: labels.map(str_of).join(" "),
            parameter: str_of(&error["param"]).to_owned(),
            stream_status: claimed_status(error),
            ..Self::default()
        };
        if is_google_daily_quota(error) {
            parsed.kind = Some(ErrorKind::QuotaSpent);
        } else {
            parsed.retry_after = google_retry_delay(error);
        }
        parsed
    }

    /// Reads a response whose status is not a success.
    pub(crate) fn from_response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let mut error = match header(headers, LOCATION.as_str()) {
            Some(location) if status.is_redirection() => Self::redirect(location),
            _ => Self::from_body(&String::from_utf8_lossy(body)),
        };
        if error.message.is_empty() {
            error.message = status.to_string();
        }
        error.labels.push(' ');
        error.labels.push_str(header(headers, "x-amzn-errortype").unwrap_or_default());
        error.status = Some(status.as_u16());
        error.retry_after = retry_after(headers).or(error.retry_after);
        error.should_retry = header(headers, "x-should-retry").and_then(|text| text.parse().ok());
        error
    }

    /// A redirect is not followed, because the key would go with it.
    fn redirect(location: &str) -> Self {
        let place = match Url::parse(location) {
            Ok(url) => format!("{}://{}", url.scheme(), network::host(&url)),
            Err(_) => "another address".into(),
        };
        Self::rejected(format!("the server redirects to {place}; if you trust that, correct the provider's base_url"))
    }
}

/// Returns the error's message or, if it has none, a summary of the whole `body`.
fn message(error: &Value, body: &str) -> String {
    let message = match MESSAGE_KEYS.iter().find_map(|key| error[key].as_str()) {
        Some(message) if !message.is_empty() => message.to_owned(),
        _ => summarize_body(body),
    };
    // A gateway's own message says only that the provider behind it failed, so that provider's is added.
    match error["metadata"]["raw"].as_str() {
        Some(upstream) => format!("{message}: {upstream}"),
        None => message,
    }
}

/// Reduces a web page to its title, and returns any other text as it is.
fn summarize_body(body: &str) -> String {
    if !body.starts_with('<') {
        return body.to_owned();
    }
    match page_title(body) {
        Some(title) => format!("a web page titled \"{}\"", title.trim()),
        None => "a web page".into(),
    }
}

fn page_title(page: &str) -> Option<&str> {
    let lowercase = page.to_ascii_lowercase();
    let start = lowercase.find("<title>")? + "<title>".len();
    let end = lowercase.find("</title>")?;
    page.get(start..end)
}

/// Returns the HTTP error status that the body names, as a number or as text.
fn claimed_status(error: &Value) -> Option<u16> {
    for key in ["status_code", "status", "code"] {
        let number = match &error[key] {
            Value::String(text) => text.parse().ok(),
            other => other.as_u64(),
        };
        if let Some(status @ 400..600) = number {
            return u16::try_from(status).ok();
        }
    }
    None
}

/// Whether Google names a quota that lasts the day. The short delay that it suggests is then of no use.
fn is_google_daily_quota(error: &Value) -> bool {
    let mut violations = items(&error["details"]).flat_map(|detail| items(&detail["violations"]));
    violations.any(|violation| str_of(&violation["quotaId"]).contains("PerDay"))
}

/// Google says how long to wait in the error's details, in a form such as `20s`.
fn google_retry_delay(error: &Value) -> Option<Duration> {
    let mut delays = items(&error["details"]).filter_map(|detail| detail["retryDelay"].as_str());
    let seconds = delays.find_map(|delay| delay.strip_suffix('s')?.parse().ok())?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// Returns how long the headers ask us to wait. They may give milliseconds, seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(milliseconds) = header(headers, "retry-after-ms")
        && let Some(delay) = parse_duration(milliseconds, 1e-3)
    {
        return Some(delay);
    }
    let text = header(headers, "retry-after")?;
    if let Some(delay) = parse_duration(text, 1.0) {
        return Some(delay);
    }
    let date = httpdate::parse_http_date(text).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

fn parse_duration(text: &str, seconds_per_unit: f64) -> Option<Duration> {
    let units: f64 = text.parse().ok()?;
    Duration::try_from_secs_f64(units * seconds_per_unit).ok()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}
