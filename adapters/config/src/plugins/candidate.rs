//! A plugin that has been fetched and inspected, and is not installed yet. Nothing of it has run.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_ports::repositories::{TreeFile, TreeFileKind};
use serde_json::Value;

use super::copy::Scratch;
use super::edits;
use super::marketplace::{CATALOG, PluginLocation};
use super::source::Source;
use crate::dirs::Dirs;
use crate::launch::Launch;
use crate::layers::JsonFile;
use crate::sources::ExtensionKind;
use crate::sources::plugins::installed::{self, Content, InstallRecord, InstalledPlugin};
use crate::sources::plugins::review::Review;
use crate::sources::plugins::{
    CLAUDE_MANIFEST, Package, Surroundings, has_components, has_manifest, names, sets_guard, translate,
};

/// The extensions of the files that are only read.
const DOCUMENT_EXTENSIONS: [&str; 7] = ["md", "txt", "png", "jpg", "jpeg", "gif", "svg"];
/// What these files run is in the review, so a change to the rest of them, such as the version, runs nothing new.
const DESCRIPTIVE_FILES: [&str; 4] = [CLAUDE_MANIFEST, CATALOG, "plugin.json", "LICENSE"];

#[derive(Default)]
pub(super) struct Candidate {
    pub name: String,
    pub record: InstallRecord,
    pub files: Vec<TreeFile>,
    pub is_package: bool,
    pub starts_disabled: bool,
    pub review: Review,
    /// The kinds of Markdown file that the plugin brings, such as "skills".
    pub extension_kinds: Vec<&'static str>,
    /// What is wrong in the plugin, or is not used.
    pub notes: Vec<String>,
}

impl Candidate {
    pub(super) async fn fetch(
        source: &Source,
        location: PluginLocation,
        launch: &Launch,
        dirs: &Dirs,
    ) -> Result<Self, Failure> {
        let PluginLocation { origin, folder, entry } = location;
        let files = origin.files(&folder).await?;
        if files.is_empty() {
            return Err(Failure::new(format!("{source} has no files")).hint("check its path; submodules are left out"));
        }
        let copy = Scratch::with_files(&std::env::temp_dir(), &files)?;
        let record = InstallRecord { source: source.to_string(), commit: origin.commit(), entry };
        let mut candidate = Self { record, files, ..Self::default() };

        // The user never sees the temporary folder, so a message names a file by its path in the plugin.
        let prefix = copy.path.display().to_string();
        let shorten = |message: &str| {
            message.replace(&format!("{prefix}{}", std::path::MAIN_SEPARATOR), "").replace(&prefix, "the plugin")
        };
        if let Err(failure) = candidate.inspect(source, &copy.path, launch, dirs) {
            return Err(Failure {
                message: format!("cannot install {source}: {}", shorten(&failure.message)),
                ..failure
            });
        }
        candidate.notes = candidate.notes.iter().map(|note| shorten(note)).collect();
        Ok(candidate)
    }

    fn inspect(&mut self, source: &Source, root: &Path, launch: &Launch, dirs: &Dirs) -> Result<(), Failure> {
        let scripts = installed::scripts_in(root);
        let is_declared = has_manifest(root) || self.record.entry.is_some();
        if !is_declared && root.join(CATALOG).is_file() {
            return Err(
                Failure::new("it is a marketplace").hint(format!("run `crush plugin marketplace add {source}`"))
            );
        }
        if is_declared || has_components(root) || (scripts.is_empty() && root.join("bin").is_dir()) {
            let package = Package::open(root, &source.package_name(), self.record.entry.as_ref())?;
            self.name = if self.record.entry.is_some() { source.package_name() } else { package.name.clone() };
            return self.inspect_package(package, launch, dirs);
        }
        if scripts.is_empty() {
            return Err(Failure::new("it is not a plugin").hint(format!(
                "a plugin has {CLAUDE_MANIFEST}, plugin.json, skills, commands or *.sh scripts at its top"
            )));
        }
        self.name = names::checked_name(&source.scripts_name())?;
        self.inspect_scripts(root, &scripts)
    }

    fn inspect_scripts(&mut self, root: &Path, scripts: &[PathBuf]) -> Result<(), Failure> {
        self.review = Review::of_scripts(scripts)?;
        let count = self.files.len();
        self.files.retain(|file| scripts.contains(&root.join(&file.path)));
        if self.files.iter().any(|file| file.kind == TreeFileKind::Link) {
            return Err(Failure::new("one of its scripts is a link").hint("put the script itself in its place"));
        }
        if self.files.len() < count {
            self.notes.push("only the scripts at the plugin's top are copied".into());
        }
        Ok(())
    }

    /// Checks the package as loading will, so that one which would stop Crush is never installed.
    fn inspect_package(&mut self, package: Package, launch: &Launch, dirs: &Dirs) -> Result<(), Failure> {
        self.is_package = true;
        self.starts_disabled = package.starts_disabled;
        self.review = Review::of_package(&package);
        let kinds = [
            (ExtensionKind::Skills, "skills"),
            (ExtensionKind::Commands, "commands"),
            (ExtensionKind::Agents, "sub-agents"),
        ];
        for (kind, label) in kinds {
            if package.places.iter().any(|(found, _)| *found == kind) {
                self.extension_kinds.push(label);
            }
        }

        let data_dir = package.root.clone();
        let options = &Value::Null;
        let surroundings =
            Surroundings { env: &launch.env, project_root: dirs.root(), project_dir: None, data_dir, options };
        for file in translate(package, surroundings).files {
            let json_file = JsonFile { path: &file.path, text: &file.text };
            match json_file.checked(file.layer.clone(), &mut self.notes) {
                Ok(_) => {}
                Err(failure) if sets_guard(&file) => return Err(failure),
                Err(failure) => self.notes.push(failure.message),
            }
            self.notes.extend(file.warnings);
            self.notes.extend(file.unused);
        }
        Ok(())
    }

    /// Whether this runs or grants exactly what `installed` does, apart from the [code](Self::changed_code) in its files.
    pub(super) fn declares_the_same_as(&self, installed: &InstalledPlugin) -> bool {
        let review = match &installed.content {
            Content::Scripts(scripts) => Review::of_scripts(scripts),
            Content::Package(_) => installed.open().map(|package| Review::of_package(&package)),
        };
        review.is_ok_and(|review| review == self.review)
    }

    /// The files that may be run, and that `installed` lacks or has with other content.
    pub(super) fn changed_code(&self, installed: &InstalledPlugin) -> Vec<String> {
        let mut changed = Vec::new();
        for file in self.code() {
            let path = file.path.to_string_lossy();
            if edits::present(installed, &path) != Some(crate::trust::plugins::of_tree_file(file)) {
                changed.push(path.into_owned());
            }
        }
        changed
    }

    /// The files that a hook, a server or a command may run. A document counts if the review or another such file
    /// names it, since a script can source any text.
    fn code(&self) -> Vec<&TreeFile> {
        let (mut documents, mut code): (Vec<_>, Vec<_>) = self.files.iter().partition(|file| {
            let is_document = DESCRIPTIVE_FILES.iter().any(|name| file.path == Path::new(name))
                || file.path.extension().is_some_and(|extension| {
                    DOCUMENT_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
                });
            is_document && file.kind == TreeFileKind::Plain && !self.review.mentions(&file_name(file))
        });
        let mut next = 0;
        while let Some(file) = code.get(next) {
            let text = String::from_utf8_lossy(&file.content).into_owned();
            let words: HashSet<_> = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).collect();
            code.extend(documents.extract_if(.., |document| words.contains(&*file_name(document))));
            next += 1;
        }
        code
    }
}

fn file_name(file: &TreeFile) -> Cow<'_, str> {
    file.path.file_name().unwrap_or_default().to_string_lossy()
}
