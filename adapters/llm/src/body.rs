//! What the request bodies of every API share.

use std::borrow::Cow;

use crush_domain::context::history::Entry;
use crush_domain::session::message::Media;
use crush_ports::model::{ErrorKind, ModelRequest};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::ProviderError;

const TYPICAL_MESSAGE_BYTES: usize = 512;

/// A body's small top-level settings. The conversation is never among them: it is written straight
/// from the history.
#[derive(Default)]
pub(crate) struct Fields(Map<String, Value>);

impl Fields {
    /// `None` and null take the field away.
    pub(crate) fn set(&mut self, name: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => self.0.shift_remove(name),
            value => self.0.insert(name.to_owned(), value),
        };
    }

    /// Lays the user's `extra_body` over the fields, then writes them with the rest of the body, each part under its name.
    pub(crate) fn encode(
        mut self,
        request: &ModelRequest<'_>,
        (system_name, system): (&str, Option<impl Serialize>),
        tools: &[impl Serialize],
        (messages_name, messages): (&str, &[impl Serialize]),
    ) -> Result<Vec<u8>, ProviderError> {
        let from_options = option(request, "extra_body").as_object().into_iter().flatten();
        for (name, value) in request.endpoint.extra_body.iter().chain(from_options) {
            match (self.0.get_mut(name), value) {
                // Gemini nests here what other APIs have at the top.
                (Some(Value::Object(ours)), Value::Object(more)) if name == "generationConfig" => {
                    ours.extend(more.clone())
                }
                _ => self.set(name, value.clone()),
            }
        }
        let mut bytes = Vec::with_capacity(16 * 1024 + TYPICAL_MESSAGE_BYTES * messages.len());
        let mut write = || {
            let mut serializer = serde_json::Serializer::new(&mut bytes);
            let mut body = serializer.serialize_map(None)?;
            let is_free = |name| !self.0.contains_key(name);
            self.0.iter().try_for_each(|(name, value)| body.serialize_entry(name, value))?;
            if !tools.is_empty() && is_free("tools") {
                body.serialize_entry("tools", tools)?;
            }
            if system.is_some() && is_free(system_name) {
                body.serialize_entry(system_name, &system)?;
            }
            if is_free(messages_name) {
                body.serialize_entry(messages_name, messages)?;
            }
            body.end()
        };
        write()
            .map_err(|error| ProviderError::known(ErrorKind::Rejected, format!("cannot write the request: {error}")))?;
        Ok(bytes)
    }
}

impl From<Fields> for Value {
    fn from(fields: Fields) -> Self {
        fields.0.into()
    }
}

/// Introduces an image that an API takes only outside a tool's result.
pub(crate) const IMAGE_INTRO: &str = "An image from the tool results above:";

pub(crate) fn data_url<S: Serializer>(media: &Media, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("data:{};base64,{}", media.mime_type, media.base64))
}

/// Writes text that is JSON already.
pub(crate) fn verbatim<S: Serializer>(json: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::from_str::<&RawValue>(json).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

/// One of the user's `provider_options`, or null.
pub(crate) fn option<'a>(request: &ModelRequest<'a>, name: &str) -> &'a Value {
    request.tuning.sampling.provider_options.get(name).unwrap_or(&Value::Null)
}

/// Options are layered across providers, so one that does not apply is no error.
pub(crate) fn note_unused_options(request: &ModelRequest<'_>, is_used: impl Fn(&str) -> bool) {
    for name in request.tuning.sampling.provider_options.keys().filter(|name| *name != "extra_body" && !is_used(name)) {
        tracing::warn!(provider = request.endpoint.provider, name, "no such provider option; try extra_body");
    }
}

/// Chat templates differ in how many system messages they take, so there is only one.
pub(crate) fn system_text<'a>(request: &ModelRequest<'a>) -> Option<Cow<'a, str>> {
    let text = match (request.endpoint.system_prompt_prefix.as_str(), request.system) {
        (only, "") | ("", only) => Cow::Borrowed(only),
        (prefix, system) => format!("{prefix}\n\n{system}").into(),
    };
    Some(text).filter(|text| !text.trim().is_empty())
}

/// Asks the provider to cache the prompt up to here.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum CacheControl {
    Ephemeral,
}

impl CacheControl {
    pub(crate) fn of(request: &ModelRequest<'_>) -> Option<Self> {
        (request.endpoint.cache_markers && !request.one_off).then_some(Self::Ephemeral)
    }
}

/// Whether the entry at `at` ends this request or ended the one before. The first marker writes
/// the cache; the second finds the last write however many blocks have been added since.
pub(crate) fn cache_points(history: &[Entry<'_>]) -> impl Fn(usize) -> bool + use<> {
    let (length, last_reply) = (history.len(), history.iter().rposition(|entry| matches!(entry, Entry::Assistant(_))));
    move |at| at + 1 == length || Some(at + 1) == last_reply
}
