//! The workspace's `.env`.

use std::path::Path;

use crush_domain::settings::Environment;
use crush_ports::protocol::UntrustedFile;

use crate::file;
use crate::trust::{self, Gate, Kind};

/// Adds its variables to `env` if it is trusted. It overrides nothing, and never steers Crush itself.
pub(crate) fn apply(path: &Path, env: &mut Environment, gate: &mut Gate, warnings: &mut Vec<String>) {
    // Another program may own the file and its dialect, so nothing in it stops us from starting.
    let Ok(Some(text)) = file::read(path) else { return };
    let entries: Vec<_> = dotenvy::from_read_iter(text.as_bytes()).collect();
    let broken = entries.iter().filter(|entry| entry.is_err()).count();
    let is_new = |(name, value): &(String, String)| {
        !name.starts_with("CRUSH_") && env.get(name).is_none() && !value.contains('\0')
    };
    let variables: Vec<_> = entries.into_iter().flatten().filter(is_new).collect();
    if variables.is_empty() {
        return;
    }
    let content = variables.iter().map(|(name, _)| format!("{name}=…\n")).collect();
    let shown = UntrustedFile { path: path.to_owned(), reason: "sets environment variables".into(), content };
    if gate.admit(shown, Kind::Variables, trust::text_fingerprint(path, &text)) {
        variables.into_iter().for_each(|(name, value)| env.set(name, value));
        let advice = "quote values that hold spaces";
        warnings.extend(
            (broken > 0)
                .then(|| format!("{}: skipped {broken} line(s) that are not NAME=value; {advice}", path.display())),
        );
    }
}
