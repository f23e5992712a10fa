//! The fuzzer's way in.

use crate::sse::Parser;

/// However a stream is split, it gives the same events.
pub fn events(data: &[u8]) {
    let read = |size: usize| {
        let (mut parser, mut events) = (Parser::new(256), Vec::new());
        for mut chunk in data.chunks(size) {
            loop {
                match parser.next(&mut chunk) {
                    Ok(Some(event)) => events.push(format!("{event:?}")),
                    Ok(None) => break,
                    Err(_) => return Err(events),
                }
            }
        }
        events.extend(parser.finish().map(|event| format!("{event:?}")));
        Ok(events)
    };
    let whole = read(usize::MAX);
    assert!([1, 2, 7].into_iter().all(|size| read(size) == whole));
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("events", events);
}
