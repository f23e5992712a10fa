//! The workspace's `.env`.

mod parse;

use std::path::Path;

use crush_domain::environment::Environment;
use crush_domain::text;
use crush_ports::protocol::UntrustedFile;

use crate::file;
use crate::trust::{self, FileKind, TrustFilter};

/// The file's variables, if it is trusted. Those that `env` already has are left out, and so is every `CRUSH_*`.
///
/// Another program may own the file and its dialect, so nothing in it stops us from starting.
pub(crate) fn read(path: &Path, env: &Environment, trust: &mut TrustFilter, warnings: &mut Vec<String>) -> Environment {
    let text = match file::read(path) {
        Ok(text) => text.unwrap_or_default(),
        Err(failure) => {
            warnings.push(failure.message);
            return Environment::default();
        }
    };
    let parse::Parsed { mut variables, bad_lines } = parse::parse(&text, env);
    variables.retain(|(name, _)| !name.starts_with("CRUSH_") && env.get(name).is_none());
    if !variables.is_empty() {
        let content = variables.iter().map(|(name, _)| format!("{name}=…\n")).collect();
        let shown = UntrustedFile { path: path.to_owned(), reason: "sets environment variables".into(), content };
        if !trust.admit(shown, FileKind::Variables, trust::text_fingerprint(path, &text)) {
            return Environment::default();
        }
    }
    if !bad_lines.is_empty() {
        // A line is named by its number only, since it may hold a key.
        let numbers: Vec<_> = bad_lines.iter().map(usize::to_string).collect();
        let noun = if numbers.len() == 1 { "line" } else { "lines" };
        warnings.push(format!(
            "{}: skipped {noun} {}; write NAME=value, and close every quote that starts a value",
            path.display(),
            text::one_line(&numbers.join(", "), 100),
        ));
    }
    variables.into_iter().collect()
}

/// The variables of the usual `.env` files in `folder`, trusted or not. They serve only to mask credentials, which
/// the project's own programs read from these files and may print.
pub(crate) fn variables_to_mask(folder: &Path, env: &Environment) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for name in [".env", ".env.local", ".env.development", ".env.production", ".envrc"] {
        if let Ok(Some(text)) = file::read(&folder.join(name)) {
            variables.extend(parse::parse(&text, env).variables);
        }
    }
    variables
}
