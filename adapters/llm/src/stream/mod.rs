//! Reads a response's body as a stream of model events, and handles every way in which it can end.

mod aws_frames;
mod continuation;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod sink;

use std::time::Duration;

use crush_net::sse::Parser;
use crush_ports::model::{ModelError, ModelEvent, ModelStream};
use futures_util::StreamExt;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use tokio::time::Instant;

use self::aws_frames::FrameParser;
pub(crate) use self::continuation::Continuation;
use self::sink::EventSink;
use crate::error::{ErrorContext, ProviderError};
use crate::exchange::Decoder;

const MAX_EVENT_BYTES: usize = 16 << 20;
/// How long a reply whose content is complete waits for its usage and its last event.
const TRAILING_EVENTS_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns the events of a successful response. The stream ends after one `Finished` or one error.
pub(crate) fn read(
    response: Response,
    decoder: Box<dyn Decoder>,
    continuation: Option<Continuation>,
    context: ErrorContext,
) -> ModelStream {
    let reader = BodyReader::new(response, decoder, continuation, context);
    let events = futures_util::stream::unfold(reader, |mut reader| async move {
        let event = reader.next().await?;
        Some((event, reader))
    });
    events.fuse().boxed()
}

/// Pulls chunks from a response as its events are asked for.
struct BodyReader {
    /// The response, until the reply has ended or failed.
    response: Option<Response>,
    sse_parser: Parser,
    /// This parser is used instead of `sse_parser` if the response is in Bedrock's binary form.
    frame_parser: Option<FrameParser>,
    /// The body so far. It is kept until it proves to be an event stream, because the content type is often wrong.
    unparsed_body: Option<Vec<u8>>,
    /// Decodes the events into a reply, which queues the model events that are handed out.
    sink: EventSink,
    /// When the wait for trailing events ends. It is set once, so that a server cannot prolong it with pings.
    trailing_deadline: Option<Instant>,
    /// The means to ask for more, on an API whose replies may come in segments.
    continuation: Option<Continuation>,
    /// The token for the next segment, between two responses.
    next_segment: Option<String>,
    context: ErrorContext,
    /// The error that ended the reply. It is reported after the events that came before it.
    error: Option<ProviderError>,
}

impl BodyReader {
    fn new(
        response: Response,
        decoder: Box<dyn Decoder>,
        continuation: Option<Continuation>,
        context: ErrorContext,
    ) -> Self {
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let is_binary = content_type.is_some_and(|name| name.starts_with(aws_frames::CONTENT_TYPE));
        Self {
            response: Some(response),
            sse_parser: Parser::new(MAX_EVENT_BYTES),
            frame_parser: is_binary.then(|| FrameParser::new(MAX_EVENT_BYTES)),
            unparsed_body: if is_binary { None } else { Some(Vec::new()) },
            sink: EventSink::new(decoder),
            trailing_deadline: None,
            continuation,
            next_segment: None,
            context,
            error: None,
        }
    }

    /// Returns the next event, reading at most one chunk. A chunk that completes no event gives `Alive`.
    async fn next(&mut self) -> Option<Result<ModelEvent, ModelError>> {
        if let Some(event) = self.sink.reply.next_event() {
            return Some(Ok(event));
        }
        self.advance().await;
        if let Some(event) = self.sink.reply.next_event() {
            return Some(Ok(event));
        }
        if self.response.is_some() || self.next_segment.is_some() {
            return Some(Ok(ModelEvent::Alive));
        }
        let error = self.error.take()?;
        Some(Err(self.context.explain(error)))
    }

    /// Reads one chunk, and lets go of the response if the reply ends or fails with it.
    async fn advance(&mut self) {
        if let Some(token) = self.next_segment.take() {
            self.error = self.open_segment(&token).await.err();
            return;
        }
        let Some(mut response) = self.response.take() else { return };
        match self.read_chunk(&mut response).await {
            Ok(()) if self.sink.reply.is_complete => {
                self.next_segment = self.sink.take_continuation();
                match self.next_segment {
                    Some(_) => self.sink.reply.report_usage(),
                    None => self.sink.reply.finish(),
                }
                crush_net::drain_in_background(response);
            }
            Ok(()) => {
                self.sink.reply.report_usage();
                self.response = Some(response);
            }
            Err(error) => {
                self.sink.reply.report_usage();
                self.error = Some(error);
            }
        }
    }

    /// Asks for the reply's next segment, and starts to read its response.
    async fn open_segment(&mut self, token: &str) -> Result<(), ProviderError> {
        let continuation = self.continuation.as_mut().ok_or_else(ProviderError::truncated)?;
        self.response = Some(continuation.send(token, &mut self.context).await?);
        self.sse_parser = Parser::new(MAX_EVENT_BYTES);
        self.unparsed_body = Some(Vec::new());
        self.trailing_deadline = None;
        Ok(())
    }

    async fn read_chunk(&mut self, response: &mut Response) -> Result<(), ProviderError> {
        let chunk = if self.sink.reply.finish_reason.is_some() {
            let deadline = *self.trailing_deadline.get_or_insert_with(|| Instant::now() + TRAILING_EVENTS_TIMEOUT);
            // The content is complete, so running out of time counts as the end of the body.
            tokio::time::timeout_at(deadline, response.chunk()).await.unwrap_or(Ok(None))
        } else {
            response.chunk().await
        };
        match chunk {
            Ok(Some(chunk)) => self.decode_chunk(&chunk),
            Ok(None) => self.end_body(),
            // A broken connection does no harm if the reply was complete.
            Err(cause) => {
                self.end_body().map_err(|error| error.with_cause(&crush_net::root_cause(&cause.without_url())))
            }
        }
    }

    fn decode_chunk(&mut self, chunk: &[u8]) -> Result<(), ProviderError> {
        if let Some(frame_parser) = &mut self.frame_parser {
            return frame_parser.feed(chunk, |json| self.sink.decode_data(json));
        }
        let mut rest = chunk;
        while !self.sink.reply.is_complete {
            let Some(event) = self.sse_parser.next(&mut rest).map_err(|_| event_too_large())? else { break };
            self.unparsed_body = None;
            self.sink.decode_event(&event)?;
        }
        if let Some(body) = &mut self.unparsed_body {
            if body.len() + chunk.len() > MAX_EVENT_BYTES {
                return Err(event_too_large());
            }
            body.extend_from_slice(chunk);
        }
        Ok(())
    }

    /// Decodes what is left when no more bytes will come, and fails unless the reply is complete.
    fn end_body(&mut self) -> Result<(), ProviderError> {
        let unparsed_body = self.unparsed_body.take();
        let decoded = if let Some(event) = self.sse_parser.finish() {
            self.sink.decode_event(&event)
        } else if let Some(body) = unparsed_body {
            self.sink.decode_whole_body(&String::from_utf8_lossy(&body))
        } else {
            Ok(())
        };
        // After the finish reason, a last event that was cut off cannot be decoded, and takes nothing from the reply.
        let reply = &mut self.sink.reply;
        if reply.is_complete || reply.finish_reason.is_some() {
            reply.is_complete = true;
            return Ok(());
        }
        decoded?;
        Err(ProviderError::truncated())
    }
}

fn event_too_large() -> ProviderError {
    ProviderError::too_large("an event of the reply", MAX_EVENT_BYTES)
}
