//! Masks the secrets in config before it is shown. A reference such as `$API_KEY` is no secret, and stays readable.

use std::collections::HashSet;

use crush_domain::environment::Environment;
use crush_domain::secret::{self, Secret};
use serde_json::Value;

use crate::json::Object;

const MASK: &str = "[redacted]";
/// The objects in which any value may be a secret.
const SECRET_SECTIONS: [&str; 5] = ["env", "extra_headers", "headers", "oauth", "oauth_token"];
/// A key, a flag or a header whose name ends with one of these words holds a secret.
const SECRET_WORDS: [&str; 7] = ["key", "token", "secret", "password", "authorization", "bearer", "credentials"];
/// The keys under which commands and addresses are, in which a secret may have no label.
const FREE_TEXT_KEYS: [&str; 10] = [
    "custom_tools",
    "api_key",
    "aws_auth_refresh",
    "base_url",
    "env",
    "extra_body",
    "hooks",
    "lsp",
    "mcp",
    "metrics_endpoint",
];
const MIN_API_KEY_BYTES: usize = 12;
/// A script's shorter words are never masked.
const MIN_MASKED_TOKEN_BYTES: usize = 16;

/// Masks the value of the setting at `path`. `previous_item` is the item before it in a list, which may be a flag
/// such as `--token`.
pub(crate) fn setting(path: &[&str], previous_item: Option<&str>, value: &Value) -> Value {
    match value {
        Value::String(text) => {
            let is_literal = !text.is_empty() && !is_reference(text);
            if is_literal && is_secret_setting(path, previous_item, text) {
                return MASK.into();
            }
            command_line(text).into()
        }
        Value::Array(items) => {
            let mut masked = Vec::new();
            let mut previous_item = None;
            for item in items {
                masked.push(setting(path, previous_item, item));
                previous_item = item.as_str();
            }
            masked.into()
        }
        Value::Object(object) => {
            let mut masked = Object::new();
            for (key, inner) in object {
                let inner_path = [path, &[key]].concat();
                masked.insert(key.clone(), setting(&inner_path, None, inner));
            }
            masked.into()
        }
        other => other.clone(),
    }
}

fn is_secret_setting(path: &[&str], previous_item: Option<&str>, text: &str) -> bool {
    let is_database_url = path == ["options", "storage"] && text.contains(':');
    let is_in_secret_section = path.iter().rev().skip(1).any(|key| SECRET_SECTIONS.contains(key));
    let has_secret_name = path.last().is_some_and(|key| names_secret(key));
    let follows_secret_flag = previous_item.is_some_and(|flag| flag.starts_with('-') && names_secret(flag));
    is_database_url || is_in_secret_section || has_secret_name || follows_secret_flag
}

/// Masks a whole config for another program. Commands and addresses also lose anything that looks random, since a
/// secret in them may have no label.
pub(crate) fn document(config: &Object, env: &Environment) -> Value {
    let mut masked = setting(&[], None, &config.clone().into());
    scrub_free_text(&mut masked, env);
    masked
}

/// Scrubs whatever lies under one of the [`FREE_TEXT_KEYS`], at any depth.
fn scrub_free_text(value: &mut Value, env: &Environment) {
    match value {
        Value::Array(items) => {
            for item in items {
                scrub_free_text(item, env);
            }
        }
        Value::Object(object) => {
            for (key, inner) in object {
                if FREE_TEXT_KEYS.contains(&key.as_str()) {
                    scrub_all_text(inner, env);
                } else {
                    scrub_free_text(inner, env);
                }
            }
        }
        _ => {}
    }
}

fn scrub_all_text(value: &mut Value, env: &Environment) {
    crate::json::replace_texts(value, &|text| secret::scrub(text, env));
}

/// The secrets that are written out in `value`, which is under `key`.
pub(crate) fn secrets(key: &str, value: &Value) -> Vec<Secret> {
    match value {
        Value::String(text) if names_secret(key) && !is_reference(text) => vec![Secret::new(text)],
        Value::String(text) if text.contains("://") => secrets_in_query(text),
        Value::Object(object) => secrets_in(object),
        Value::Array(arguments) => secret_arguments(arguments),
        _ => Vec::new(),
    }
}

/// The secrets that are written out anywhere in `object`.
pub(crate) fn secrets_in(object: &Object) -> Vec<Secret> {
    object.iter().flat_map(|(key, value)| secrets(key, value)).collect()
}

/// The values of secret settings that run a command, such as `$(cat ~/key)`, anywhere in `object`.
pub(crate) fn secret_commands(object: &Object) -> Vec<&str> {
    let mut commands = Vec::new();
    for (key, value) in object {
        match value {
            Value::String(text) if text.contains("$(") && names_secret(key) => commands.push(text.as_str()),
            Value::Object(inner) => commands.extend(secret_commands(inner)),
            _ => {}
        }
    }
    commands
}

/// The values of a URL's parameters such as `?api_key=VALUE`.
fn secrets_in_query(url: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    for parameter in url.split(['?', '&', '#']).skip(1) {
        if let Some((name, value)) = parameter.split_once('=')
            && names_secret(name)
            && !is_reference(value)
        {
            found.push(Secret::new(value));
        }
    }
    found
}

/// The secrets among a command's arguments: in URLs, and after flags such as `--api-key VALUE` and `--token=VALUE`.
fn secret_arguments(arguments: &[Value]) -> Vec<Secret> {
    let mut found = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        found.extend(secrets("", argument));
        let Some(flag) = argument.as_str().filter(|argument| argument.starts_with('-')) else { continue };
        if let Some((name, value)) = flag.split_once('=') {
            found.extend(secrets(name, &value.into()));
        } else if let Some(value) = arguments.get(index + 1) {
            found.extend(secrets(flag, value));
        }
    }
    found
}

/// Masks the API keys in a script. Only long, plain tokens are masked, so that a script which is shown for trust
/// cannot hide a command behind the mask.
pub(crate) fn script(script: &str) -> String {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
    let fully_masked = command_line(script);
    let harmless_tokens: HashSet<_> = fully_masked.split(is_separator).collect();
    let mut shown = String::new();
    for piece in script.split_inclusive(is_separator) {
        let token = piece.trim_end_matches(is_separator);
        if token.len() >= MIN_MASKED_TOKEN_BYTES && !harmless_tokens.contains(token) {
            shown.push_str(&piece.replace(token, MASK));
        } else {
            shown.push_str(piece);
        }
    }
    shown
}

/// Whether a file's text holds something that looks like an API key.
pub(crate) fn has_api_key(text: &str) -> bool {
    script(text) != text
}

/// Masks every word of a command line that looks like a secret, or follows a label such as `--token`.
fn command_line(text: &str) -> String {
    let is_separator = |c: char| c.is_whitespace() || "\"'()".contains(c);
    let mut masked = String::new();
    let mut follows_label = false;
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        if word.is_empty() || word == "\\" {
            masked.push_str(piece);
            continue;
        }
        let is_label = names_secret(word) && (word.starts_with('-') || word.ends_with([':', '=']) || word == "Bearer");
        let is_labelled_secret = follows_label && !is_label && !word.starts_with(['-', '$']);
        if is_labelled_secret {
            masked.push_str(MASK);
        } else {
            masked.push_str(&single_word(word));
        }
        masked.push_str(&piece[word.len()..]);
        follows_label = is_label;
    }
    masked
}

/// Masks a word that shows by itself that it holds a secret.
fn single_word(word: &str) -> String {
    if word.starts_with('$') {
        return word.to_owned();
    }
    if word.len() >= MIN_API_KEY_BYTES && secret::starts_like_a_key(word) {
        return MASK.to_owned();
    }
    if let Some((scheme, rest)) = word.split_once("://") {
        return url(scheme, rest);
    }
    match word.split_once('=') {
        Some((name, value)) if names_secret(name) && !value.is_empty() && !value.starts_with('$') => {
            format!("{name}={MASK}")
        }
        _ => word.to_owned(),
    }
}

/// Masks the user, the password and the query of a URL. `rest` is what follows its `://`.
fn url(scheme: &str, rest: &str) -> String {
    let address = rest.split('?').next().unwrap_or(rest);
    let mut masked = match address.rsplit_once('@') {
        Some((_, host)) => format!("{scheme}://{MASK}@{host}"),
        None => format!("{scheme}://{address}"),
    };
    if rest.contains('?') {
        masked.push('?');
        masked.push_str(MASK);
    }
    masked
}

fn names_secret(name: &str) -> bool {
    let name = name.trim_end_matches([':', '=']).to_lowercase();
    SECRET_WORDS.iter().any(|word| name.ends_with(word))
}

/// Whether the text is just a variable or a command, perhaps after a scheme such as `Bearer`.
fn is_reference(text: &str) -> bool {
    let text = ["Bearer ", "Basic "].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
    let Some(rest) = text.strip_prefix('$') else { return false };
    let is_variable = rest.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || "_{}".contains(c));
    let is_command = rest.starts_with('(') && rest.ends_with(')');
    is_variable || is_command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literal_secrets_are_masked_and_references_are_not() {
        for (key, previous_item, written, shown) in [
            ("providers.p.api_key", None, "abc", MASK),
            ("providers.p.api_key", None, "${MY_KEY}", "${MY_KEY}"),
            ("providers.p.api_key", None, "${MY_KEY:-abc}", MASK),
            ("providers.p.api_key", None, "$(echo sk-0123456789)", "$(echo [redacted])"),
            ("mcp.m.headers.X", None, "Bearer $(pass show x)", "Bearer $(pass show x)"),
            ("mcp.m.env.X", None, "abc", MASK),
            ("mcp.m.oauth_token.client.id", None, "abc", MASK),
            ("mcp.m.args", Some("--api-key"), "abc", MASK),
            ("mcp.m.args", None, "--token=abc", "--token=[redacted]"),
            ("mcp.m.url", None, "https://me:pw@host/x?k=v", "https://[redacted]@host/x?[redacted]"),
            (
                "hooks.Stop.command",
                None,
                "c -H 'Authorization: Bearer a' x",
                "c -H 'Authorization: Bearer [redacted]' x",
            ),
            ("models.large.model", None, "gpt-5", "gpt-5"),
        ] {
            let path: Vec<_> = key.split('.').collect();
            assert_eq!(setting(&path, previous_item, &written.into()), shown);
        }
    }
}
