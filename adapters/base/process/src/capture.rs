use std::collections::VecDeque;

/// The start and the end of a stream of any length.
#[derive(Debug, Clone)]
pub struct Capture {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Capture {
    pub fn new(max_bytes: usize) -> Self {
        Self { half: max_bytes / 2, head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(first);
        self.tail.extend(&rest[rest.len().saturating_sub(self.half)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.half));
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// How many bytes fell between the two ends.
    pub fn dropped(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    /// What was kept, with a note in place of what was not.
    pub fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped() > 0 {
            bytes.extend(format!("\n[… {} bytes left out …]\n", self.dropped()).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_are_kept_however_the_stream_is_cut() {
        for size in 1..=26 {
            let mut capture = Capture::new(8);
            b"abcdefghijklmnopqrstuvwxyz".chunks(size).for_each(|chunk| capture.push(chunk));
            assert_eq!(capture.text(), "abcd\n[… 18 bytes left out …]\nwxyz");
        }
    }

    #[test]
    fn a_character_that_spans_the_two_halves_stays_whole() {
        let mut capture = Capture::new(8);
        capture.push("abc한d".as_bytes());
        assert_eq!(capture.text(), "abc한d");
    }
}
