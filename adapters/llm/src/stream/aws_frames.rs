//! Parses Amazon's binary event stream, which Bedrock sends in place of server-sent events.
//!
//! A frame is a prelude, headers, a payload and a checksum. The bytes may arrive split anywhere.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::json::str_of;
use crush_ports::model::ErrorKind;
use serde_json::Value;

use crate::error::ProviderError;
use crate::reply;

pub(super) const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";
/// The prelude holds the frame's length, its headers' length, and a checksum of those two.
const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;

/// Cuts a stream of bytes into frames.
pub(super) struct FrameParser {
    max_frame_bytes: usize,
    /// The start of a frame whose end has not arrived yet.
    pending: Vec<u8>,
}

impl FrameParser {
    pub(super) fn new(max_frame_bytes: usize) -> Self {
        Self { max_frame_bytes, pending: Vec::new() }
    }

    /// Calls `on_event` with the JSON of each event that `chunk` completes.
    pub(super) fn feed(
        &mut self,
        chunk: &[u8],
        mut on_event: impl FnMut(&str) -> Result<(), ProviderError>,
    ) -> Result<(), ProviderError> {
        self.pending.extend_from_slice(chunk);
        let mut rest = &self.pending[..];
        while let Some(prelude) = rest.get(..PRELUDE_BYTES) {
            let lengths = verify_checksum(prelude)?;
            let frame_bytes = big_endian(&lengths[..4]);
            let header_bytes = big_endian(&lengths[4..]);
            if frame_bytes > self.max_frame_bytes {
                return Err(ProviderError::too_large("an event of the reply", self.max_frame_bytes));
            }
            let Some((frame, after_frame)) = rest.split_at_checked(frame_bytes) else { break };
            let content = verify_checksum(frame)?.get(PRELUDE_BYTES..).ok_or_else(damaged)?;
            let (headers, payload) = content.split_at_checked(header_bytes).ok_or_else(damaged)?;
            on_event(&model_event(headers, &String::from_utf8_lossy(payload))?)?;
            rest = after_frame;
        }
        let consumed = self.pending.len() - rest.len();
        self.pending.drain(..consumed);
        Ok(())
    }
}

fn damaged() -> ProviderError {
    ProviderError::new(ErrorKind::Interrupted, "part of the reply was damaged on its way")
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// Checks the checksum at the end of `bytes`, and returns what comes before it.
fn verify_checksum(bytes: &[u8]) -> Result<&[u8], ProviderError> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>().ok_or_else(damaged)?;
    if crc32fast::hash(content) != u32::from_be_bytes(*checksum) {
        return Err(damaged());
    }
    Ok(content)
}

/// Returns the JSON of the model's event inside a frame, or an empty string for a frame of another kind.
fn model_event(headers: &[u8], payload: &str) -> Result<String, ProviderError> {
    if let Some(exception) = find_header(headers, ":exception-type").or_else(|| find_header(headers, ":error-code")) {
        let status = match exception.to_ascii_lowercase().trim_end_matches("exception") {
            "throttling" => 429,
            "validation" => 400,
            _ => 500,
        };
        let message = find_header(headers, ":error-message").unwrap_or(payload);
        return Err(ProviderError::from_body(message).with_stream_status(status));
    }
    if find_header(headers, ":event-type") != Some("chunk") {
        return Ok(String::new());
    }
    let chunk: Value = reply::parse_event(payload)?;
    let bytes = BASE64_STANDARD.decode(str_of(&chunk["bytes"])).map_err(|_| damaged())?;
    String::from_utf8(bytes).map_err(|_| damaged())
}

/// Returns the text of the header `wanted`. Each header is a name's length, the name, a type and a value.
fn find_header<'a>(mut headers: &'a [u8], wanted: &str) -> Option<&'a str> {
    loop {
        let (&name_bytes, rest) = headers.split_first()?;
        let (name, rest) = rest.split_at_checked(name_bytes.into())?;
        let (&value_type, rest) = rest.split_first()?;
        let (value, rest) = split_value(value_type, rest)?;
        if name == wanted.as_bytes() {
            return str::from_utf8(value).ok();
        }
        headers = rest;
    }
}

/// Splits a header's value from the bytes that follow it. The value's type decides its length.
fn split_value(value_type: u8, bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = match value_type {
        0 | 1 => 0, // true and false
        2 => 1,     // byte
        3 => 2,     // short
        4 => 4,     // integer
        5 | 8 => 8, // long and timestamp
        9 => 16,    // UUID
        6 | 7 => {
            // A byte array or a string starts with its length.
            let (length, rest) = bytes.split_at_checked(2)?;
            return rest.split_at_checked(big_endian(length));
        }
        _ => return None,
    };
    bytes.split_at_checked(length)
}
