//! Writes request bodies: the parts and the rules that every API shares.

use std::borrow::Cow;

use crush_domain::context::history::Entry;
use crush_domain::model::cache::Lifetime;
use crush_domain::session::message::Media;
use crush_ports::model::ModelRequest;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::ProviderError;

/// These two sizes estimate a body's length, so that its buffer seldom has to grow.
const TYPICAL_BASE_BYTES: usize = 16 * 1024;
const TYPICAL_MESSAGE_BYTES: usize = 512;

/// Introduces an image that an API takes only outside a tool's result.
pub(crate) const IMAGE_INTRO: &str = "An image from the tool results above:";

/// A body's small top-level settings, in the order in which they were first set.
#[derive(Default)]
pub(crate) struct Fields(Map<String, Value>);

/// A body's large parts. They borrow from the request and are written straight from it, never copied into a `Value`.
pub(crate) struct Prompt<'a, T, M, S = ()> {
    tools: &'a [T],
    /// The key and the value of the system prompt, for an API that does not put it among the messages.
    system: Option<(&'static str, S)>,
    messages_key: &'static str,
    messages: &'a [M],
}

impl<'a, T, M> Prompt<'a, T, M> {
    pub(crate) fn new(tools: &'a [T], messages_key: &'static str, messages: &'a [M]) -> Self {
        Self { tools, system: None, messages_key, messages }
    }

    pub(crate) fn with_system<S>(self, key: &'static str, system: Option<S>) -> Prompt<'a, T, M, S> {
        let Self { tools, messages_key, messages, .. } = self;
        Prompt { tools, system: system.map(|system| (key, system)), messages_key, messages }
    }
}

impl Fields {
    /// Sets a field. `None` and null remove it.
    pub(crate) fn set(&mut self, name: &str, value: impl Into<Value>) {
        let value = value.into();
        if value.is_null() {
            self.remove(name);
        } else {
            self.0.insert(name.to_owned(), value);
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.shift_remove(name);
    }

    /// Returns the whole body: these fields, overridden by the user's `extra_body`, and then the prompt.
    pub(crate) fn encode<T: Serialize, M: Serialize, S: Serialize>(
        mut self,
        request: &ModelRequest<'_>,
        prompt: Prompt<'_, T, M, S>,
    ) -> Result<Vec<u8>, ProviderError> {
        self.apply_extra_body(&request.endpoint.extra_body);
        if let Some(extra_body) = provider_option(request, "extra_body").as_object() {
            self.apply_extra_body(extra_body);
        }
        self.write(&prompt).map_err(|error| ProviderError::rejected(format!("cannot write the request: {error}")))
    }

    fn apply_extra_body(&mut self, extra_body: &Map<String, Value>) {
        for (name, value) in extra_body {
            match (self.0.get_mut(name), value) {
                // Gemini nests here the settings that other APIs have at the top, so this one object is merged.
                (Some(Value::Object(ours)), Value::Object(theirs)) if name == "generationConfig" => {
                    ours.extend(theirs.clone());
                }
                _ => self.set(name, value.clone()),
            }
        }
    }

    /// A part of the prompt is left out if the user's `extra_body` has set a field with its key.
    fn write<T: Serialize, M: Serialize, S: Serialize>(
        &self,
        prompt: &Prompt<'_, T, M, S>,
    ) -> serde_json::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(TYPICAL_BASE_BYTES + TYPICAL_MESSAGE_BYTES * prompt.messages.len());
        let mut serializer = serde_json::Serializer::new(&mut bytes);
        let mut body = serializer.serialize_map(None)?;
        for (name, value) in &self.0 {
            body.serialize_entry(name, value)?;
        }
        if !prompt.tools.is_empty() && !self.0.contains_key("tools") {
            body.serialize_entry("tools", prompt.tools)?;
        }
        if let Some((key, system)) = &prompt.system
            && !self.0.contains_key(*key)
        {
            body.serialize_entry(key, system)?;
        }
        if !self.0.contains_key(prompt.messages_key) {
            body.serialize_entry(prompt.messages_key, prompt.messages)?;
        }
        body.end()?;
        Ok(bytes)
    }
}

impl From<Fields> for Value {
    fn from(fields: Fields) -> Self {
        fields.0.into()
    }
}

/// Serializes an image as a `data:` URL, without copying it first.
pub(crate) fn data_url<S: Serializer>(media: &Media, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("data:{};base64,{}", media.mime_type, media.base64))
}

/// Serializes text that is JSON already, as it stands.
pub(crate) fn raw_json<S: Serializer>(json: &str, serializer: S) -> Result<S::Ok, S::Error> {
    let raw: &RawValue = serde_json::from_str(json).map_err(serde::ser::Error::custom)?;
    raw.serialize(serializer)
}

/// Returns one of the user's `provider_options`, or null if it is not set.
pub(crate) fn provider_option<'a>(request: &ModelRequest<'a>, name: &str) -> &'a Value {
    request.params.sampling.provider_options.get(name).unwrap_or(&Value::Null)
}

/// Logs the `provider_options` that this API does not use. They are not errors, because options are layered across
/// providers.
pub(crate) fn warn_of_unused_options(request: &ModelRequest<'_>, is_used: impl Fn(&str) -> bool) {
    for name in request.params.sampling.provider_options.keys() {
        if name != "extra_body" && !is_used(name) {
            tracing::warn!(provider = request.endpoint.provider, name, "no such provider option; try extra_body");
        }
    }
}

/// Joins the endpoint's prefix and the system prompt, since not every chat template takes two system messages.
pub(crate) fn system_text<'a>(request: &ModelRequest<'a>) -> Option<Cow<'a, str>> {
    let text = match (request.endpoint.system_prompt_prefix.as_str(), request.system) {
        (only, "") | ("", only) => Cow::Borrowed(only),
        (prefix, system) => format!("{prefix}\n\n{system}").into(),
    };
    if text.trim().is_empty() { None } else { Some(text) }
}

/// Whether the entry at `index` is the last before the model speaks again.
///
/// Every API wants the results of one step side by side. So prompts and images are held back until such an entry.
pub(crate) fn ends_user_turn(history: &[Entry<'_>], index: usize) -> bool {
    matches!(history.get(index + 1), None | Some(Entry::Assistant(_) | Entry::System(_)))
}

/// A marker that asks the provider to cache the prompt up to where it stands.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
pub(crate) struct CacheControl {
    /// Without this, the lifetime is five minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    ttl: Option<&'static str>,
}

impl CacheControl {
    /// Returns the marker, if the endpoint takes one and a later request could read the cache.
    pub(crate) fn for_request(request: &ModelRequest<'_>) -> Option<Self> {
        let ttl = (request.cache_lifetime == Lifetime::Long).then_some("1h");
        (request.endpoint.cache_markers && !request.one_off).then_some(Self { ttl })
    }
}

/// The two entries of a history that get a cache marker.
///
/// The marker on the last entry writes the cache. The one on the entry that ended the previous request finds that
/// request's cache, however many blocks have been added since. A system message at the end of a request gets none.
pub(crate) struct CachePoints {
    length: usize,
    /// The previous request held all that comes before the last reply.
    previous_length: Option<usize>,
}

impl CachePoints {
    pub(crate) fn new(history: &[Entry<'_>]) -> Self {
        let without_system_message = |length: usize| match history[..length].last() {
            Some(Entry::System(_)) => length - 1,
            _ => length,
        };
        let previous_length = history.iter().rposition(|entry| matches!(entry, Entry::Assistant(_)));
        Self {
            length: without_system_message(history.len()),
            previous_length: previous_length.map(without_system_message),
        }
    }

    pub(crate) fn contains(&self, index: usize) -> bool {
        index + 1 == self.length || Some(index + 1) == self.previous_length
    }
}
