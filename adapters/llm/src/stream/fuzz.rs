//! The fuzzer's entry point, which feeds arbitrary bytes to every API's decoder.

use crush_domain::session::message::Delta;
use crush_net::sse::Parser;
use crush_ports::model::ModelEvent;

use super::MAX_EVENT_BYTES;
use super::aws_frames::FrameParser;
use super::sink::EventSink;
use crate::error::ProviderError;
use crate::exchange::Decoder;
use crate::reply::Reply;
use crate::{chat, gemini, messages, responses};

/// Asserts that, under every API, a body gives no empty delta or call, and that a finished reply ends exactly once.
pub fn chunks(data: &[u8]) {
    let decoders: [Box<dyn Decoder>; 4] = [
        Box::new(chat::decode::ChunkDecoder { is_gateway: true }),
        Box::new(gemini::decode::ChunkDecoder::default()),
        Box::new(messages::decode::EventDecoder::default()),
        Box::new(responses::decode::EventDecoder::default()),
    ];
    for decoder in decoders {
        let mut sink = EventSink::new(decoder);
        let outcome = decode_body(&mut sink, data);
        if outcome.is_ok() {
            sink.reply.finish();
        }
        let endings = check_events(&mut sink.reply);
        assert_eq!(endings, usize::from(outcome.is_ok()));
    }
}

/// Decodes `data` as binary frames or as one JSON body if its first byte suggests so, and then as server-sent events.
fn decode_body(sink: &mut EventSink, mut data: &[u8]) -> Result<(), ProviderError> {
    match data.first() {
        Some(0) => FrameParser::new(MAX_EVENT_BYTES).feed(data, |json| sink.decode_data(json))?,
        Some(b'{') => sink.decode_whole_body(&String::from_utf8_lossy(data))?,
        _ => {}
    }
    let mut parser = Parser::new(MAX_EVENT_BYTES);
    while !sink.reply.is_complete {
        let Ok(Some(event)) = parser.next(&mut data) else { break };
        sink.decode_event(&event)?;
    }
    Ok(())
}

/// Checks each event of the reply, and returns how many of them are `Finished`.
fn check_events(reply: &mut Reply) -> usize {
    let mut endings = 0;
    while let Some(event) = reply.next_event() {
        assert_eq!(endings, 0, "{event:?} follows the end");
        match event {
            ModelEvent::Delta(Delta::Text(text) | Delta::Reasoning(text)) => assert!(!text.is_empty()),
            ModelEvent::Call(call) => assert!(!call.input.is_empty()),
            ModelEvent::Finished { .. } => endings += 1,
            _ => {}
        }
    }
    endings
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("chunks", chunks);
}
