//! Keeps credentials out of what tools return, so that they never reach a model's provider.
//!
//! A credential is replaced with a mask such as `[masked:3fa9]`. The digits tell one credential from another, so that
//! an edit of a file can put back the one that the file already holds.

mod detect;
mod stream;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::detect::{
    MASK_START, assigned_credentials, cut_pieces, is_path, private_key_lines, url_passwords, vendor_tokens,
};
pub use self::stream::StreamMasker;
use crate::secret::Secret;
use crate::session::SessionId;
use crate::tool::builtin;

/// How the terminal codes for colours start.
const COLOR_START: &str = "\x1b[";
const MASK_DIGITS: usize = 4;
/// A shorter value is more likely to be an ordinary word than a credential.
const MIN_CREDENTIAL_BYTES: usize = 12;

/// Replaces credentials with masks in one session, and masks with credentials again.
#[derive(Clone, Default)]
pub struct Masker {
    credentials: Vec<String>,
    /// Seeds the digits of masks. It comes from the session's id, which providers never see, so that they cannot use
    /// the digits to confirm a guess.
    seed: u64,
}

impl Masker {
    /// Creates a masker for the `known` secrets. Values that are short or look like paths are not masked.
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

    /// Masks every known credential, and anything that has the form of one, such as a private key or a password in a
    /// URL.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        // Colour codes can split a credential, as those of `grep --color` do.
        if text.contains(COLOR_START) {
            let plain = without_colors(text);
            if plain.len() < text.len() && !self.find(&plain).is_empty() {
                return self.mask_as_it_is(&plain).into_owned().into();
            }
        }
        self.mask_as_it_is(text)
    }

    fn mask_as_it_is<'a>(&self, text: &'a str) -> Cow<'a, str> {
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

    /// Returns the ranges of the credentials in `text`, in order. Ranges that overlap are joined.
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

/// Refuses a command, or a call of an MCP tool or a custom tool, whose arguments hold a mask, since it could write the mask anywhere. The error is
/// for the model.
pub fn check_arguments(tool: &str, arguments: &str) -> Result<(), String> {
    let may_write_anywhere = tool == "bash" || builtin::find(tool).is_none();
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
        if digits.bytes().all(|digit| digit.is_ascii_hexdigit()) { Some(mask) } else { None }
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

/// Strips the scheme from a header value such as `Bearer abc`, since the token may appear without it.
fn without_scheme(value: &str) -> &str {
    match value.split_once(' ') {
        Some((scheme, token)) if ["bearer", "basic", "token"].contains(&&*scheme.to_ascii_lowercase()) => token,
        _ => value,
    }
}

/// Removes the codes that set a colour or clear the rest of a line.
fn without_colors(text: &str) -> String {
    let mut pieces = text.split(COLOR_START);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_numbers = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        if let Some(rest) = after_numbers.strip_prefix(['m', 'K']) {
            plain += rest;
        } else {
            plain += COLOR_START;
            plain += piece;
        }
    }
    plain
}
