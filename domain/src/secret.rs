//! Values that must not reach a log or an error.

use std::fmt;

const MASK: &str = "[redacted]";

/// Anything shorter is a placeholder such as `none`, and masking it would garble ordinary words.
const SHORTEST_MASKED: usize = 8;

/// A key or header value. It has no `Display` or `Serialize`, so using it takes a call to `expose`.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Masks this secret in `text`. Servers echo keys back without the scheme word, so that form counts too.
    pub fn redact(&self, text: &str) -> String {
        let token = self.0.rsplit(' ').next().unwrap_or_default();
        if token.len() < SHORTEST_MASKED { text.to_owned() } else { text.replace(token, MASK) }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_with_or_without_its_scheme() {
        let secret = Secret::new("Bearer sk-0123456789");
        assert_eq!(secret.redact("bad key sk-0123456789."), "bad key [redacted].");
        assert_eq!(format!("{secret:?}"), "[redacted]");
    }

    #[test]
    fn a_placeholder_leaves_words_alone() {
        assert_eq!(Secret::new("none").redact("none left"), "none left");
    }
}
