//! Keeping credentials out of the index. Hashes and ids stay, since people search for them.

use crate::environment::Environment;
use crate::secret::{self, MASK, Secret};
use crate::text;

const PREFIXES: [&str; 21] = [
    "sk-",
    "sk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "hf_",
    "npm_",
    "gsk_",
    "xai-",
    "eyJ",
];

/// Masks the secrets that are known, and whatever looks like one.
#[derive(Debug, Clone, Default)]
pub struct Credentials(Vec<Secret>);

impl Credentials {
    pub fn new(mut known: Vec<Secret>, env: &Environment) -> Self {
        known.extend(secret::in_environment(env));
        Self(known)
    }

    pub fn remove(&self, text: &str) -> String {
        mask_words(&self.0.iter().fold(without_private_keys(text), |text, secret| secret.redact(&text)))
    }
}

fn without_private_keys(text: &str) -> String {
    // Each key lies between a line that opens it and one that closes it.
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

fn looks_like_a_key(word: &str) -> bool {
    let has = |text: &str, class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let is_random = |run: &str| {
        run.len() >= 32
            && [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase].iter().all(|is| has(run, *is))
    };
    word.len() >= 16
        && ((PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            && (has(word, u8::is_ascii_digit) || has(word, u8::is_ascii_uppercase) || word.starts_with("sk-")))
            || word.split(['-', '_', '.']).any(is_random))
}

fn mask_words(text: &str) -> String {
    let (mut masked, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find(is_in_word) {
        let end = rest[start..].find(|c| !is_in_word(c)).map_or(rest.len(), |length| start + length);
        let (word, after) = (&rest[start..end], &rest[end..]);
        masked += &rest[..start];
        masked += if looks_like_a_key(word) { MASK } else { word };
        rest = after;
        if let Some((start, end)) = secret_after(word, after) {
            masked += &after[..start];
            masked += MASK;
            rest = &after[end..];
        }
    }
    masked + rest
}

/// Asked of most words, so those that cannot be are told apart without allocating.
fn names_a_secret(word: &str) -> bool {
    let holds = |part: &str| word.as_bytes().windows(part.len()).any(|run| run.eq_ignore_ascii_case(part.as_bytes()));
    ["key", "token", "pass", "secret", "cred", "auth", "cookie", "_pwd"].into_iter().any(holds)
        && secret::is_secret_name(word)
}

/// Where in `after` the secret lies that `word` introduces.
fn secret_after(word: &str, after: &str) -> Option<(usize, usize)> {
    if let Some(address) = after.strip_prefix("://") {
        let login = address.split(|c: char| c.is_whitespace() || c == '/').next()?.rsplit_once('@')?.0;
        return Some((3 + login.find(':').map_or(0, |colon| colon + 1), 3 + login.len()));
    }
    let is_scheme = word.eq_ignore_ascii_case("bearer") || word == "Basic";
    let value = after.trim_start_matches(['"', '\'', ' ', '\t', '=', ':']);
    let gap = &after[..after.len() - value.len()];
    if matches!(word, "-u" | "--user") {
        let login = value.split([' ', '\n', '"', '\'']).next()?;
        let password = login.split_once(':')?.1;
        return password
            .contains(char::is_alphabetic)
            .then_some((gap.len() + login.len() - password.len(), gap.len() + login.len()));
    }
    if gap.is_empty() || gap.contains("::") || !(is_scheme || names_a_secret(word)) {
        return None;
    }
    let is_assigned = gap.contains(['=', ':']) || word.starts_with("--");
    let quote = gap.chars().last().filter(|c| matches!(c, '"' | '\''));
    let ends = |c: char| quote.map_or(c.is_whitespace() || matches!(c, '"' | '\''), |quote| c == quote || c == '\n');
    let value = value.split(ends).next()?;
    // `key: String` and `token = next()` are code, and `Basic usage` is prose.
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_literal = match is_assigned {
        true => has_digit || quote.is_some() || gap == "=" || word.to_ascii_lowercase().contains("passw"),
        false => has_digit && (is_scheme || (value.len() >= 8 && value.contains(char::is_alphabetic))),
    };
    let is_secret = is_literal && value.len() >= 6 && !value.starts_with('$');
    is_secret.then_some((gap.len(), gap.len() + value.len()))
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
        cases.into_iter().for_each(|(text, expected)| assert_eq!(clean(text), expected));
    }

    #[test]
    fn code_prose_and_ids_stay() {
        let kept = [
            "fn get(key: String) { let token = lexer.next(); Key::from_u8(1) }",
            "Basic usage: set API_KEY=$FROM_VAULT in /home/somebody, see https://example.com/a@b",
            "commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904 of 123e4567-e89b-12d3-a456-426614174000, é",
        ];
        kept.into_iter().for_each(|text| assert_eq!(clean(text), text));
    }
}
