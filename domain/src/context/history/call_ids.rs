//! Gives tool calls ids that the target provider accepts, whichever provider made the stored ones.

use std::borrow::Cow;
use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// This is OpenAI's limit, which is the lowest in common use.
const MAX_LENGTH: usize = 40;
/// The length that Mistral requires. Derived ids have it too, so that every provider accepts them.
const STRICT_LENGTH: usize = 9;
const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The form that a provider requires of call ids.
#[derive(Clone, Copy)]
pub(super) enum IdFormat {
    /// Up to 40 letters, digits, hyphens and underscores.
    Identifier,
    /// Exactly nine letters and digits.
    NineAlphanumerics,
}

impl IdFormat {
    fn accepts(self, id: &str) -> bool {
        match self {
            Self::Identifier => is_identifier(id, MAX_LENGTH),
            Self::NineAlphanumerics => id.len() == STRICT_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        }
    }
}

/// Hands out the call ids of one request. An id depends only on the calls before it, so it is the same in every
/// request and the provider's cache stays valid.
pub(super) struct CallIds<'a> {
    format: IdFormat,
    used: HashSet<Cow<'a, str>>,
}

impl<'a> CallIds<'a> {
    pub(super) fn new(format: IdFormat, expected_calls: usize) -> Self {
        Self { format, used: HashSet::with_capacity(expected_calls) }
    }

    /// The id to send for the next call: the `stored` one if it is acceptable and unused, or else one derived from it.
    pub(super) fn assign(&mut self, stored: &'a str) -> Cow<'a, str> {
        let mut seed = self.used.len() as u64;
        let mut id = if self.format.accepts(stored) { Cow::Borrowed(stored) } else { derive(stored, seed).into() };
        // Ids can repeat, because some servers number their calls from zero in every reply.
        while !self.used.insert(id.clone()) {
            seed += 1;
            id = derive(stored, seed).into();
        }
        id
    }
}

/// Whether `text` is made of 1 to `max_length` ASCII letters, digits, hyphens and underscores.
pub(super) fn is_identifier(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}

/// Writes a hash of `stored` as nine digits in base 62.
fn derive(stored: &str, seed: u64) -> String {
    let mut hash = xxh3_64_with_seed(stored.as_bytes(), seed);
    let mut id = String::with_capacity(STRICT_LENGTH);
    for _ in 0..STRICT_LENGTH {
        id.push(char::from(ALPHABET[(hash % 62) as usize]));
        hash /= 62;
    }
    id
}
