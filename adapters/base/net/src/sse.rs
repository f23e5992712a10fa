//! Server-sent events, from bytes that may be split anywhere.

use std::borrow::Cow;

const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, PartialEq, Eq)]
pub struct Event<'a> {
    /// Empty when the server named none.
    pub name: Cow<'a, str>,
    pub data: Cow<'a, str>,
}

/// An event, or a line, is larger than the parser's limit.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

/// Looks at each byte once, and holds no more than one event.
pub struct Parser {
    max_event_bytes: usize,
    /// The start of a line whose end has not arrived.
    line: Vec<u8>,
    /// Whether the last line ended in CR, so that an LF now belongs to it.
    after_cr: bool,
    fields: Fields,
}

#[derive(Default)]
struct Fields {
    name: Vec<u8>,
    /// Each line with an LF after it.
    data: Vec<u8>,
    is_complete: bool,
}

impl Parser {
    pub fn new(max_event_bytes: usize) -> Self {
        Self { max_event_bytes, line: Vec::new(), after_cr: false, fields: Fields::default() }
    }

    /// Takes bytes from `input` up to the end of the next event. `None` means that it took them all.
    pub fn next(&mut self, input: &mut &[u8]) -> Result<Option<Event<'_>>, TooLarge> {
        self.fields.reset_if_complete();
        while let Some(&first) = input.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                *input = &input[1..];
                continue;
            }
            let (piece, rest) = input.split_at(memchr::memchr2(b'\n', b'\r', input).unwrap_or(input.len()));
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

    /// The event that the stream ended on without a blank line, which may be cut short.
    pub fn finish(&mut self) -> Option<Event<'_>> {
        self.fields.reset_if_complete();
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
    fn add(&mut self, line: &[u8]) {
        let (field, value) = memchr::memchr(b':', line).map_or((line, &[][..]), |at| (&line[..at], &line[at + 1..]));
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            _ if line.is_empty() && self.data.is_empty() => self.name.clear(),
            _ if line.is_empty() => self.is_complete = true,
            b"data" => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"event" => value.clone_into(&mut self.name),
            _ => {}
        }
    }

    fn event(&self) -> Option<Event<'_>> {
        let data = self.data.strip_suffix(b"\n").filter(|_| self.is_complete)?;
        Some(Event { name: String::from_utf8_lossy(&self.name), data: String::from_utf8_lossy(data) })
    }

    fn reset_if_complete(&mut self) {
        if std::mem::take(&mut self.is_complete) {
            self.name.clear();
            self.data.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each event as `name|data`.
    fn parse<'a>(limit: usize, chunks: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<String>, TooLarge> {
        let show = |event: Event<'_>| format!("{}|{}", event.name, event.data);
        let (mut parser, mut events) = (Parser::new(limit), Vec::new());
        for mut chunk in chunks {
            while let Some(event) = parser.next(&mut chunk)? {
                events.push(show(event));
            }
        }
        events.extend(parser.finish().map(show));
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
                let chunks = std::iter::from_fn(|| {
                    let length = random.usize(0..=longest).min(rest.len());
                    (!rest.is_empty()).then(|| rest.split_off(..length).unwrap())
                });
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
