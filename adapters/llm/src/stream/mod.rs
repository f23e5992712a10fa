//! A response's body as a stream of events, and every way in which it can end.

mod aws_frames;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;

use std::time::Duration;

use crush_domain::text;
use crush_net::sse::{Event, Parser};
use crush_ports::model::{ModelError, ModelEvent, ModelStream};
use futures_util::StreamExt;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde::de::IgnoredAny;

use self::aws_frames::FrameParser;
use crate::error::{ErrorContext, ProviderError};
use crate::reply::{Decoder, Reply};

const MAX_EVENT_BYTES: usize = 16 << 20;
const MAX_WORD_BYTES: usize = 16;
/// How long a complete reply waits for its usage and its last event.
const TRAILING_EVENTS_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) fn read(response: Response, decoder: Box<dyn Decoder>, context: ErrorContext) -> ModelStream {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_binary = content_type.is_some_and(|name| name.starts_with(aws_frames::CONTENT_TYPE));
    let reader = BodyReader {
        frames: is_binary.then(|| FrameParser::new(MAX_EVENT_BYTES)),
        response: Some(response),
        parser: Parser::new(MAX_EVENT_BYTES),
        opening: (!is_binary).then(Vec::new),
        content: EventSink { decoder, reply: Reply::default() },
        context,
        error: None,
    };
    let step = |mut reader: BodyReader| async move { reader.next().await.map(|item| (item, reader)) };
    futures_util::stream::unfold(reader, step).fuse().boxed()
}

struct BodyReader {
    /// `None` once the reply is over.
    response: Option<Response>,
    parser: Parser,
    /// Takes the parser's place for Bedrock.
    frames: Option<FrameParser>,
    /// The body so far, until it proves to be an event stream. The content type is often wrong.
    opening: Option<Vec<u8>>,
    content: EventSink,
    context: ErrorContext,
    /// Follows the events that came before it.
    error: Option<ProviderError>,
}

struct EventSink {
    decoder: Box<dyn Decoder>,
    reply: Reply,
}

impl BodyReader {
    async fn next(&mut self) -> Option<Result<ModelEvent, ModelError>> {
        if let Some(event) = self.content.reply.next_event() {
            return Some(Ok(event));
        }
        if let Some(mut response) = self.response.take() {
            match self.receive(&mut response).await {
                Ok(()) if self.content.reply.has_ended => {
                    self.content.reply.finish();
                    crush_net::release(response);
                }
                Ok(()) => {
                    self.content.reply.report_usage();
                    self.response = Some(response);
                }
                Err(error) => {
                    self.content.reply.report_usage();
                    self.error = Some(error);
                }
            }
        }
        match self.content.reply.next_event() {
            Some(event) => Some(Ok(event)),
            None if self.response.is_some() => Some(Ok(ModelEvent::Alive)),
            None => self.error.take().map(|error| Err(self.context.explain(error))),
        }
    }

    async fn receive(&mut self, response: &mut Response) -> Result<(), ProviderError> {
        let chunk = match self.content.reply.reason {
            Some(_) => tokio::time::timeout(TRAILING_EVENTS_TIMEOUT, response.chunk()).await.unwrap_or(Ok(None)),
            None => response.chunk().await,
        };
        match chunk {
            Ok(Some(chunk)) => self.feed(&chunk),
            Ok(None) => self.end(),
            Err(cause) => self.end().map_err(|error| error.with_cause(&crush_net::root_cause(&cause.without_url()))),
        }
    }

    fn feed(&mut self, chunk: &[u8]) -> Result<(), ProviderError> {
        if let Some(frames) = &mut self.frames {
            return frames.feed(chunk, |json| self.content.data(json));
        }
        let too_large = || ProviderError::too_large("an event of the reply", MAX_EVENT_BYTES);
        let mut rest = chunk;
        while !self.content.reply.has_ended
            && let Some(event) = self.parser.next(&mut rest).map_err(|_| too_large())?
        {
            self.opening = None;
            self.content.event(&event)?;
        }
        match &mut self.opening {
            Some(opening) if opening.len() + chunk.len() > MAX_EVENT_BYTES => return Err(too_large()),
            Some(opening) => opening.extend_from_slice(chunk),
            None => {}
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), ProviderError> {
        let last = match (self.parser.finish(), self.opening.take()) {
            (Some(event), _) => self.content.event(&event),
            (None, Some(body)) => self.content.whole(&String::from_utf8_lossy(&body)),
            (None, None) => Ok(()),
        };
        let reply = &mut self.content.reply;
        reply.has_ended |= reply.reason.is_some();
        if reply.has_ended { Ok(()) } else { last.and(Err(ProviderError::truncated())) }
    }
}

impl EventSink {
    fn event(&mut self, event: &Event<'_>) -> Result<(), ProviderError> {
        let data = event.data.trim();
        if event.name == "error" {
            return Err(ProviderError::reported(data));
        }
        // Some servers leave out the blank line between events.
        if data.contains('\n') && serde_json::from_str::<IgnoredAny>(data).is_err() {
            return data.lines().try_for_each(|line| self.line(line.trim()));
        }
        self.line(data)
    }

    /// A word such as `ping` keeps the connection open. Any other text stands where part of the reply should.
    fn line(&mut self, data: &str) -> Result<(), ProviderError> {
        let is_word = data.len() <= MAX_WORD_BYTES && !data.contains(['"', '}', ' ']);
        if !is_word && !data.starts_with('{') && !self.reply.has_ended {
            return Err(ProviderError::truncated()
                .with_cause(&format!("it holds the stray text {:?}", text::one_line(data, 200))));
        }
        self.data(data)
    }

    fn data(&mut self, data: &str) -> Result<(), ProviderError> {
        self.reply.has_ended |= data == "[DONE]" && (self.reply.reason.is_some() || self.decoder.ends_with_done());
        if !self.reply.has_ended && data.starts_with('{') {
            self.decoder.decode(data, &mut self.reply)?;
        }
        self.reply.check_size(0)
    }

    /// Reads a body that held no event.
    fn whole(&mut self, body: &str) -> Result<(), ProviderError> {
        let body = body.trim_start_matches('\u{feff}').trim();
        let first_line = body.lines().next().unwrap_or_default();
        let is_field = |field: &&str| first_line.starts_with(field) || field.starts_with(first_line);
        if [":", "data:", "event:", "id:", "retry:"].iter().any(is_field) {
            // Older llama-server reports a failure in a field of its own.
            let error = body.lines().find_map(|line| line.strip_prefix("error:"));
            return Err(error.map_or_else(ProviderError::truncated, ProviderError::reported));
        }
        if let Some(error) = first_line.strip_prefix("error:") {
            return Err(ProviderError::reported(error));
        }
        self.data(body)?;
        if self.reply.has_ended || self.reply.reason.is_some() { Ok(()) } else { Err(ProviderError::not_a_reply(body)) }
    }
}
