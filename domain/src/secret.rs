//! Keeps keys and passwords out of logs and error messages.

use std::fmt;

use crate::environment::Environment;

/// The text that replaces a secret.
pub(crate) const MASK: &str = "[redacted]";

/// A shorter value is a placeholder such as `none`, and masking it would garble ordinary words.
const MIN_MASKED_BYTES: usize = 8;

/// Vendors start their keys with these so that scanners can recognise them. Ordinary text never does.
pub(crate) const UNIQUE_KEY_PREFIXES: [&str; 10] =
    ["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-ant-", "sk-proj-"];
/// Keys start with these too, but so do some names in source code, such as `npm_config_registry`.
const AMBIGUOUS_KEY_PREFIXES: [&str; 12] =
    ["rk_", "xox", "xapp-", "AKIA", "ASIA", "AIza", "ya29.", "hf_", "npm_", "gsk_", "xai-", "eyJ"];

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

    /// Masks this secret in `text`. Only its last word is looked for, because servers echo a key back without a leading
    /// `Bearer`.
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

/// Whether a word starts as the keys of a well-known vendor do. A prefix that names have too counts only if the word
/// has a digit or a capital.
pub fn starts_like_a_key(word: &str) -> bool {
    let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    let looks_generated = word.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    has_prefix(&UNIQUE_KEY_PREFIXES)
        || has_prefix(&["sk-", "sk_"])
        || (has_prefix(&AMBIGUOUS_KEY_PREFIXES) && looks_generated)
}

/// The values of the variables whose names suggest that they hold a secret.
pub(crate) fn in_environment(env: &Environment) -> impl Iterator<Item = Secret> + '_ {
    let named = env.iter().filter(|(name, _)| is_secret_name(&name.to_string_lossy()));
    named.filter_map(|(_, value)| value.to_str().map(Secret::new))
}

/// Masks what looks like a secret in free text, such as a hook's command.
///
/// It masks the values of secret variables, a word that a secret's name or `Bearer` introduces, the password in a URL,
/// and long random words.
pub fn scrub(text: &str, env: &Environment) -> String {
    let mut text = text.to_owned();
    for secret in in_environment(env) {
        text = secret.redact(&text);
    }

    let mut scrubbed = String::new();
    // Whether the previous word said that a secret comes next, as `--token` does.
    let mut expects_secret = false;
    // Whether this word lies between the `://` of a URL and the end of its host.
    let mut in_authority = false;
    for piece in text.split_inclusive(is_separator) {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        let is_scheme = word.eq_ignore_ascii_case("bearer") || word.eq_ignore_ascii_case("basic");
        let is_url_password = in_authority && separator == "@";
        let is_exempt = word.is_empty() || is_scheme || word.starts_with('$');
        let is_secret = !is_exempt && (expects_secret || is_url_password || looks_random(word));
        scrubbed += if is_secret { MASK } else { word };
        scrubbed += separator;

        in_authority = scrubbed.ends_with("://") || (in_authority && matches!(separator, ":" | "."));
        if !word.is_empty() {
            let takes_value = matches!(separator, "=" | ":" | "\"") || word.starts_with("--");
            expects_secret = is_scheme || (is_secret_name(word) && takes_value);
        }
    }
    scrubbed
}

fn is_separator(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !"-_+$%[]".contains(c)
}

/// Whether a word is long and mixes digits with letters, as generated keys do.
fn looks_random(word: &str) -> bool {
    word.len() >= 24 && word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic)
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
