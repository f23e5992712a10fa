//! Reads `.env` files. The workspace's own can give Crush its API keys, once it is trusted.

mod parse;

use std::path::Path;

use crush_domain::environment::Environment;
use crush_domain::text;
use crush_ports::protocol::UntrustedFile;

use crate::file;
use crate::trust::{FileKind, TrustFilter, fingerprint};

/// The files from which a project's programs commonly read their credentials.
const WELL_KNOWN_FILES: [&str; 5] = [".env", ".env.local", ".env.development", ".env.production", ".envrc"];

/// The variables of a `.env` file, if it is trusted. Those that `env` already has are left out, and so is every
/// `CRUSH_*`.
///
/// The file may belong to another program with its own dialect, so a mistake in it is only a warning.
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
        let is_trusted = trust.admit(shown, FileKind::Variables, fingerprint::of_text(path, &text));
        if !is_trusted {
            return Environment::default();
        }
    }
    if !bad_lines.is_empty() {
        warnings.push(bad_lines_warning(path, &bad_lines));
    }
    variables.into_iter().collect()
}

/// The warning names each line by its number only, since the line may hold an API key.
fn bad_lines_warning(path: &Path, bad_lines: &[usize]) -> String {
    let numbers: Vec<_> = bad_lines.iter().map(usize::to_string).collect();
    let noun = if numbers.len() == 1 { "line" } else { "lines" };
    format!(
        "{}: skipped {noun} {}; write NAME=value, and close every quote that starts a value",
        path.display(),
        text::one_line(&numbers.join(", "), 100),
    )
}

/// The variables of the well-known `.env` files in `folder`, trusted or not. They serve only to mask credentials,
/// which the project's own programs read from these files and may print.
pub(crate) fn variables_to_mask(folder: &Path, env: &Environment) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for name in WELL_KNOWN_FILES {
        if let Ok(Some(text)) = file::read(&folder.join(name)) {
            variables.extend(parse::parse(&text, env).variables);
        }
    }
    variables
}
