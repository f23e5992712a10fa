//! Keeping credentials out of what tools return.
//!
//! A credential is replaced with a mask such as `[masked:3fa9]`. The digits tell one credential from another, so
//! that an edit of a file can put back the one that the file already holds.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::secret::Secret;
use crate::session::SessionId;
use crate::tool::builtin;

const MASK_START: &str = "[masked:";
const MASK_DIGITS: usize = 4;
/// A shorter value is more likely to be an ordinary word than a credential.
const MIN_CREDENTIAL_BYTES: usize = 12;
/// A shorter piece of a credential may be a prefix that all keys of its vendor share.
const MIN_PIECE_BYTES: usize = 16;
/// A URL's user name of this length, with no password after it, is a token.
const MIN_TOKEN_BYTES: usize = 20;
/// These vendors start their tokens so that scanners can recognise them.
const VENDOR_PREFIXES: [&str; 10] =
    ["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-ant-", "sk-proj-"];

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
const MAX_PRIVATE_KEY_BYTES: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Masker {
    credentials: Vec<String>,
    /// Comes from the session's id, which providers never see, so that a mask's digits cannot confirm a guess.
    seed: u64,
}

impl Masker {
    pub fn new(known: &[Secret], session: &SessionId) -> Self {
        let mut credentials = Vec::new();
        for secret in known {
            // Tools number and cut lines, so each line of a private key is looked for by itself.
            let is_multiline = secret.expose().trim().contains('\n');
            for line in secret.expose().lines() {
                let value = without_scheme(line.trim());
                let is_framing = is_multiline && value.contains(' ');
                if value.len() >= MIN_CREDENTIAL_BYTES && !is_framing && !is_path(value) {
                    credentials.push(value.to_owned());
                }
            }
        }
        credentials.sort_unstable();
        credentials.dedup();
        Self { credentials, seed: xxh3_64(format!("mask {}", session.0).as_bytes()) }
    }

    /// Masks every known credential, and what is one by its form, such as a private key or a password in a URL.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.find(text);
        if found.is_empty() {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for range in found {
            masked += &text[copied..range.start];
            copied = range.end;
            masked += &self.mask_for(&text[range]);
        }
        (masked + &text[copied..]).into()
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    pub fn mask_json(&self, value: &mut Value) {
        for_each_string(value, &mut |text| self.mask_in_place(text));
    }

    /// Replaces each mask in `text` that stands for a credential in `file` with that credential.
    ///
    /// Any other mask is an error for the model, unless the file holds that very text. So a mask is never written in
    /// place of a credential, and a credential is never copied to another file.
    pub fn unmask(&self, text: &str, file: &[u8]) -> Result<String, String> {
        let mut unmasked = text.to_owned();
        if !contains_mask(text) {
            return Ok(unmasked);
        }
        let file = String::from_utf8_lossy(file);
        let mut credentials: Vec<_> = self.find(&file).into_iter().map(|range| &file[range]).collect();
        credentials.sort_unstable();
        credentials.dedup();
        let mut masks: Vec<_> = masks_in(text).collect();
        masks.sort_unstable();
        masks.dedup();
        for mask in masks {
            let meant: Vec<_> = credentials.iter().filter(|credential| self.mask_for(credential) == mask).collect();
            match meant[..] {
                [credential] => unmasked = unmasked.replace(mask, credential),
                [] if file.contains(mask) => {}
                _ => {
                    return Err(format!(
                        "Nothing was written: {mask} stands for a secret that is not in this file. Refer to the \
                         secret by its variable, or leave a placeholder for the user to fill in."
                    ));
                }
            }
        }
        Ok(unmasked)
    }

    /// Does what [`Self::unmask`] does to each string of a call's arguments.
    pub fn unmask_json(&self, value: &mut Value, file: &[u8]) -> Result<(), String> {
        let mut outcome = Ok(());
        for_each_string(value, &mut |text| match self.unmask(text, file) {
            Ok(unmasked) => *text = unmasked,
            Err(refusal) => outcome = Err(refusal),
        });
        outcome
    }

    fn mask_for(&self, credential: &str) -> String {
        format!("{MASK_START}{:04x}]", xxh3_64_with_seed(credential.as_bytes(), self.seed) & 0xffff)
    }

    /// The places of credentials in `text`, in order. Those that overlap are joined.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = url_passwords(text);
        ranges.extend(vendor_tokens(text));
        ranges.extend(assigned_credentials(text));
        ranges.extend(private_key_lines(text));
        for credential in &self.credentials {
            ranges.extend(
                memchr::memmem::find_iter(text.as_bytes(), credential)
                    .map(|position| position..position + credential.len()),
            );
            ranges.extend(cut_pieces(text, credential));
        }
        ranges.sort_unstable_by_key(|range| range.start);
        let mut joined: Vec<Range<usize>> = Vec::new();
        for range in ranges {
            match joined.last_mut() {
                Some(last) if range.start < last.end => last.end = last.end.max(range.end),
                _ => joined.push(range),
            }
        }
        joined
    }
}

/// A command or an MCP server may write its arguments anywhere, so they must not hold a mask.
pub fn check_arguments(tool: &str, arguments: &str) -> Result<(), String> {
    let may_write_anywhere = tool == "bash" || tool.starts_with(builtin::MCP_PREFIX);
    match masks_in(arguments).next() {
        Some(mask) if may_write_anywhere => Err(format!(
            "Nothing was run: {mask} only stands for a secret, and is not its value. Refer to the secret by its \
             variable, or change the file that holds it with edit."
        )),
        _ => Ok(()),
    }
}

pub fn contains_mask(text: &str) -> bool {
    masks_in(text).next().is_some()
}

fn masks_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(MASK_START).filter_map(|(start, _)| {
        let mask = text.get(start..=start + MASK_START.len() + MASK_DIGITS)?;
        let digits = mask.strip_prefix(MASK_START)?.strip_suffix(']')?;
        digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(mask)
    })
}

fn for_each_string(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => {
            for item in items {
                for_each_string(item, visit);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                for_each_string(field, visit);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn without_scheme(value: &str) -> &str {
    match value.split_once(' ') {
        Some((scheme, token)) if ["bearer", "basic", "token"].contains(&&*scheme.to_ascii_lowercase()) => token,
        _ => value,
    }
}

/// Variables such as `SSH_KEY` hold the path of a secret, which the model needs to see. Base64 can start with a slash
/// too, but mixes digits and capitals and has no dot.
fn is_path(value: &str) -> bool {
    let is_base64 = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && value.bytes().any(|byte| byte.is_ascii_uppercase());
    ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start)) && !is_base64
}

/// A tool may have cut its output inside a credential, which leaves the credential's start or its end.
fn cut_pieces(text: &str, credential: &str) -> Vec<Range<usize>> {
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
        ranges.push(end - pairs.take_while(|(found, known)| found == known).count()..end);
    }
    ranges
}

fn vendor_tokens(text: &str) -> Vec<Range<usize>> {
    let is_in_token = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let mut ranges = Vec::new();
    for prefix in VENDOR_PREFIXES {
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

/// The values in lines such as `API_TOKEN=3f9a…`, as any `.env` file or a list of variables has them.
fn assigned_credentials(text: &str) -> Vec<Range<usize>> {
    let is_in_value = |c: char| c.is_ascii_alphanumeric() || "-_.+/=".contains(c);
    let mut ranges = Vec::new();
    for ending in CREDENTIAL_NAME_ENDINGS {
        for position in memchr::memmem::find_iter(text.as_bytes(), ending) {
            let after_name = &text[position + ending.len()..];
            // Source code puts spaces around the sign, and of the files with credentials only AWS's do.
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

/// The lines of Base64 in each PEM block that holds a private key.
fn private_key_lines(text: &str) -> Vec<Range<usize>> {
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

fn url_passwords(text: &str) -> Vec<Range<usize>> {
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

/// Whether this is how source code or a template says where a password goes, or a mask.
fn is_placeholder(password: &str) -> bool {
    password.bytes().all(|byte| byte == b'*')
        || password.starts_with(['$', '['])
        || password.contains(['{', '}'])
        || matches!(password, "%s" | "%v")
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-0123456789abcdef";

    fn masker(known: &[&str]) -> Masker {
        let known: Vec<_> = known.iter().map(|value| Secret::new(*value)).collect();
        Masker::new(&known, &SessionId("session".into()))
    }

    /// The masked text, with `#` for each mask.
    fn shown(masker: &Masker, text: &str) -> String {
        let masked = masker.mask(text).into_owned();
        masks_in(&masked).fold(masked.clone(), |shown, mask| shown.replace(mask, "#"))
    }

    #[test]
    fn known_credentials_and_passwords_in_urls_are_masked() {
        let private_key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----";
        let masker = masker(&[KEY, "Bearer abcdefghijklmnop", "/wJalrXUtnFEMI/K7MDENG", private_key]);
        for (text, expected) in [
            ("A=sk-0123456789abcdef\nB=abcdefghijklmnop", "A=#\nB=#"),
            ("GH=ghp_0123456789abcdefghijABCDEFGHIJ012345, or ghp_yours", "GH=#, or ghp_yours"),
            ("cut sk-0123456789abcd…123456789abcdef, …-0123456789abcdef", "cut #…123456789abcdef, …#"),
            ("/wJalrXUtnFEMI/K7MDENG", "#"),
            ("2|MIIEvQIBADANBgkq\n3|hkiG9w0BAQEFAASC", "2|#\n3|#"),
            ("postgres://me:p@ss@db/x redis://:pw@cache", "postgres://me:#@db/x redis://:#@cache"),
            ("origin https://ghp_0123456789abcdefghij@github.com/a (fetch)", "origin https://#@github.com/a (fetch)"),
            ("https://ghp_0123456789abcdefghij:x-oauth-basic@github.com", "https://#@github.com"),
            ("https://me:sk-0123456789abcdef@host", "https://me:#@host"),
        ] {
            assert_eq!(shown(&masker, text), expected);
        }
    }

    #[test]
    fn private_keys_and_assigned_credentials_are_masked_without_being_known() {
        let line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
        let key = "-----BEGIN RSA PRIVATE KEY-----\n2|@\n3|@\n-----END RSA PRIVATE KEY-----";
        let in_json = r"-----BEGIN PRIVATE KEY-----\n@\n@\n-----END PRIVATE KEY-----\n";
        for text in [key, in_json, "export A_TOKEN='@'\n//npm/:_authToken=@\naws_secret_access_key = @"] {
            assert_eq!(shown(&masker(&[]), &text.replace('@', line)), text.replace('@', "#"));
        }
        let code = "TOKEN=base64.urlsafe_b64encode(x) API_KEY=$OTHER_API_KEY_1234 MAX_TOKEN = limits.tokens_per_step2";
        assert_eq!(masker(&[]).mask(code), code);
    }

    #[test]
    fn short_values_paths_and_placeholders_stay() {
        let masker = masker(&["development", "/home/me/.ssh/id_ed25519"]);
        for text in [
            "development /home/me/.ssh/id_ed25519",
            "ssh://git@github.com/a http://localhost:3000/@me https://host:8443?to=a@b",
            "postgres://me:${PASSWORD}@db postgres://{user}:{password}@db mysql://%s:%s@db https://me:***@host",
        ] {
            assert_eq!(masker.mask(text), text);
        }
    }

    #[test]
    fn masking_twice_changes_nothing_more() {
        let masker = masker(&[KEY]);
        let text = format!("{KEY} postgres://me:secret@db https://ghp_0123456789abcdefghij@host");
        let once = masker.mask(&text);
        assert_eq!(masker.mask(&once), once);
    }

    #[test]
    fn a_mask_is_put_back_only_in_the_file_that_holds_its_credential() {
        let masker = masker(&[KEY]);
        let file = format!("key = {KEY}\nurl = postgres://me:secret@db\n");
        let masked = masker.mask(&file);

        assert_eq!(masker.unmask(&masked, file.as_bytes()).unwrap(), file);
        assert!(masker.unmask(&masked, b"another file").unwrap_err().contains("not in this file"));
        assert_eq!(masker.unmask(&masked, masked.as_bytes()).unwrap(), masked);
    }
}
