//! Reading a body as Go does: keys in any case, and null or nothing for a value that is not given.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::ApiError;
use crate::routing::ApiResult;

/// Their keys are the user's own.
const VERBATIM: [&str; 5] = ["args", "notes", "params", "provider_options", "value"];

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> ApiResult<T> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let value =
        if matches!(body, b"" | b"null") { Ok(Map::new().into()) } else { serde_json::from_slice::<Value>(body) };
    let value = value.map_err(|error| ApiError::invalid(format!("the body is not JSON: {error}")))?;
    if !value.is_object() {
        return Err(ApiError::invalid("the body must be a JSON object"));
    }
    serde_path_to_error::deserialize(normalised(value)).map_err(|error| {
        let cause = error.inner().to_string();
        // The rest quotes the value, which may be a key.
        match cause.rsplit_once(", expected ") {
            Some((_, expected)) => ApiError::invalid(format!("{}: expected {expected}", error.path())),
            None => ApiError::invalid(format!("{}: {cause}", error.path()).trim_start_matches(".: ")),
        }
    })
}

fn normalised(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(normalised).collect(),
        Value::Object(object) => {
            let entries = object
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key.to_lowercase(), value));
            entries
                .map(|(key, value)| if VERBATIM.contains(&&*key) { (key, value) } else { (key, normalised(value)) })
                .collect()
        }
        scalar => scalar,
    }
}
