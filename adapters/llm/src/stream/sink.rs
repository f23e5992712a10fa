//! Passes the events of a response to the API's decoder, and deals with what servers send that is not a proper event.

use crush_domain::text;
use crush_net::sse::Event;
use serde::de::IgnoredAny;

use crate::error::ProviderError;
use crate::exchange::Decoder;
use crate::reply::Reply;

const MAX_KEEP_ALIVE_BYTES: usize = 16;
/// How a line of server-sent events can start.
const SSE_FIELDS: [&str; 5] = [":", "data:", "event:", "id:", "retry:"];

/// Takes a response's events, in any of their forms, and decodes them into one reply.
pub(super) struct EventSink {
    decoder: Box<dyn Decoder>,
    pub(super) reply: Reply,
}

impl EventSink {
    pub(super) fn new(decoder: Box<dyn Decoder>) -> Self {
        Self { decoder, reply: Reply::default() }
    }

    /// Returns the token for the reply's next segment, if it has one. The reply is then open for that segment.
    pub(super) fn take_continuation(&mut self) -> Option<String> {
        let token = self.decoder.take_continuation()?;
        self.reply.finish_reason = None;
        self.reply.is_complete = false;
        Some(token)
    }

    /// Decodes one server-sent event.
    pub(super) fn decode_event(&mut self, event: &Event<'_>) -> Result<(), ProviderError> {
        let data = event.data.trim();
        if event.name == "error" {
            return Err(ProviderError::from_body(data));
        }
        // Some servers leave out the blank line between events, so that several arrive as one.
        let holds_several = data.contains('\n') && serde_json::from_str::<IgnoredAny>(data).is_err();
        if !holds_several {
            return self.decode_line(data);
        }
        for line in data.lines() {
            self.decode_line(line.trim())?;
        }
        Ok(())
    }

    /// A word such as `ping` only keeps the connection open. Any other text that is not JSON is an error, because it
    /// stands where part of the reply should be.
    fn decode_line(&mut self, data: &str) -> Result<(), ProviderError> {
        let is_keep_alive = data.len() <= MAX_KEEP_ALIVE_BYTES && !data.contains(['"', '}', ' ']);
        if !is_keep_alive && !data.starts_with('{') && !self.reply.is_complete {
            let cause = format!("it holds the stray text {:?}", text::one_line(data, 200));
            return Err(ProviderError::truncated().with_cause(&cause));
        }
        self.decode_data(data)
    }

    /// Decodes the data of one event, which is a JSON object or `[DONE]`. Anything else is ignored.
    pub(super) fn decode_data(&mut self, data: &str) -> Result<(), ProviderError> {
        if data == "[DONE]" && (self.reply.finish_reason.is_some() || self.decoder.ends_with_done()) {
            self.reply.is_complete = true;
        }
        if !self.reply.is_complete && data.starts_with('{') {
            self.decoder.decode(data, &mut self.reply)?;
        }
        self.reply.check_size(0)
    }

    /// Decodes a body that held no event: a reply that was not streamed, an error, or a stream that broke off early.
    pub(super) fn decode_whole_body(&mut self, body: &str) -> Result<(), ProviderError> {
        let body = body.trim_start_matches('\u{feff}').trim();
        let first_line = body.lines().next().unwrap_or_default();
        let began_as_stream =
            SSE_FIELDS.iter().any(|field| first_line.starts_with(field) || field.starts_with(first_line));
        if began_as_stream {
            // An older llama-server reports a failure in a field of its own, named `error`.
            return Err(match body.lines().find_map(|line| line.strip_prefix("error:")) {
                Some(error) => ProviderError::from_body(error),
                None => ProviderError::truncated(),
            });
        }
        if let Some(error) = first_line.strip_prefix("error:") {
            return Err(ProviderError::from_body(error));
        }
        self.decode_data(body)?;
        if !self.reply.is_complete && self.reply.finish_reason.is_none() {
            return Err(ProviderError::not_a_reply(body));
        }
        Ok(())
    }
}
