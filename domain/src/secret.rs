//! Values that must not reach a log or an error.

use std::fmt;

use crate::environment::Environment;

pub(crate) const MASK: &str = "[redacted]";

/// Anything shorter is a placeholder such as `none`, and masking it would garble ordinary words.
const MIN_MASKED_BYTES: usize = 8;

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
        if token.len() < MIN_MASKED_BYTES { text.to_owned() } else { text.replace(token, MASK) }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// Whether a variable, key or flag of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    if ["_pass", "_pwd", "_pat"].iter().any(|ending| name.ends_with(ending)) {
        return true;
    }
    let name = name.replace(['_', '-'], "");
    ["secret", "password", "passwd", "credential", "authorization"].iter().any(|word| name.contains(word))
        || ["key", "token", "cookie"].iter().any(|word| name.ends_with(word))
}

/// The values of the variables that have a secret's name.
pub(crate) fn in_environment(env: &Environment) -> impl Iterator<Item = Secret> + '_ {
    let named = env.iter().filter(|(name, _)| is_secret_name(&name.to_string_lossy()));
    named.filter_map(|(_, value)| value.to_str().map(Secret::new))
}

/// Masks what looks like a secret in free text, such as a hook's command: the values of secret
/// variables, a word that a secret name or `Bearer` introduces, a URL's password and long random words.
pub fn scrub(text: &str, env: &Environment) -> String {
    let text = in_environment(env).fold(text.to_owned(), |text, secret| secret.redact(&text));
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"-_+$%[]".contains(c);
    let (mut scrubbed, mut is_announced, mut in_authority) = (String::new(), false, false);
    for piece in text.split_inclusive(is_gap) {
        let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
        let is_scheme = ["bearer", "basic"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme));
        let is_random =
            word.len() >= 24 && word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
        let is_secret =
            (is_announced || is_random || (in_authority && gap == "@")) && !is_scheme && !word.starts_with('$');
        scrubbed += if is_secret && !word.is_empty() { MASK } else { word };
        scrubbed += gap;
        in_authority = scrubbed.ends_with("://") || (in_authority && matches!(gap, ":" | "."));
        if !word.is_empty() {
            is_announced =
                is_scheme || (is_secret_name(word) && (matches!(gap, "=" | ":" | "\"") || word.starts_with("--")));
        }
    }
    scrubbed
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
    fn secrets_in_free_text_are_masked_and_the_rest_stays() {
        let env = [("MY_API_KEY", "hunter.two.three"), ("HOME", "/home/someone")].into_iter().collect();
        for (text, scrubbed) in [
            ("send hunter.two.three /home/someone", "send [redacted] /home/someone"),
            (
                "curl -H 'Authorization: Bearer abc' -d token=x",
                "curl -H 'Authorization: Bearer [redacted]' -d token=[redacted]",
            ),
            (
                "post --api-key abc https://me:pw@host/T0a1b2c3d4e5f6g7h8i9j0k1l2",
                "post --api-key [redacted] https://me:[redacted]@host/[redacted]",
            ),
            ("lint --token $TOKEN the key file", "lint --token $TOKEN the key file"),
        ] {
            assert_eq!(scrub(text, &env), scrubbed);
        }
    }

    #[test]
    fn a_placeholder_leaves_words_alone() {
        assert_eq!(Secret::new("none").redact("none left"), "none left");
    }
}
