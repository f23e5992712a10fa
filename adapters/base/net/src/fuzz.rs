//! The fuzzer's entry point for the parser of server-sent events.

use crate::sse::Parser;

/// Checks that a stream gives the same events however it is split.
pub fn events(data: &[u8]) {
    let whole = parse_in_chunks(data, usize::MAX);
    for size in [1, 2, 7] {
        assert_eq!(parse_in_chunks(data, size), whole);
    }
}

/// Returns the events. If one is too large, the error holds those before it.
fn parse_in_chunks(data: &[u8], size: usize) -> Result<Vec<String>, Vec<String>> {
    let mut parser = Parser::new(256);
    let mut events = Vec::new();
    for mut chunk in data.chunks(size) {
        loop {
            match parser.next(&mut chunk) {
                Ok(Some(event)) => events.push(format!("{event:?}")),
                Ok(None) => break,
                Err(_) => return Err(events),
            }
        }
    }
    if let Some(event) = parser.finish() {
        events.push(format!("{event:?}"));
    }
    Ok(events)
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("events", events);
}
