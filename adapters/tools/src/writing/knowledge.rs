//! Works out how much the model knows of a file that it wants to change, and how much a tool may tell it.

use std::path::Path;

use crush_domain::permission::{ResolvedPath, is_guarded};
use crush_domain::session::Digest;
use crush_domain::settings::Settings;
use crush_ports::tool::{ToolContext, ToolError};

/// What the model has seen of a file's present content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Knowledge {
    Current,
    /// Something else has changed the file, and the model has since viewed a part of it.
    Partial,
    /// Something else has changed the file since the model saw it.
    Outdated,
    Unseen,
}

impl Knowledge {
    pub(super) fn of(path: &Path, content: &[u8], context: &ToolContext) -> Self {
        let digest = Digest::of(content);
        match context.seen.get(path) {
            None => Self::Unseen,
            Some(&seen) if seen == digest => Self::Current,
            Some(&seen) if seen == digest.seen_in_part() => Self::Partial,
            Some(_) => Self::Outdated,
        }
    }

    /// Tells the model to view the file, which it calls `name`, before it changes it.
    pub(super) fn refusal(self, name: &str) -> ToolError {
        match self {
            Self::Unseen => format!("{name} exists and has not been read. View it first.").into(),
            Self::Partial => format!(
                "{name} has changed since it was read, and you have seen only a part of it since. \
                 Use edit, or first view all of it in one call."
            )
            .into(),
            Self::Current | Self::Outdated => {
                format!("{name} has changed since it was read. View it again first.").into()
            }
        }
    }
}

/// Whether the file is a secret, or a deny or ask rule keeps `view` from showing it.
pub(super) fn is_restricted(target: &ResolvedPath, settings: &Settings) -> bool {
    settings.rules.restricts_every("view", "read")
        || target.spellings().into_iter().any(|path| is_guarded("view", path, settings.for_permissions()))
}

/// Whether `view` would show the file without asking. A preview comes before any permission, so a tool that changes
/// files may quote no other file that the model does not know.
pub(super) fn is_freely_readable(target: &ResolvedPath, settings: &Settings) -> bool {
    target.real.starts_with(&settings.cwd) && !is_restricted(target, settings)
}
