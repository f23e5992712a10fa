//! Decodes a JSON body as Go does, since the API's clients rely on that. Keys may be in any case, `null` counts as a
//! value that was not given, and an empty body counts as an empty object.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{ApiError, ApiResult};

/// The values of these fields are left untouched, because the keys inside them are the user's own.
const VERBATIM_FIELDS: [&str; 5] = ["args", "notes", "params", "provider_options", "value"];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn decode<T: DeserializeOwned>(body: &[u8]) -> ApiResult<T> {
    let value = match body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body).trim_ascii() {
        b"" | b"null" => Value::Object(Map::new()),
        json => serde_json::from_slice(json)
            .map_err(|error| ApiError::bad_request(format!("the body is not JSON: {error}")))?,
    };
    if !value.is_object() {
        return Err(ApiError::bad_request("the body must be a JSON object"));
    }
    serde_path_to_error::deserialize(normalize(value)).map_err(|error| field_error(&error))
}

/// Names the field that is wrong, without quoting its value, which may be an API key.
fn field_error(error: &serde_path_to_error::Error<serde_json::Error>) -> ApiError {
    let path = error.path();
    let cause = error.inner().to_string();
    match cause.rsplit_once(", expected ") {
        Some((_, expected)) => ApiError::bad_request(format!("{path}: expected {expected}")),
        // The path of the body itself is written as a dot.
        None => ApiError::bad_request(format!("{path}: {cause}").trim_start_matches(".: ")),
    }
}

/// Puts keys in lower case and removes the fields that are null, at every depth.
fn normalize(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(normalize).collect(),
        Value::Object(fields) => {
            let mut normalized = Map::new();
            for (key, value) in fields {
                if value.is_null() {
                    continue;
                }
                let key = key.to_lowercase();
                let value = if VERBATIM_FIELDS.contains(&key.as_str()) { value } else { normalize(value) };
                normalized.insert(key, value);
            }
            Value::Object(normalized)
        }
        scalar => scalar,
    }
}
