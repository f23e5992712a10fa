//! Masks a text that arrives in pieces, which may be cut anywhere, even inside a credential.

use std::sync::Arc;

use super::Masker;
use super::detect::{MAX_PRIVATE_KEY_BYTES, open_private_key};

/// An unfinished line is held back until it is this long.
const MAX_HELD_BYTES: usize = 4 * MAX_PRIVATE_KEY_BYTES;

/// Passes on each line once it is whole. The text must have no colour codes.
pub struct StreamMasker {
    masker: Arc<Masker>,
    /// The part of an unfinished private key that has been passed on, followed by the text that is held back.
    text: String,
    /// The length of the first of those two parts. Without it, the key's later lines would not be recognised.
    passed: usize,
}

impl StreamMasker {
    pub fn new(masker: Arc<Masker>) -> Self {
        Self { masker, text: String::new(), passed: 0 }
    }

    /// Takes the next piece, and returns the masked text that can be passed on now.
    pub fn push(&mut self, piece: &str) -> String {
        self.text += piece;
        if let Some(newline) = piece.rfind('\n') {
            return self.pass_on(self.text.len() - piece.len() + newline + 1);
        }
        if self.text.len() - self.passed < MAX_HELD_BYTES {
            return String::new();
        }
        // The end of a very long line stays behind, since a credential may have begun in it.
        self.pass_on(self.text.floor_char_boundary(self.text.len() - MAX_PRIVATE_KEY_BYTES))
    }

    /// Returns all that is held back, masked.
    pub fn flush(&mut self) -> String {
        self.pass_on(self.text.len())
    }

    /// Returns what is held back and `rest`, masked as if the text ended there.
    pub fn peek(&self, rest: &str) -> String {
        Self { masker: self.masker.clone(), text: format!("{}{rest}", self.text), passed: self.passed }.flush()
    }

    /// Passes on the text up to `end`, or up to the end of a credential that lies across it.
    fn pass_on(&mut self, mut end: usize) -> String {
        if end == self.passed {
            return String::new();
        }
        let mut masked = String::with_capacity(end - self.passed);
        let mut copied = self.passed;
        for range in self.masker.find(&self.text) {
            if range.end <= copied || range.start >= end {
                continue;
            }
            masked += &self.text[copied..range.start.max(copied)];
            copied = range.end;
            masked += &self.masker.mask_for(&self.text[range]);
        }
        end = end.max(copied);
        masked += &self.text[copied..end];

        let kept_from = open_private_key(&self.text[..end]).unwrap_or(end);
        self.text.drain(..kept_from);
        self.passed = end - kept_from;
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::Secret;
    use crate::session::SessionId;

    #[test]
    fn the_result_does_not_depend_on_where_the_text_is_cut() {
        let secret = "key-0123456789abcdef";
        let masker = Arc::new(Masker::new(&[Secret::new(secret)], &SessionId("s".into())));
        let line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n";
        let key = format!("-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----\n", line.repeat(3));
        let long_line = format!("{secret} ").repeat(8000);
        let text = format!("a {secret}\n{key}{line}{long_line}");
        for size in [1, 13, 70, 4096] {
            let mut stream = StreamMasker::new(masker.clone());
            let mut masked = String::new();
            for piece in text.as_bytes().chunks(size) {
                masked += &stream.push(str::from_utf8(piece).unwrap());
            }
            masked += &stream.flush();
            assert!(masked == masker.mask(&text), "in pieces of {size}");
        }
    }
}
