//! Parses server-sent events, the format in which providers stream replies. The bytes may be split anywhere.

use std::borrow::Cow;

/// The byte order mark, with which a stream may begin.
const BOM: &[u8] = "\u{feff}".as_bytes();

/// One event. It borrows from the parser, so it must be used before the next is read.
#[derive(Debug, PartialEq, Eq)]
pub struct Event<'a> {
    /// The value of the `event` field. It is empty if the server sent none.
    pub name: Cow<'a, str>,
    /// The values of the `data` fields, joined by newlines.
    pub data: Cow<'a, str>,
}

/// The error for an event, or a line, that is larger than the parser's limit.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

/// An incremental parser. It looks at each byte once, and holds no more than one event.
pub struct Parser {
    max_event_bytes: usize,
    /// The start of a line whose end has not arrived.
    line: Vec<u8>,
    /// Whether the last line ended in CR, so that an LF now belongs to it.
    after_cr: bool,
    fields: Fields,
}

/// The fields of the event that is being read.
#[derive(Default)]
struct Fields {
    name: Vec<u8>,
    /// The values of the `data` lines, each followed by an LF.
    data: Vec<u8>,
    /// Whether the blank line that ends the event has arrived.
    is_complete: bool,
}

impl Parser {
    pub fn new(max_event_bytes: usize) -> Self {
        Self { max_event_bytes, line: Vec::new(), after_cr: false, fields: Fields::default() }
    }

    /// Takes bytes from `input` up to the end of the next event. `None` means that it took them all and needs more.
    pub fn next(&mut self, input: &mut &[u8]) -> Result<Option<Event<'_>>, TooLarge> {
        self.fields.reset_if_complete();
        while let Some(&first) = input.first() {
            let ends_crlf = self.after_cr && first == b'\n';
            self.after_cr = false;
            if ends_crlf {
                *input = &input[1..];
                continue;
            }
            let line_end = memchr::memchr2(b'\n', b'\r', input).unwrap_or(input.len());
            let (piece, rest) = input.split_at(line_end);
            if self.fields.data.len() + self.line.len() + piece.len() > self.max_event_bytes {
                return Err(TooLarge);
            }
            self.line.extend_from_slice(piece);
            *input = rest.get(1..).unwrap_or_default();
            if let Some(&ending) = rest.first() {
                self.after_cr = ending == b'\r';
                self.end_line();
                if self.fields.is_complete {
                    break;
                }
            }
        }
        Ok(self.fields.event())
    }

    /// Returns the last event of a stream that ended without a blank line. That event may be cut short.
    pub fn finish(&mut self) -> Option<Event<'_>> {
        self.fields.reset_if_complete();
        // The first call ends the last line, and the second adds the blank line that ends the event.
        self.end_line();
        self.end_line();
        self.fields.event()
    }

    fn end_line(&mut self) {
        self.fields.add(self.line.strip_prefix(BOM).unwrap_or(&self.line));
        self.line.clear();
    }
}

impl Fields {
    /// Adds one line. Comments and unknown fields are ignored.
    fn add(&mut self, line: &[u8]) {
        if line.is_empty() {
            // A blank line ends the event. An event without data is discarded.
            if self.data.is_empty() {
                self.name.clear();
            } else {
                self.is_complete = true;
            }
            return;
        }
        let (field, value) = match memchr::memchr(b':', line) {
            Some(colon) => (&line[..colon], &line[colon + 1..]),
            None => (line, &[][..]),
        };
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"event" => value.clone_into(&mut self.name),
            _ => {}
        }
    }

    fn event(&self) -> Option<Event<'_>> {
        if !self.is_complete {
            return None;
        }
        let data = self.data.strip_suffix(b"\n")?;
        Some(Event { name: String::from_utf8_lossy(&self.name), data: String::from_utf8_lossy(data) })
    }

    fn reset_if_complete(&mut self) {
        if self.is_complete {
            self.is_complete = false;
            self.name.clear();
            self.data.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses the chunks, and returns each event as `name|data`.
    fn parse<'a>(limit: usize, chunks: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<String>, TooLarge> {
        let show = |event: Event<'_>| format!("{}|{}", event.name, event.data);
        let mut parser = Parser::new(limit);
        let mut events = Vec::new();
        for mut chunk in chunks {
            while let Some(event) = parser.next(&mut chunk)? {
                events.push(show(event));
            }
        }
        if let Some(event) = parser.finish() {
            events.push(show(event));
        }
        Ok(events)
    }

    #[test]
    fn any_line_ending_and_any_split_give_the_same_events() {
        let stream = "\u{feff}data: 한: 1\n\n: ping\n\nevent: lost\n\nid: 7\nevent:two\ndata:  a\n:c\ndata\ndata:b\n\n\n\
            data:\n\nnovel: x\ndata: last";
        let mut random = fastrand::Rng::with_seed(1);
        for ending in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', ending);
            for longest in (1..200).chain([usize::MAX]) {
                let mut rest = stream.as_bytes();
                let mut chunks = Vec::new();
                while !rest.is_empty() {
                    let length = random.usize(0..=longest).min(rest.len());
                    chunks.push(rest.split_off(..length).unwrap());
                }
                assert_eq!(parse(100, chunks).unwrap(), ["|한: 1", "two| a\n\nb", "|", "|last"]);
            }
        }
    }

    #[test]
    fn the_limit_is_for_one_event() {
        let repeated = |chunk: &'static [u8]| parse(100, std::iter::repeat_n(chunk, 200));
        assert_eq!(repeated(b": ping\ndata: x\n\n").unwrap().len(), 200);
        assert_eq!(repeated(b"data: x\n"), Err(TooLarge));
        assert_eq!(repeated(b"x"), Err(TooLarge));
    }
}
