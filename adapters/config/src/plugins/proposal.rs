//! An installation or an update that is ready, and that the user can still decline.

use crush_domain::text::{one_line, printable};

use super::candidate::Candidate;
use crate::sources::plugins::installed::{InstalledPlugin, PluginsFolder};

const MAX_NOTE_CHARS: usize = 600;

/// Hand this to [`Plugins::install`](super::Plugins::install) to carry it out.
pub struct Proposal {
    pub(super) candidate: Candidate,
    pub(super) folder: PluginsFolder,
    pub(super) replaced: Option<Replaced>,
}

/// How the installed version differs from the new one.
pub(super) struct Replaced {
    commit: Option<String>,
    declares_the_same: bool,
    changed_code: Vec<String>,
}

impl Proposal {
    pub(super) fn new(candidate: Candidate, folder: PluginsFolder, installed: Option<&InstalledPlugin>) -> Self {
        let replaced = installed.map(|installed| Replaced {
            commit: installed.record().ok().and_then(|record| record.commit),
            declares_the_same: candidate.declares_the_same_as(installed),
            changed_code: candidate.changed_code(installed),
        });
        Self { candidate, folder, replaced }
    }

    pub fn name(&self) -> &str {
        &self.candidate.name
    }

    /// Whether the user must agree. They need not for an update that leaves what runs as it is.
    pub fn needs_consent(&self) -> bool {
        self.replaced.as_ref().is_none_or(|old| !old.declares_the_same || !old.changed_code.is_empty())
    }

    /// Everything that the plugin would run or grant, as text that is safe for a terminal.
    pub fn description(&self) -> String {
        let Candidate { name, record, review, extension_kinds, notes, .. } = &self.candidate;
        let at_commit = record.commit.as_ref().map(|commit| format!(", at commit {commit}")).unwrap_or_default();
        let mut lines = vec![format!("The plugin {name} comes from {}{at_commit}.", safe_line(&record.source))];
        if !extension_kinds.is_empty() {
            lines.push(format!("It instructs the model through {}.", extension_kinds.join(", ")));
        }
        if review.is_empty() {
            lines.push("It runs nothing by itself, and grants nothing.".into());
        } else {
            lines.push("It would run or grant this, with your rights:".into());
            lines.extend(review.lines().iter().map(|line| format!("  {line}")));
        }
        for path in self.replaced.iter().flat_map(|old| &old.changed_code) {
            lines.push(format!("New or changed: {}", safe_line(path)));
        }
        lines.extend(notes.iter().map(|note| format!("Note: {}", safe_line(note))));
        lines.join("\n")
    }

    /// The sentence that tells the user that this has been carried out.
    pub fn outcome(&self) -> String {
        let Candidate { name, record, starts_disabled, .. } = &self.candidate;
        let Some(old) = &self.replaced else {
            let installed = format!("Installed {name} in {}.", self.folder.path.join(name).display());
            if *starts_disabled {
                return format!("{installed} It is off until you run `crush plugin enable {name}`.");
            }
            return installed;
        };
        match (&old.commit, &record.commit) {
            (Some(from), Some(to)) if from != to => format!("Updated {name} from {} to {to}.", safe_line(from)),
            _ => format!("Updated {name}."),
        }
    }
}

fn safe_line(text: &str) -> String {
    one_line(&printable(text), MAX_NOTE_CHARS)
}
