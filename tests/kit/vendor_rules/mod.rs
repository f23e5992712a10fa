//! Makes the scripted model refuse what its real vendor would refuse, as the vendors' SDKs and docs describe it.
//!
//! The rules are written from those documents and share no code with the product.

mod anthropic;
mod gemini;
mod openai;
mod prompt;

use serde_json::Value;

use self::anthropic::SignedReplies;
pub(crate) use self::prompt::prompt_parts;
use super::model_server::Request;
use super::reply::Reply;

/// The outcome of a check. The error is the message of the vendor's refusal.
type Verdict = Result<(), String>;

/// What a vendor remembers of a session, and what it has refused.
#[derive(Default)]
pub(super) struct VendorRules {
    signed: SignedReplies,
    pub refusals: Vec<String>,
}

impl VendorRules {
    /// Returns the error reply for a request that breaks a rule.
    pub(super) fn refuse(&mut self, request: &Request) -> Option<Reply> {
        let path = request.path.split('?').next().unwrap_or_default();
        let verdict = if path.ends_with("/chat/completions") {
            openai::check_chat(&request.body)
        } else if path.ends_with("/responses") {
            openai::check_responses(&request.body)
        } else if path.ends_with(":streamGenerateContent") {
            gemini::check(&request.body)
        } else {
            anthropic::check(request, &self.signed)
        };
        let message = verdict.err()?;
        let status = if message.contains(openai::ROLES_MUST_ALTERNATE) { 500 } else { 400 };
        Some(Reply::error(status, self.refusals.push_mut(message)))
    }

    /// Signs a reply's thinking, which binds it to the request that it answers.
    pub(super) fn sign(&mut self, request: &Request, number: usize, reply: Reply) -> Reply {
        self.signed.sign(request, number, reply)
    }
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(message()) }
}

/// The items of a JSON list. Anything else has none.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Checks the limits that Anthropic and OpenAI both put on a tool. `place` is how the error names it.
fn check_tool(place: &str, name: &Value, schema: &Value) -> Verdict {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let has_valid_name = (1..=64).contains(&text(name).len()) && text(name).chars().all(is_allowed);
    require(has_valid_name, || format!("{place}.name: does not match the pattern"))?;
    let has_combinator = ["oneOf", "anyOf", "allOf"].iter().any(|keyword| schema.get(keyword).is_some());
    require(!has_combinator, || {
        format!("{place}: input_schema does not support oneOf, allOf, or anyOf at the top level")
    })?;
    require(schema["type"] == "object", || format!("{place}: the schema's type must be object"))
}
