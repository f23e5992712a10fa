//! Guesses which kind of error a provider means. Providers use statuses loosely, so their words count too.

use crush_domain::model::retry::LONGEST_WAIT;
use crush_ports::model::ErrorKind;

use super::provider_error::ProviderError;

/// What a request held. A provider cannot be refusing something that was not sent.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct RequestContents {
    pub(super) images: bool,
    pub(super) reasoning: bool,
    pub(super) tools: bool,
    pub(super) extensions: bool,
    /// Whether a message with the system's role stood within the conversation.
    pub(super) system_messages: bool,
}

// Each list below holds the phrases that providers use for one meaning, in lower case and with a space for `_`.

/// The account has no money or allowance left.
const NO_CREDIT: &[&str] = &[
    "insufficient quota",
    "insufficient balance",
    "insufficient credit",
    "credit balance",
    "billing hard limit",
    "billing error",
    "spending limit",
    "spend limit",
    "exceeded current quota",
    "api usage limits",
];
/// A limit lasts too long to wait for.
const LONG_LIMIT: &[&str] = &["quota", "usage limit", "per day", "per-day", "daily", "weekly", "monthly"];
/// A limit will soon pass.
const BRIEF_LIMIT: &[&str] = &["per min", "per-min", "per second", "retry in", "shortly", "concurren"];
/// The request does not fit the model's context window.
const OVERFLOW: &[&str] = &[
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "request too large",
    "maximum prompt length",
    "input length",
    "input token count",
    "reduce the length",
    "model token limit",
    "prompt exceeds",
    "max model len",
    "max seq len",
];
/// The credentials were refused.
const BAD_KEY: &[&str] = &["api key", "api-key", "apikey", "authentication", "unauthorized", "credential"];
/// AWS refused the credentials. It answers all of these with 403, and not with 401.
const BAD_SIGNATURE: &[&str] = &["security token", "expiredtoken", "unrecognizedclient", "invalidsignature"];
/// The model or the server cannot call tools.
const NO_TOOLS: &[&str] = &[
    "not support tools",
    "support tool use",
    "not support function calling",
    "function calling is not",
    "tools is not supported",
    "tools param requires",
    "enable-auto-tool-choice",
];
/// The provider has no such model.
const NO_MODEL: &[&str] = &[
    "not found error",
    "model identifier is invalid",
    "deploymentnotfound",
    "model not found",
    "model not exist",
    "unknown model",
    "invalid model",
    "not a valid model",
];
/// The error is about an image.
const IMAGE: &[&str] = &["image", "multimodal", "multi-modal"];
/// The error is about reasoning that was sent back.
const REASONING: &[&str] =
    &["signature", "thinking", "reasoning content", "reasoning details", "'reasoning'", "encrypted content"];
/// Earlier thinking no longer fits the conversation. The advice that follows these words names an extension.
const STALE_THINKING: &[&str] = &["bound to a different conversation"];
/// The error is about one of the extensions, or about the beta features that turn them on.
const EXTENSION: &[&str] = &[
    "defer loading",
    "tool reference",
    "tool addition",
    "eager input streaming",
    "block binding",
    "anthropic-beta",
    "anthropic beta",
    "beta flag",
    "additional tools",
    "prompt cache options",
];
/// The user and the model must take turns.
const ROLE_ORDER: &[&str] = &["must alternate", "should alternate", "should be alternating", "after role 'tool'"];
/// The request itself is to blame, and not the provider.
const BAD_REQUEST: &[&str] =
    &["invalid request", "permission error", "content filter", "content policy", "invalid prompt"];

/// An error's labels and message, in the form in which the phrases are written.
struct ErrorText(String);

impl ErrorText {
    fn new(error: &ProviderError) -> Self {
        Self(format!("{} {}", error.labels, error.message).to_lowercase().replace('_', " "))
    }

    /// Whether the error is about a message with the system's role. A server may only list the roles that it knows.
    fn blames_system_message(&self) -> bool {
        let is_about_role = self.mentions(&["role"]) && self.mentions(&["system", "'user' or 'assistant'"]);
        is_about_role || self.mentions(&["system message"])
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }
}

/// Returns the error's most likely kind. The provider's `x-should-retry` header overrules a guess that contradicts it.
///
/// `names_tool` says whether the error points to the definition of one tool.
pub(super) fn classify(error: &ProviderError, sent: RequestContents, names_tool: bool) -> ErrorKind {
    match (guess(error, sent, names_tool), error.should_retry) {
        (ErrorKind::Rejected, Some(true)) => ErrorKind::Server,
        (ErrorKind::Server, Some(false)) => ErrorKind::Rejected,
        (ErrorKind::RateLimited, Some(false)) => ErrorKind::QuotaSpent,
        (kind, _) => kind,
    }
}

/// Guesses from the status and the words. The order of the rules matters, since one message may fit several.
fn guess(error: &ProviderError, sent: RequestContents, names_tool: bool) -> ErrorKind {
    let text = ErrorText::new(error);
    let is_in_stream = error.status.is_none();
    // An error in a stream that claims no status is the provider's own, unless its words blame the request.
    let default_status = if text.mentions(BAD_REQUEST) { 400 } else { 500 };
    let status = error.status.or(error.stream_status).unwrap_or(default_status);
    let is_transient = matches!(status, 408 | 409 | 500 | 502..);
    let blames_image = text.mentions(IMAGE) && (!is_transient || text.mentions(&["support", "failed to"]));
    let blames_extension = text.mentions(EXTENSION)
        || error.parameter.starts_with("prompt_cache_options")
        || (sent.system_messages && text.blames_system_message() && !text.mentions(ROLE_ORDER));

    if status == 402 || text.mentions(NO_CREDIT) {
        ErrorKind::QuotaSpent
    } else if status == 401 || (status == 403 && text.mentions(BAD_SIGNATURE)) {
        ErrorKind::Unauthorized
    } else if status == 429 || (is_in_stream && text.mentions(&["rate limit"])) {
        classify_rate_limit(error, &text)
    } else if sent.reasoning && text.mentions(STALE_THINKING) {
        ErrorKind::ReasoningRejected
    } else if sent.extensions && blames_extension && !text.mentions(STALE_THINKING) {
        ErrorKind::ExtensionRejected
    } else if text.mentions(ROLE_ORDER) {
        // A chat template raises this error, so it comes with the status of a server's fault.
        ErrorKind::RoleOrderRejected
    } else if names_tool && matches!(status, 400 | 422) && !text.mentions(&["tool use failed"]) {
        ErrorKind::OneToolRejected
    } else if sent.tools && text.mentions(NO_TOOLS) {
        ErrorKind::ToolsRejected
    } else if text.mentions(OVERFLOW) {
        ErrorKind::ContextOverflow
    } else if sent.images && (status == 413 || blames_image) {
        ErrorKind::ImageRejected
    } else if status == 413 {
        ErrorKind::ContextOverflow
    } else if text.mentions(BAD_KEY) && (!is_transient || is_in_stream) {
        ErrorKind::Unauthorized
    } else if status == 404 || text.mentions(NO_MODEL) {
        ErrorKind::NotFound
    } else if sent.reasoning && !is_transient && text.mentions(REASONING) {
        ErrorKind::ReasoningRejected
    } else if status == 403 && text.mentions(LONG_LIMIT) {
        ErrorKind::QuotaSpent
    } else if text.mentions(&["tool use failed"]) {
        // Groq ends a reply whose call is malformed. Asking again is likely to give a valid one.
        ErrorKind::Interrupted
    } else if is_transient {
        ErrorKind::Server
    } else {
        ErrorKind::Rejected
    }
}

/// Tells a limit that a short wait will lift from one that it will not.
fn classify_rate_limit(error: &ProviderError, text: &ErrorText) -> ErrorKind {
    // One request is larger than a whole minute's allowance, so only a smaller one can pass.
    if text.mentions(&["request too large"]) {
        return ErrorKind::ContextOverflow;
    }
    let lasts_long = match error.retry_after {
        Some(wait) => wait > LONGEST_WAIT,
        None => text.mentions(LONG_LIMIT) && !text.mentions(BRIEF_LIMIT),
    };
    if lasts_long { ErrorKind::QuotaSpent } else { ErrorKind::RateLimited }
}

#[cfg(test)]
mod tests {
    use ErrorKind::*;
    use reqwest::StatusCode;
    use reqwest::header::HeaderMap;

    use super::*;

    /// Classifies an error with this status, label and message. Status 200 stands for an error inside a stream.
    fn kind(status: u16, label: &str, message: &str, sent: RequestContents) -> ErrorKind {
        let body = serde_json::json!({"error": {"type": label, "message": message}}).to_string();
        let error = match status {
            200 => ProviderError::from_body(&body),
            _ => {
                ProviderError::from_response(StatusCode::from_u16(status).unwrap(), &HeaderMap::new(), body.as_bytes())
            }
        };
        classify(&error, sent, false)
    }

    #[test]
    fn providers_words_are_understood() {
        for (expected, status, label, message) in [
            (ContextOverflow, 400, "", "prompt is too long: 202095 tokens > 200000 maximum"),
            (ContextOverflow, 400, "", "input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000"),
            (ContextOverflow, 400, "", "This model's maximum context length is 4097 tokens."),
            (ContextOverflow, 200, "context_length_exceeded", ""),
            (ContextOverflow, 400, "exceed_context_size_error", "request (9000 tokens) is too big"),
            (ContextOverflow, 500, "server_error", "Context size has been exceeded."),
            (ContextOverflow, 400, "", "This model's maximum prompt length is 131072"),
            (ContextOverflow, 400, "", "The input token count (1196265) exceeds the maximum"),
            (ContextOverflow, 400, "", "Your request exceeded model token limit: 262144"),
            (ContextOverflow, 429, "", "Request too large for gpt-4o on tokens per min (TPM): Limit 30000"),
            (ContextOverflow, 413, "", "Payload Too Large"),
            (RateLimited, 429, "rate_limit_error", "This would exceed your limit. Reduce the length of the prompt"),
            (RateLimited, 429, "", "You exceeded your current quota. Please retry in 20s."),
            (RateLimited, 429, "", "Rate limit reached on tokens per minute. Upgrade at /settings/billing"),
            (RateLimited, 200, "rate_limit_error", "Slow down"),
            (QuotaSpent, 429, "insufficient_quota", "Check your plan"),
            (QuotaSpent, 429, "", "Weekly usage limit reached"),
            (QuotaSpent, 429, "", "Rate limit exceeded: free-models-per-day"),
            (QuotaSpent, 400, "invalid_request_error", "Your credit balance is too low"),
            (QuotaSpent, 402, "", "Pay up"),
            (Unauthorized, 401, "", "No"),
            (Unauthorized, 400, "", "Incorrect API key provided"),
            (Unauthorized, 200, "authentication_error", "No"),
            (NotFound, 400, "", "acme/x is not a valid model ID"),
            (NotFound, 404, "", "No route"),
            (ImageRejected, 400, "", "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum"),
            (ImageRejected, 404, "", "No endpoints found that support image input"),
            (ImageRejected, 500, "server_error", "image input is not supported"),
            (ReasoningRejected, 400, "", "messages.1.content.0: Invalid `signature` in `thinking` block"),
            (ReasoningRejected, 400, "", "property 'reasoning_content' is unsupported"),
            (Unauthorized, 403, "", "The security token included in the request is expired"),
            (Unauthorized, 400, "", "API key not valid. Please pass a valid API key."),
            (NotFound, 400, "", "The provided model identifier is invalid."),
            (ToolsRejected, 400, "api_error", "registry.ollama.ai/library/smol:latest does not support tools"),
            (ToolsRejected, 404, "", "No endpoints found that support tool use."),
            (ToolsRejected, 500, "server_error", "tools param requires --jinja flag"),
            (ReasoningRejected, 400, "", "This block is bound to a different conversation. Set `block_binding`."),
            (ExtensionRejected, 400, "", "thinking.adaptive.block_binding: Extra inputs are not permitted"),
            (ExtensionRejected, 400, "", "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"),
            (ExtensionRejected, 400, "", "Input tag 'tool_reference' does not match any of 'text', 'image'"),
            (ExtensionRejected, 400, "", "Unexpected value(s) `x-2026` for the `anthropic-beta` header."),
            (ExtensionRejected, 400, "", "invalid beta flag"),
            (ExtensionRejected, 400, "", "messages: Unexpected role \"system\"."),
            (ExtensionRejected, 400, "", "messages.2.role: Input should be 'user' or 'assistant'"),
            (ExtensionRejected, 400, "", "Invalid value: 'additional_tools'. Supported values are: 'input_image'"),
            (ExtensionRejected, 400, "", "Unknown parameter: 'prompt_cache_options'."),
            (RoleOrderRejected, 500, "", "After the optional system message, conversation roles must alternate"),
            (RoleOrderRejected, 400, "", "Unexpected role 'user' after role 'tool'"),
            (Server, 529, "overloaded_error", "Overloaded"),
            (Server, 503, "", "The authentication service is down"),
            (Server, 408, "", ""),
            (Server, 200, "overloaded_error", "Overloaded"),
            (Rejected, 400, "", "max_tokens: 200000 > 64000, which is the maximum allowed"),
            (Rejected, 403, "", "Country not supported"),
            (Rejected, 200, "invalid_request_error", "No"),
        ] {
            // An oversized request that holds images is blamed on them first.
            let sent = RequestContents {
                images: status != 413,
                reasoning: true,
                tools: true,
                extensions: true,
                system_messages: true,
            };
            assert_eq!(kind(status, label, message, sent), expected, "{status} {label} {message}");
        }
    }

    #[test]
    fn what_was_not_sent_is_not_blamed() {
        for message in ["tool `image` has a bad schema", "unknown field `thinking`", "unknown field `defer_loading`"] {
            assert_eq!(kind(400, "", message, RequestContents::default()), Rejected);
        }
    }
}
