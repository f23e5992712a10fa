//! A plugin in Claude Code's format or that of Agent Plugins, with its parts as they are written.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;

use super::{agent_format, claude_format, names};
use crate::file;
use crate::json::{self, Object};
use crate::sources::{ExtensionKind, SourceFile};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    ClaudeCode,
    AgentPlugins,
}

#[derive(Default)]
pub(crate) struct Package {
    pub name: String,
    /// The real path of the package's folder.
    pub root: PathBuf,
    pub format: Format,
    pub version: Option<String>,
    pub starts_disabled: bool,
    /// The manifest, which also collects what is unused or wrong in the package as a whole.
    pub manifest: SourceFile,
    /// Each part's entries are events.
    pub hooks: Vec<Part>,
    /// Each part's entries are servers, here and in `lsp_servers`.
    pub mcp_servers: Vec<Part>,
    pub lsp_servers: Vec<Part>,
    pub places: Vec<(ExtensionKind, PathBuf)>,
    /// The folder of the programs that commands may call by name.
    pub bin: Option<PathBuf>,
    /// The options that the manifest declares in `userConfig`.
    pub options: Object,
}

/// What one JSON file, or one key of the manifest, declares.
pub(crate) struct Part {
    pub file: SourceFile,
    pub entries: Object,
}

/// Whether the folder has the manifest of either format.
pub(crate) fn has_manifest(folder: &Path) -> bool {
    [claude_format::MANIFEST, agent_format::MANIFEST].iter().any(|name| folder.join(name).is_file())
}

impl Package {
    /// Reads the package whose real path is `root`. It is called `default_name` unless it names itself. `entry` is what
    /// its marketplace says of it.
    pub(crate) fn open(root: &Path, default_name: &str, entry: Option<&Object>) -> Result<Self, Failure> {
        let manifest = SourceFile::new(root, "", None);
        let mut package = Self { name: default_name.to_owned(), root: root.to_owned(), manifest, ..Self::default() };
        let claude_manifest = package.read_json(claude_format::MANIFEST)?;
        if claude_manifest.is_none()
            && let Some(manifest) = package.read_json(agent_format::MANIFEST)?
            // A marketplace of Claude Code's may list a folder whose `plugin.json` is meant for some other program.
            && (entry.is_none() || agent_format::is_meant(&manifest.entries))
        {
            agent_format::read(&mut package, manifest)?;
        } else {
            claude_format::read(&mut package, claude_manifest, entry)?;
        }
        names::checked_name(&package.name)?;
        Ok(package)
    }

    pub(crate) fn format_name(&self) -> &'static str {
        match self.format {
            Format::ClaudeCode => "claude-code",
            Format::AgentPlugins => "agent-plugins",
        }
    }

    /// The real path of one of the package's files. It is `None` if nothing is there, and fails if it leads outside.
    pub(super) fn locate(&self, written: &str) -> Result<Option<PathBuf>, Failure> {
        let relative = names::inner_path(written)?;
        if self.root.join(&relative).symlink_metadata().is_err() {
            return Ok(None);
        }
        names::locate_in(&self.root, &relative).map(Some)
    }

    pub(super) fn read_json(&self, written: &str) -> Result<Option<Part>, Failure> {
        match self.locate(written)? {
            Some(path) => Part::read(&path).map(Some),
            None => Ok(None),
        }
    }
}

impl Part {
    pub(super) fn read(path: &Path) -> Result<Self, Failure> {
        let Some(text) = file::read(path)? else {
            return Err(Failure::new(format!("{} is not a file", path.display())).hint("name a JSON file"));
        };
        let entries = json::parse_merging_repeated_keys(path, &text)?;
        Ok(Self { file: SourceFile::new(path, &text, None), entries })
    }
}
