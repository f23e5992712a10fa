//! Keeps credentials out of the recall index. Hashes and ids are kept, because people search for them.

use std::ops::Range;

use crate::environment::Environment;
use crate::secret::{self, MASK, Secret};
use crate::text;

/// Masks the secrets that are known, and whatever looks like one.
#[derive(Debug, Clone, Default)]
pub struct Credentials(Vec<Secret>);

impl Credentials {
    /// Combines the `known` secrets with the values of the secret variables in `env`.
    pub fn new(mut known: Vec<Secret>, env: &Environment) -> Self {
        known.extend(secret::in_environment(env));
        Self(known)
    }

    /// Returns `text` with every credential masked.
    pub fn remove(&self, text: &str) -> String {
        let mut text = without_private_keys(text);
        for secret in &self.0 {
            text = secret.redact(&text);
        }
        mask_words(&text)
    }
}

/// Masks the content of each private key in PEM format.
fn without_private_keys(text: &str) -> String {
    // The words "PRIVATE KEY" occur in the line that opens a key and in the one that closes it.
    let mut pieces = text.split("PRIVATE KEY");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_inside = text::tail(&kept, 30).contains("-----BEGIN");
        kept += "PRIVATE KEY";
        kept += if is_inside { "-----\n[redacted]\n-----END " } else { piece };
    }
    kept
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '+')
}

/// Whether a word is a vendor's key by its prefix, or has a part that looks randomly generated.
fn looks_like_a_key(word: &str) -> bool {
    if word.len() < 16 {
        return false;
    }
    secret::starts_like_a_key(word) || word.split(['-', '_', '.']).any(looks_random)
}

/// A hash in hex does not look random by this test, because it does not mix upper and lower case.
fn looks_random(text: &str) -> bool {
    text.len() >= 32 && has_digit(text) && has_uppercase(text) && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

fn has_uppercase(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// Masks each word that looks like a key, and each secret that a word introduces.
fn mask_words(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(is_in_word) {
        let end = rest[start..].find(|c| !is_in_word(c)).map_or(rest.len(), |length| start + length);
        let word = &rest[start..end];
        masked += &rest[..start];
        masked += if looks_like_a_key(word) { MASK } else { word };
        rest = &rest[end..];
        if let Some(secret) = secret_after(word, rest) {
            masked += &rest[..secret.start];
            masked += MASK;
            rest = &rest[secret.end..];
        }
    }
    masked + rest
}

/// Whether `word` is the name of a secret. This is asked of most words, so a test that does not allocate comes first.
fn names_a_secret(word: &str) -> bool {
    let holds = |part: &str| word.as_bytes().windows(part.len()).any(|run| run.eq_ignore_ascii_case(part.as_bytes()));
    ["key", "token", "pass", "secret", "cred", "auth", "cookie", "_pwd"].into_iter().any(holds)
        && secret::is_secret_name(word)
}

/// Finds the secret that `word` introduces, if it introduces one, as a range in the text `after` it.
fn secret_after(word: &str, after: &str) -> Option<Range<usize>> {
    if let Some(address) = after.strip_prefix("://") {
        return Some(shifted(url_password(address)?, "://".len()));
    }
    let value = after.trim_start_matches(['"', '\'', ' ', '\t', '=', ':']);
    let separator = &after[..after.len() - value.len()];
    let secret = match word {
        "-u" | "--user" => login_password(value)?,
        _ => 0..secret_value(word, separator, value)?.len(),
    };
    Some(shifted(secret, separator.len()))
}

fn shifted(range: Range<usize>, offset: usize) -> Range<usize> {
    range.start + offset..range.end + offset
}

/// The password in `user:password@host`. A login without a colon is taken to be a token, and is secret as a whole.
fn url_password(address: &str) -> Option<Range<usize>> {
    let authority = address.split(|c: char| c.is_whitespace() || c == '/').next()?;
    let (login, _) = authority.rsplit_once('@')?;
    let start = login.find(':').map_or(0, |colon| colon + 1);
    Some(start..login.len())
}

/// The password in the `user:password` at the start of `text`. It must have a letter, as `1000:1000` names a user and
/// a group.
fn login_password(text: &str) -> Option<Range<usize>> {
    let login = text.split([' ', '\n', '"', '\'']).next()?;
    let (_, password) = login.split_once(':')?;
    if !password.contains(char::is_alphabetic) {
        return None;
    }
    Some(login.len() - password.len()..login.len())
}

/// The secret at the start of `text`, if `name` and `separator` introduce one, as `TOKEN=` and `Bearer ` do.
fn secret_value<'a>(name: &str, separator: &str, text: &'a str) -> Option<&'a str> {
    let is_scheme = name.eq_ignore_ascii_case("bearer") || name == "Basic";
    if separator.is_empty() || separator.contains("::") || !(is_scheme || names_a_secret(name)) {
        return None;
    }
    let quote = separator.chars().last().filter(|c| matches!(c, '"' | '\''));
    let value = match quote {
        Some(quote) => text.split([quote, '\n']).next()?,
        None => text.split(|c: char| c.is_whitespace() || matches!(c, '"' | '\'')).next()?,
    };
    if value.len() < 6 || value.starts_with('$') {
        return None;
    }

    // Only a literal value is masked: `key: String` and `token = next()` are code, and `Basic usage` is prose.
    let is_assigned = separator.contains(['=', ':']) || name.starts_with("--");
    let is_literal = if is_assigned {
        has_digit(value) || quote.is_some() || separator == "=" || name.to_ascii_lowercase().contains("passw")
    } else {
        has_digit(value) && (is_scheme || (value.len() >= 8 && value.contains(char::is_alphabetic)))
    };
    is_literal.then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clean(text: &str) -> String {
        let env = [("MY_TOKEN", "plain-words-only"), ("HOME", "/home/somebody")].into_iter().collect();
        Credentials::new(vec![Secret::new("configured-key")], &env).remove(text)
    }

    #[test]
    fn credentials_are_masked() {
        let cases = [
            ("use plain-words-only or configured-key", "use [redacted] or [redacted]"),
            ("export DB_PASSWORD=hunter!two; ls", "export DB_PASSWORD=[redacted] ls"),
            (r#"{"api_key": "two words", "a": 1}"#, r#"{"api_key": "[redacted]", "a": 1}"#),
            ("Authorization: Bearer abc123def", "Authorization: Bearer [redacted]"),
            ("DB_PASS=Tr0ub4dor3 curl -u admin:Hunter2 x", "DB_PASS=[redacted] curl -u admin:[redacted] x"),
            ("Authorization: token 4b825dc642cb", "Authorization: token [redacted]"),
            ("login me password\ts3cr3tpw99", "login me password\t[redacted]"),
            ("login --token 12345678 now", "login --token [redacted] now"),
            ("postgres://me:p@ss@db/x", "postgres://me:[redacted]@db/x"),
            ("(sk-ant-api03-abcdefghijkl) AKIAIOSFODNN7EXAMPLE", "([redacted]) [redacted]"),
            ("aB3dEfGhIjKlMnOpQrStUvWxYz0123456789", "[redacted]"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----\nnext",
                "-----BEGIN RSA PRIVATE KEY-----\n[redacted]\n-----END PRIVATE KEY-----\nnext",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(clean(text), expected);
        }
    }

    #[test]
    fn code_prose_and_ids_stay() {
        let kept = [
            "fn get(key: String) { let token = lexer.next(); Key::from_u8(1) }",
            "Basic usage: set API_KEY=$FROM_VAULT in /home/somebody, see https://example.com/a@b",
            "commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904 of 123e4567-e89b-12d3-a456-426614174000, é",
        ];
        for text in kept {
            assert_eq!(clean(text), text);
        }
    }
}
