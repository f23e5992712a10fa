//! Keeps a command's output in a bounded amount of memory.

use std::collections::VecDeque;

/// The start and the end of a stream of any length. The middle is dropped once the stream is over the limit.
#[derive(Debug, Clone)]
pub struct Capture {
    /// The most bytes that `head` and `tail` each hold.
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Capture {
    pub fn new(max_bytes: usize) -> Self {
        Self { half: max_bytes / 2, head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    /// Adds the next bytes of the stream.
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let room_in_head = self.half - self.head.len();
        let (first, rest) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend_from_slice(first);
        let skipped = rest.len().saturating_sub(self.half);
        self.tail.extend(&rest[skipped..]);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
    }

    /// The length of the whole stream so far, in bytes.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// How many bytes fell between the two ends.
    pub fn dropped(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    /// Returns the kept bytes as text, with a note in place of those that were dropped.
    pub fn text(&self) -> String {
        let tail = Vec::from_iter(self.tail.iter().copied());
        if self.dropped() == 0 {
            return String::from_utf8_lossy(&[&self.head[..], &tail].concat()).into_owned();
        }
        // A cut may have split a character, whose remains are left out too.
        let head = String::from_utf8_lossy(&self.head);
        let tail = String::from_utf8_lossy(&tail);
        let head = head.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let tail = tail.trim_start_matches(char::REPLACEMENT_CHARACTER);
        format!("{head}\n[… {} bytes left out …]\n{tail}", self.dropped())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_are_kept_however_the_stream_is_cut() {
        for size in 1..=26 {
            let mut capture = Capture::new(8);
            for chunk in b"abcdefghijklmnopqrstuvwxyz".chunks(size) {
                capture.push(chunk);
            }
            assert_eq!(capture.text(), "abcd\n[… 18 bytes left out …]\nwxyz");
        }
    }

    #[test]
    fn a_cut_leaves_no_broken_character() {
        let mut capture = Capture::new(8);
        capture.push("한한한한한".as_bytes());
        assert_eq!(capture.text(), "한\n[… 7 bytes left out …]\n한");
    }

    #[test]
    fn a_character_that_spans_the_two_halves_stays_whole() {
        let mut capture = Capture::new(8);
        capture.push("abc한d".as_bytes());
        assert_eq!(capture.text(), "abc한d");
    }
}
