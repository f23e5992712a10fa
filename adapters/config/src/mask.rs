//! Config as it may be shown: with its literal secrets masked, and references to secrets left readable.

use std::collections::HashSet;

use crush_domain::environment::Environment;
use crush_domain::secret::{self, Secret};
use serde_json::Value;

use crate::json::Object;

const MASK: &str = "[redacted]";
/// Objects in which any value may be a secret.
const SECRET_SECTIONS: [&str; 5] = ["env", "extra_headers", "headers", "oauth", "oauth_token"];
const SECRET_WORDS: [&str; 7] = ["key", "token", "secret", "password", "authorization", "bearer", "credentials"];
const FREE_TEXT: [&str; 9] =
    ["api_key", "aws_auth_refresh", "base_url", "env", "extra_body", "hooks", "lsp", "mcp", "metrics_endpoint"];
const KEY_PREFIXES: [&str; 6] = ["sk-", "sk_", "ghp_", "gho_", "github_pat_", "xox"];

/// `label` is the item before this one in a list, which may be a flag such as `--token`.
pub(crate) fn value(path: &[&str], label: Option<&str>, value: &Value) -> Value {
    match value {
        Value::String(written) => {
            let is_secret = (path == ["options", "storage"] && written.contains(':'))
                || path.iter().rev().skip(1).any(|key| SECRET_SECTIONS.contains(key))
                || path.last().is_some_and(|key| names_secret(key))
                || label.is_some_and(|flag| flag.starts_with('-') && names_secret(flag));
            if is_secret && !written.is_empty() && !is_reference(written) { MASK.into() } else { text(written).into() }
        }
        Value::Array(items) => {
            let labels = std::iter::once(None).chain(items.iter().map(Value::as_str));
            items.iter().zip(labels).map(|(item, label)| self::value(path, label, item)).collect()
        }
        Value::Object(object) => {
            object.iter().map(|(key, inner)| (key, self::value(&[path, &[key]].concat(), None, inner))).collect()
        }
        other => other.clone(),
    }
}

/// For another program. Commands and addresses lose anything that looks random too, since a key may have no label.
pub(crate) fn document(config: &Object, env: &Environment) -> Value {
    fn scrub(value: &mut Value, is_free_text: bool, env: &Environment) {
        match value {
            Value::String(text) if is_free_text => *text = secret::scrub(text, env),
            Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, is_free_text, env)),
            Value::Object(object) => {
                for (key, inner) in object {
                    scrub(inner, is_free_text || FREE_TEXT.contains(&key.as_str()), env);
                }
            }
            _ => {}
        }
    }
    let mut masked = value(&[], None, &config.clone().into());
    scrub(&mut masked, false, env);
    masked
}

pub(crate) fn secrets(key: &str, value: &Value) -> Vec<Secret> {
    match value {
        Value::String(written) if names_secret(key) && !is_reference(written) => vec![Secret::new(written)],
        Value::Object(object) => object.iter().flat_map(|(key, inner)| secrets(key, inner)).collect(),
        Value::Array(arguments) => secret_arguments(arguments),
        _ => Vec::new(),
    }
}

/// The values of flags such as `--api-key VALUE` and `--token=VALUE`.
fn secret_arguments(arguments: &[Value]) -> Vec<Secret> {
    let mut found = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let Some(flag) = argument.as_str().filter(|argument| argument.starts_with('-')) else { continue };
        match (flag.split_once('='), arguments.get(index + 1)) {
            (Some((name, value)), _) => found.extend(secrets(name, &value.into())),
            (None, Some(value)) => found.extend(secrets(flag, value)),
            (None, None) => {}
        }
    }
    found
}

/// Masks only long, plain tokens, so that a script that is shown for trust cannot hide a command this way.
pub(crate) fn keys(script: &str) -> String {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
    let masked = text(script);
    let kept: HashSet<_> = masked.split(is_gap).collect();
    let shown = |piece: &str| match piece.trim_end_matches(is_gap) {
        token if token.len() >= 16 && !kept.contains(token) => piece.replace(token, MASK),
        _ => piece.to_owned(),
    };
    script.split_inclusive(is_gap).map(shown).collect()
}

/// Masks what looks like a secret in a command line, a script or a URL.
fn text(text: &str) -> String {
    let (mut masked, mut follows_label) = (String::new(), false);
    for piece in text.split_inclusive(|c: char| c.is_whitespace() || "\"'()".contains(c)) {
        let word = piece.trim_end_matches(|c: char| c.is_whitespace() || "\"'()".contains(c));
        if word.is_empty() || word == "\\" {
            masked += piece;
            continue;
        }
        let is_label = names_secret(word) && (word.starts_with('-') || word.ends_with([':', '=']) || word == "Bearer");
        let is_key = word.len() >= 12 && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
        masked += &match word.split_once('=') {
            _ if word.starts_with('$') => word.to_owned(),
            _ if is_key || (follows_label && !is_label && !word.starts_with('-')) => MASK.to_owned(),
            _ if word.contains("://") => url(word),
            Some((name, value)) if names_secret(name) && !value.is_empty() && !value.starts_with('$') => {
                format!("{name}={MASK}")
            }
            _ => word.to_owned(),
        };
        masked += &piece[word.len()..];
        follows_label = is_label;
    }
    masked
}

fn url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (address, query) = rest.split_once('?').map_or((rest, String::new()), |(start, _)| (start, format!("?{MASK}")));
    match address.rsplit_once('@') {
        Some((_, host)) => format!("{scheme}://{MASK}@{host}{query}"),
        None => format!("{scheme}://{address}{query}"),
    }
}

fn names_secret(name: &str) -> bool {
    let name = name.trim_end_matches([':', '=']).to_lowercase();
    SECRET_WORDS.iter().any(|word| name.ends_with(word))
}

/// A variable or a command, alone or after a scheme such as `Bearer`.
fn is_reference(text: &str) -> bool {
    let text = ["Bearer ", "Basic "].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || "_{}".contains(c));
    text.strip_prefix('$').is_some_and(|rest| is_name(rest) || (rest.starts_with('(') && rest.ends_with(')')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literal_secrets_go_and_references_stay() {
        for (key, label, written, shown) in [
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
            assert_eq!(value(&key.split('.').collect::<Vec<_>>(), label, &written.into()), shown);
        }
    }
}
