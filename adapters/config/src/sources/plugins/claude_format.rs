//! Reads a package in Claude Code's format: its manifest, its marketplace entry, and the parts in their usual places.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use serde_json::Value;

use super::package::{Package, Part};
use super::{field, hooks, servers};
use crate::file;
use crate::json::Object;
use crate::sources::{ExtensionKind, SourceFile, entries, scalar_text};

pub(crate) const MANIFEST: &str = ".claude-plugin/plugin.json";
pub(super) const HOOKS_FILE: &str = "hooks/hooks.json";
const MCP_FILE: &str = ".mcp.json";
const LSP_FILE: &str = ".lsp.json";
const SKILL_FILE: &str = "SKILL.md";
/// Any of these makes a folder a package, even without a manifest.
const USUAL_PLACES: [&str; 7] = ["skills", "commands", "agents", SKILL_FILE, HOOKS_FILE, MCP_FILE, LSP_FILE];
const COMPONENT_KEYS: [&str; 6] = ["skills", "commands", "agents", "hooks", "mcpservers", "lspservers"];
/// These keys only describe the plugin, or say where it comes from.
const DESCRIPTIVE_KEYS: &str = "$schema author category description displayname homepage keywords license metadata \
    name relativesource repository source strict tags";
const UNSUPPORTED_FILES: [&str; 6] = ["claude.md", "settings.json", "output-styles", "monitors", "themes", "workflows"];
const NO_COUNTERPART: &str = "Crush has nothing like it for plugins";

/// Whether the folder has a part of a package in its usual place.
pub(crate) fn has_components(folder: &Path) -> bool {
    USUAL_PLACES.iter().any(|place| folder.join(place).exists())
}

pub(super) fn read(package: &mut Package, manifest: Option<Part>, entry: Option<&Object>) -> Result<(), Failure> {
    let no_entry = Object::new();
    let entry = entry.unwrap_or(&no_entry);
    let mut declared = Object::new();
    if let Some(manifest) = manifest {
        let failure = |problem: &str| Failure::new(format!("{}: {problem}", manifest.file.path.display()));
        let Value::String(name) = field(&manifest.entries, "name") else {
            return Err(failure("it has no name").hint("add the key name"));
        };
        if *field(entry, "strict") == false && COMPONENT_KEYS.iter().any(|key| !field(entry, key).is_null()) {
            return Err(failure("the marketplace declares the plugin's parts too, with strict set to false")
                .hint("tell the marketplace's owner"));
        }
        package.name = name.clone();
        package.manifest = manifest.file;
        declared = manifest.entries;
    }

    let mut reader = Reader { package, read_files: Vec::new() };
    reader.read_usual_places(&declared, entry)?;
    for object in [entry, &declared] {
        for (key, written_key, value) in entries(object) {
            reader.read_key(&key, written_key, value)?;
        }
    }
    reader.note_other_files();
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PartKind {
    Hooks,
    McpServers,
    LspServers,
}

struct Reader<'a> {
    package: &'a mut Package,
    /// A manifest may name a file in its usual place, which must still count only once.
    read_files: Vec<(PartKind, PathBuf)>,
}

impl Reader<'_> {
    fn read_usual_places(&mut self, manifest: &Object, entry: &Object) -> Result<(), Failure> {
        // Several plugins share the top of a marketplace, and each has only the skills that its entry lists.
        let is_at_top =
            ["source", "relativeSource"].iter().any(|key| matches!(field(entry, key).as_str(), Some("." | "./")));
        if !is_at_top || field(entry, "skills").is_null() {
            let usual = if self.package.root.join("skills").is_dir() { "skills" } else { SKILL_FILE };
            if let Some(path) = self.package.locate(usual)? {
                self.add_place(ExtensionKind::Skills, path);
            }
        }
        for (kind, name) in [(ExtensionKind::Commands, "commands"), (ExtensionKind::Agents, "agents")] {
            let is_replaced =
                !field(manifest, name).is_null() || (manifest.is_empty() && !field(entry, name).is_null());
            if !is_replaced && let Some(path) = self.package.locate(name)? {
                self.add_place(kind, path);
            }
        }
        let files = [(PartKind::Hooks, HOOKS_FILE), (PartKind::McpServers, MCP_FILE), (PartKind::LspServers, LSP_FILE)];
        for (kind, name) in files {
            if let Some(path) = self.package.locate(name)? {
                self.read_file(kind, path)?;
            }
        }
        self.package.bin = self.package.locate("bin")?;
        Ok(())
    }

    fn read_key(&mut self, key: &str, written_key: &str, value: &Value) -> Result<(), Failure> {
        match (key, value) {
            ("skills", _) => self.read_places(ExtensionKind::Skills, written_key, value)?,
            ("commands", _) => self.read_places(ExtensionKind::Commands, written_key, value)?,
            ("agents", _) => self.read_places(ExtensionKind::Agents, written_key, value)?,
            ("hooks", _) => self.read_parts(PartKind::Hooks, written_key, value)?,
            ("mcpservers", _) => self.read_parts(PartKind::McpServers, written_key, value)?,
            ("lspservers", _) => self.read_parts(PartKind::LspServers, written_key, value)?,
            ("userconfig", Value::Object(options)) => self.package.options.extend(options.clone()),
            ("defaultenabled", Value::Bool(is_enabled)) => self.package.starts_disabled = !is_enabled,
            ("userconfig" | "defaultenabled", _) => self.warn_of_wrong_kind(written_key),
            ("version", _) => self.package.version = scalar_text(value),
            ("dependencies", _) => {
                self.package.manifest.note_unused(written_key, "install the plugins that it names yourself");
            }
            _ if DESCRIPTIVE_KEYS.split_whitespace().any(|known| known == key) => {}
            _ => self.package.manifest.note_unused(written_key, NO_COUNTERPART),
        }
        Ok(())
    }

    fn read_places(&mut self, kind: ExtensionKind, key: &str, value: &Value) -> Result<(), Failure> {
        for item in one_or_many(value) {
            let Value::String(written) = item else {
                self.package.manifest.warn(&format!("{key} is left out: Crush takes only a path or a list of paths"));
                continue;
            };
            match self.package.locate(written)? {
                Some(path) => self.add_place(kind, path),
                None => self.package.manifest.warn(&format!("{key} names {written}, which is missing")),
            }
        }
        Ok(())
    }

    fn add_place(&mut self, kind: ExtensionKind, mut path: PathBuf) {
        if kind == ExtensionKind::Skills && path.join(SKILL_FILE).is_file() {
            path.push(SKILL_FILE);
        }
        let is_covered = self.package.places.iter().any(|(known, place)| *known == kind && path.starts_with(place));
        if !is_covered {
            self.package.places.push((kind, path));
        }
    }

    fn read_parts(&mut self, kind: PartKind, key: &str, value: &Value) -> Result<(), Failure> {
        for item in one_or_many(value) {
            let manifest = &self.package.manifest;
            match item {
                Value::Object(entries) => {
                    let file = SourceFile::new(&manifest.path, &manifest.text, None);
                    self.add_part(kind, Part { file, entries: entries.clone() })?;
                }
                Value::String(written) => match self.package.locate(written)? {
                    Some(path) => self.read_file(kind, path)?,
                    None if kind == PartKind::Hooks => {
                        let problem = format!("{}: {key} names {written:?}, which is missing", manifest.path.display());
                        return Err(Failure::new(problem).hint("tell the plugin's author"));
                    }
                    None => self.package.manifest.warn(&format!("{key} names {written}, which is missing")),
                },
                _ => self.warn_of_wrong_kind(key),
            }
        }
        Ok(())
    }

    fn read_file(&mut self, kind: PartKind, path: PathBuf) -> Result<(), Failure> {
        if self.read_files.contains(&(kind, path.clone())) {
            return Ok(());
        }
        match Part::read(&path) {
            Ok(part) => self.add_part(kind, part)?,
            Err(failure) if kind == PartKind::Hooks && hooks::file_may_hold_guard(&path) => return Err(failure),
            Err(failure) => self.package.manifest.warnings.push(format!("{}; the file is left out", failure.message)),
        }
        self.read_files.push((kind, path));
        Ok(())
    }

    fn add_part(&mut self, kind: PartKind, part: Part) -> Result<(), Failure> {
        match kind {
            PartKind::Hooks => self.package.hooks.push(hooks::unwrap_events(part)?),
            PartKind::McpServers => self.package.mcp_servers.push(servers::unwrap_servers(part, "mcpservers")),
            PartKind::LspServers => self.package.lsp_servers.push(servers::unwrap_servers(part, "lspservers")),
        }
        Ok(())
    }

    /// Notes the files at the package's top that look as if they did something, and do not.
    fn note_other_files(&mut self) {
        let root = &self.package.root;
        let manifest = &mut self.package.manifest;
        let mut paths = file::list(root);
        if !root.join(HOOKS_FILE).exists() {
            paths.extend(file::list(&root.join("hooks")));
        }
        paths.sort();
        for path in paths {
            let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy();
            let lowercase = name.to_lowercase();
            let mut usual_names = USUAL_PLACES.into_iter().chain(["bin", "hooks", ".claude-plugin"]);
            if UNSUPPORTED_FILES.contains(&lowercase.as_str()) {
                manifest.note_unused(&name, NO_COUNTERPART);
            } else if lowercase.ends_with(".sh") && path.parent() == Some(root) {
                manifest.note_unused(&format!("{name}, as a crushrc,"), "the plugin is in Claude Code's format");
            } else if let Some(usual) = usual_names.find(|usual| usual.eq_ignore_ascii_case(&name))
                && usual != name
                && !root.join(usual).exists()
            {
                manifest.warn(&format!("{name} is left out; it must be called {usual}"));
            }
        }
    }

    fn warn_of_wrong_kind(&mut self, key: &str) {
        self.package.manifest.warn(&format!("{key} has a value of the wrong kind, and is left out"));
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
