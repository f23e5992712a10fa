//! The fuzzer's way in.

use crush_domain::session::message::Delta;
use crush_net::sse::Parser;
use crush_ports::model::ModelEvent;

use super::aws_frames::FrameParser;
use super::{EventSink, MAX_EVENT_BYTES};
use crate::reply::{Decoder, Reply};
use crate::{chat, gemini, messages, responses};

/// Under any API, a body gives no empty delta or call, and a finished reply ends once.
pub fn chunks(data: &[u8]) {
    let decoders: [Box<dyn Decoder>; 4] = [
        Box::new(chat::decode::ChunkDecoder { is_gateway: true }),
        Box::new(gemini::decode::ChunkDecoder::default()),
        Box::new(messages::decode::EventDecoder::default()),
        Box::new(responses::decode::EventDecoder::default()),
    ];
    for decoder in decoders {
        let mut content = EventSink { decoder, reply: Reply::default() };
        let (mut parser, mut rest) = (Parser::new(MAX_EVENT_BYTES), data);
        let mut outcome = match data.first() {
            Some(0) => FrameParser::new(MAX_EVENT_BYTES).feed(data, |json| content.data(json)),
            Some(b'{') => content.whole(&String::from_utf8_lossy(data)),
            _ => Ok(()),
        };
        while outcome.is_ok()
            && !content.reply.has_ended
            && let Ok(Some(event)) = parser.next(&mut rest)
        {
            outcome = content.event(&event);
        }
        if outcome.is_ok() {
            content.reply.finish();
        }
        let mut ends = 0;
        while let Some(event) = content.reply.next_event() {
            assert_eq!(ends, 0, "{event:?} follows the end");
            match event {
                ModelEvent::Delta(Delta::Text(text) | Delta::Reasoning(text)) => assert!(!text.is_empty()),
                ModelEvent::Call(call) => assert!(!call.input.is_empty()),
                ModelEvent::Finished { .. } => ends += 1,
                _ => {}
            }
        }
        assert_eq!(ends, usize::from(outcome.is_ok()));
    }
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("chunks", chunks);
}
