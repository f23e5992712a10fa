//! The fuzzer's way in.

use crush_domain::session::message::{Message, MessageId};

use crush_domain::environment::Environment;
use crush_domain::recall::{self, Credentials};

use super::{Header, claude_code, codex, each_line};

/// Whatever a transcript holds can be indexed, and no passage of it is empty.
pub fn transcripts(data: &[u8]) {
    let credentials = Credentials::new(Vec::new(), &Environment::default());
    let read = each_line(data, |line, _| {
        for parse_line in [claude_code::parse_line, codex::parse_line] {
            let Some((role, parts)) = parse_line(&line, &mut Header::default()) else { continue };
            let message = Message::new(MessageId(String::new()), role, parts, 0);
            let passages = recall::passages(&message, |text| credentials.remove(text));
            assert!(passages.iter().all(|passage| !passage.text.is_empty()));
        }
    });
    assert!(read.is_ok());
}

#[cfg(test)]
include!("../../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("transcripts", transcripts);
}
