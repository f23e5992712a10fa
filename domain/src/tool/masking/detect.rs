//! Finds credentials in text. Each finder returns the byte ranges to mask.

use std::ops::Range;

use crate::secret::UNIQUE_KEY_PREFIXES;

/// Every mask starts with this text.
pub(super) const MASK_START: &str = "[masked:";
/// The shortest piece of a credential that is masked. A shorter one may be a prefix that all keys of its vendor share.
const MIN_PIECE_BYTES: usize = 16;
/// A URL's user name of this length, with no password after it, is a token.
const MIN_TOKEN_BYTES: usize = 20;

/// The endings of variables' names whose values are credentials in any text.
const CREDENTIAL_NAME_ENDINGS: [&str; 10] = [
    "API_KEY",
    "ACCESS_KEY",
    "PASSWORD",
    "PRIVATE_KEY",
    "SECRET",
    "SECRET_KEY",
    "TOKEN",
    "_authToken",
    "aws_secret_access_key",
    "aws_session_token",
];
/// A private key's lines are at least this long, apart from the last.
const MIN_KEY_LINE_BYTES: usize = 40;
/// The end of a private key is looked for within this distance, since a tool may have cut it off.
pub(super) const MAX_PRIVATE_KEY_BYTES: usize = 16 << 10;

/// Whether `value` looks like a path. Variables such as `SSH_KEY` hold the path of a secret, which the model needs to
/// see. Base64 can start with a slash too, but mixes digits and capitals and has no dot.
pub(super) fn is_path(value: &str) -> bool {
    let is_base64 = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && value.bytes().any(|byte| byte.is_ascii_uppercase());
    ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start)) && !is_base64
}

/// Finds the start or the end of `credential`, which is what remains if a tool has cut its output inside it.
pub(super) fn cut_pieces(text: &str, credential: &str) -> Vec<Range<usize>> {
    if credential.len() <= MIN_PIECE_BYTES || !credential.is_ascii() {
        return Vec::new();
    }
    let text = text.as_bytes();
    let credential = credential.as_bytes();
    let mut ranges = Vec::new();
    for start in memchr::memmem::find_iter(text, &credential[..MIN_PIECE_BYTES]) {
        let length = text[start..].iter().zip(credential).take_while(|(found, known)| found == known).count();
        ranges.push(start..start + length);
    }
    for position in memchr::memmem::find_iter(text, &credential[credential.len() - MIN_PIECE_BYTES..]) {
        let end = position + MIN_PIECE_BYTES;
        let pairs = text[..end].iter().rev().zip(credential.iter().rev());
        let length = pairs.take_while(|(found, known)| found == known).count();
        ranges.push(end - length..end);
    }
    ranges
}

/// Finds tokens that start with one of the [`UNIQUE_KEY_PREFIXES`].
pub(super) fn vendor_tokens(text: &str) -> Vec<Range<usize>> {
    let is_in_token = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let mut ranges = Vec::new();
    for prefix in UNIQUE_KEY_PREFIXES {
        for start in memchr::memmem::find_iter(text.as_bytes(), prefix) {
            if text[..start].ends_with(is_in_token) {
                continue;
            }
            let rest = text[start + prefix.len()..].split(|c| !is_in_token(c)).next().unwrap_or_default();
            if rest.len() >= MIN_TOKEN_BYTES && rest.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()) {
                ranges.push(start..start + prefix.len() + rest.len());
            }
        }
    }
    ranges
}

/// Finds the values in lines such as `API_TOKEN=3f9a…`, as in an `.env` file or a list of variables.
pub(super) fn assigned_credentials(text: &str) -> Vec<Range<usize>> {
    let is_in_value = |c: char| c.is_ascii_alphanumeric() || "-_.+/=".contains(c);
    let mut ranges = Vec::new();
    for ending in CREDENTIAL_NAME_ENDINGS {
        for position in memchr::memmem::find_iter(text.as_bytes(), ending) {
            let after_name = &text[position + ending.len()..];
            // Spaces around `=` usually mean source code. Among files of credentials, only AWS's have them.
            let after_name = if ending.starts_with("aws_") { after_name.trim_start_matches(' ') } else { after_name };
            let Some(assigned) = after_name.strip_prefix('=') else { continue };
            let rest = assigned.trim_start_matches([' ', '"', '\'']);
            let value = rest.split(|c| !is_in_value(c)).next().unwrap_or_default();
            let is_random = value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
            let is_call = rest[value.len()..].starts_with(['(', '[']);
            if value.len() >= MIN_PIECE_BYTES && is_random && !is_call && !is_path(value) {
                let start = text.len() - rest.len();
                ranges.push(start..start + value.len());
            }
        }
    }
    ranges
}

/// Finds the lines of Base64 in each PEM block that holds a private key.
pub(super) fn private_key_lines(text: &str) -> Vec<Range<usize>> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let mut ranges = Vec::new();
    for (position, label) in text.match_indices("PRIVATE KEY-----") {
        if !crate::text::tail(&text[..position], 30).contains("-----BEGIN") {
            continue;
        }
        let mut start = position + label.len();
        let block = crate::text::head(&text[start..], MAX_PRIVATE_KEY_BYTES).split("-----").next().unwrap_or_default();
        for run in block.as_bytes().split(|byte| !is_base64(byte)) {
            if run.len() >= MIN_KEY_LINE_BYTES {
                // In JSON, a line starts after the two characters of `\n`.
                let escape = usize::from(text.as_bytes()[start - 1] == b'\\');
                ranges.push(start + escape..start + run.len());
            }
            start += run.len() + 1;
        }
    }
    ranges
}

/// Returns the start of the last PEM block in `text`, if it may hold a private key and has not ended.
pub(super) fn open_private_key(text: &str) -> Option<usize> {
    let recent = crate::text::tail(text, MAX_PRIVATE_KEY_BYTES);
    let start = memchr::memmem::rfind(recent.as_bytes(), b"-----BEGIN")?;
    if recent[start..].contains("-----END") {
        return None;
    }
    Some(text.len() - recent.len() + start)
}

/// Finds passwords and tokens in the `user:password@` part of URLs.
pub(super) fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let ends_authority = |c: char| c.is_whitespace() || "/?#\"'`<>\\".contains(c);
    let mut ranges = Vec::new();
    for (position, separator) in text.match_indices("://") {
        let start = position + separator.len();
        let authority = text[start..].split(ends_authority).next().unwrap_or_default();
        let Some((login, _host)) = authority.rsplit_once('@') else { continue };
        let secret = match login.split_once(':') {
            // GitHub takes a token as the user name, with a password that means nothing.
            Some((user, "" | "x-oauth-basic")) if user.len() >= MIN_TOKEN_BYTES => login,
            Some((_user, password)) => password,
            None if login.len() >= MIN_TOKEN_BYTES && login.contains(|c: char| c.is_ascii_digit()) => login,
            None => continue,
        };
        if !is_placeholder(secret) && !login.starts_with(MASK_START) {
            let end = start + login.len();
            ranges.push(end - secret.len()..end);
        }
    }
    ranges
}

/// Whether `password` is a mask, or only marks where a password goes in source code or a template.
fn is_placeholder(password: &str) -> bool {
    password.bytes().all(|byte| byte == b'*')
        || password.starts_with(['$', '['])
        || password.contains(['{', '}'])
        || matches!(password, "%s" | "%v")
}
