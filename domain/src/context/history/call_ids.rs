//! Tool call ids that the next provider will take.

use std::borrow::Cow;
use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// OpenAI's limit, the lowest in common use.
const MAX_LENGTH: usize = 40;
const STRICT_LENGTH: usize = 9;
const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// An id depends only on the calls before it, so it is the same in every request and caches hold.
pub(super) struct CallIds<'a> {
    nine_alphanumerics: bool,
    used: HashSet<Cow<'a, str>>,
}

impl<'a> CallIds<'a> {
    pub(super) fn new(nine_alphanumerics: bool, expected: usize) -> Self {
        Self { nine_alphanumerics, used: HashSet::with_capacity(expected) }
    }

    pub(super) fn assign(&mut self, stored: &'a str) -> Cow<'a, str> {
        let fits = if self.nine_alphanumerics {
            stored.len() == STRICT_LENGTH && stored.bytes().all(|byte| byte.is_ascii_alphanumeric())
        } else {
            is_identifier(stored, MAX_LENGTH)
        };
        let mut seed = self.used.len() as u64;
        let mut id = if fits { Cow::Borrowed(stored) } else { derive(stored, seed).into() };
        // Some servers number their calls from zero in every reply.
        while !self.used.insert(id.clone()) {
            seed += 1;
            id = derive(stored, seed).into();
        }
        id
    }
}

pub(super) fn is_identifier(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}

fn derive(stored: &str, seed: u64) -> String {
    let digits = std::iter::successors(Some(xxh3_64_with_seed(stored.as_bytes(), seed)), |rest| Some(rest / 62));
    digits.take(STRICT_LENGTH).map(|rest| char::from(ALPHABET[(rest % 62) as usize])).collect()
}
