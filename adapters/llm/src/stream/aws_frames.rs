//! Amazon's binary event stream, from bytes that may be split anywhere.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::json::str_of;
use crush_ports::model::ErrorKind;
use serde_json::Value;

use crate::error::ProviderError;
use crate::reply;

pub(crate) const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";
/// The frame's length, its headers' length, and their checksum.
const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;

pub(crate) struct FrameParser {
    max_bytes: usize,
    pending: Vec<u8>,
}

impl FrameParser {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { max_bytes, pending: Vec::new() }
    }

    /// Hands `take` the JSON of each event that `chunk` completes.
    pub(crate) fn feed(
        &mut self,
        chunk: &[u8],
        mut take: impl FnMut(&str) -> Result<(), ProviderError>,
    ) -> Result<(), ProviderError> {
        self.pending.extend_from_slice(chunk);
        let mut rest = &self.pending[..];
        while let Some(prelude) = rest.get(..PRELUDE_BYTES) {
            let lengths = checked(prelude)?;
            let (length, header_bytes) = (number(&lengths[..4]), number(&lengths[4..]));
            if length > self.max_bytes {
                return Err(ProviderError::too_large("an event of the reply", self.max_bytes));
            }
            let Some((frame, after)) = rest.split_at_checked(length) else { break };
            let content =
                checked(frame)?.get(PRELUDE_BYTES..).and_then(|content| content.split_at_checked(header_bytes));
            let (headers, payload) = content.ok_or_else(garbled)?;
            take(&event(headers, &String::from_utf8_lossy(payload))?)?;
            rest = after;
        }
        let used = self.pending.len() - rest.len();
        self.pending.drain(..used);
        Ok(())
    }
}

fn garbled() -> ProviderError {
    ProviderError::known(ErrorKind::Interrupted, "part of the reply was damaged on its way")
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// `bytes` without the checksum at their end.
fn checked(bytes: &[u8]) -> Result<&[u8], ProviderError> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>().ok_or_else(garbled)?;
    if crc32fast::hash(content) == u32::from_be_bytes(*checksum) { Ok(content) } else { Err(garbled()) }
}

/// The model's event inside a frame, which is empty if the frame is of another kind.
fn event(headers: &[u8], payload: &str) -> Result<String, ProviderError> {
    if let Some(name) = header(headers, ":exception-type").or_else(|| header(headers, ":error-code")) {
        let status = match name.to_ascii_lowercase().trim_end_matches("exception") {
            "throttling" => 429,
            "validation" => 400,
            _ => 500,
        };
        return Err(ProviderError::reported(header(headers, ":error-message").unwrap_or(payload)).with_status(status));
    }
    if header(headers, ":event-type") != Some("chunk") {
        return Ok(String::new());
    }
    let bytes = BASE64_STANDARD.decode(str_of(&reply::parse::<Value>(payload)?["bytes"])).map_err(|_| garbled())?;
    String::from_utf8(bytes).map_err(|_| garbled())
}

fn header<'a>(mut headers: &'a [u8], wanted: &str) -> Option<&'a str> {
    loop {
        let (&name_bytes, rest) = headers.split_first()?;
        let (name, rest) = rest.split_at_checked(name_bytes.into())?;
        let (kind, rest) = rest.split_first()?;
        let (value, rest) = match kind {
            // Bytes and text state their length.
            6 | 7 => rest.get(2..)?.split_at_checked(number(rest.get(..2)?))?,
            kind => rest.split_at_checked(*[0, 0, 1, 2, 4, 8, 0, 0, 8, 16].get(usize::from(*kind))?)?,
        };
        if name == wanted.as_bytes() {
            return str::from_utf8(value).ok();
        }
        headers = rest;
    }
}
