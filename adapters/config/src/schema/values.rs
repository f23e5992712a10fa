//! The small types that several keys share, and those that check their value while it is parsed.

use std::time::Duration;

use crush_domain::permission::Rule;
use crush_domain::recall::Source;
use crush_domain::secret::Secret;
use crush_domain::settings::import::Import;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Limits {
    pub max_depth: Option<usize>,
    pub max_items: Option<usize>,
}

/// An allow rule.
pub(crate) struct ConfiguredRule(pub Rule);

impl<'de> Deserialize<'de> for ConfiguredRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let is_command = text.trim().contains(' ') && !text.contains(['(', ')']);
        match Rule::parse(&text) {
            Ok(rule) => Ok(Self(rule)),
            Err(failure) if is_command => {
                let command = text.trim().trim_end_matches([' ', '*']);
                Err(Error::custom(format!("{} (did you mean bash({command} *)?)", failure.message)))
            }
            Err(failure) => Err(Error::custom(failure.message)),
        }
    }
}

/// A deny rule, an ask rule or a hook's condition. It is checked more strictly than an allow rule.
pub(crate) struct ConfiguredRestriction(pub Rule);

impl<'de> Deserialize<'de> for ConfiguredRestriction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Rule::parse_restriction(&text).map(Self).map_err(|failure| Error::custom(failure.message))
    }
}

/// A duration, written as text such as `10s`, or as a number of nanoseconds, which is what Go Crush reads.
#[derive(Clone, Copy)]
pub(crate) struct Timeout(pub Duration);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let duration = match Value::deserialize(deserializer)? {
            Value::Number(nanoseconds) => nanoseconds.as_u64().map(Duration::from_nanos),
            Value::String(text) => parse_duration(&text),
            _ => None,
        };
        duration.map(Self).ok_or_else(|| Error::custom("expected nanoseconds, or a duration such as 10s"))
    }
}

fn parse_duration(text: &str) -> Option<Duration> {
    let signed: jiff::SignedDuration = text.parse().ok()?;
    signed.try_into().ok()
}

/// An agent whose transcripts recall searches.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RecallSource(pub Source);

impl TryFrom<String> for RecallSource {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let found = Source::ALL.into_iter().find(|source| source.name().eq_ignore_ascii_case(name.trim()));
        found.map(Self).ok_or("expected claude-code or codex")
    }
}

/// An agent whose set-up is imported.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ConfiguredImport(pub Import);

impl TryFrom<String> for ConfiguredImport {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Import::parse(&name).map(Self).ok_or("expected claude-code or codex")
    }
}

/// An HTTP or HTTPS URL, or `None` if the text is blank. It is a secret, because a URL may hold a token.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct WebAddress(pub Option<Secret>);

impl TryFrom<String> for WebAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Ok(Self(None)),
            url if is_web_address(url) => Ok(Self(Some(Secret::new(url)))),
            _ => Err("expected a URL that starts with http:// or https://"),
        }
    }
}

pub(super) fn is_web_address(text: &str) -> bool {
    let is_web = |scheme: &str| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    text.split_once("://").is_some_and(|(scheme, rest)| is_web(scheme) && !rest.is_empty())
}

/// A timeout that is given in seconds. It is `None` for zero and less, which leave the default.
pub(super) fn seconds(count: i32) -> Option<Duration> {
    if count > 0 { Some(Duration::from_secs(count.unsigned_abs().into())) } else { None }
}
