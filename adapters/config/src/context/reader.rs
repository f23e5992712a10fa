//! Reads the context files that have been found, and the files that they import.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::context::system_prompt::ContextFile;
use crush_domain::extension::path_globs::PathGlobs;
use crush_domain::permission::is_guarded;
use crush_domain::settings::Settings;
use crush_domain::text;

use super::condition::{self, Condition};
use super::{ContextPaths, Format, FoundFile, Listing, MAX_FILE_BYTES, MAX_FILES, Scope, markdown, too_many_files};
use crate::dirs::Dirs;
use crate::trust::TrustFilter;
use crate::warnings::warn_once;
use crate::{file, front_matter};

const MAX_IMPORT_HOPS: usize = 4;
/// How many of a file's `@` words are looked up on disk.
const MAX_MENTIONS: usize = 1000;

/// What the context files say.
#[derive(Default)]
pub(crate) struct Instructions {
    pub files: Vec<ContextFile>,
    pub rules: Vec<ConditionalRule>,
    /// The files and keys that are not used, each with the reason.
    pub unused: Vec<String>,
}

/// A rule that applies once the agent works on a file that matches `globs`.
pub(crate) struct ConditionalRule {
    pub globs: PathGlobs,
    /// The rule, and the files that it imports.
    pub files: Vec<ContextFile>,
}

/// Files that reach the model together, among which none is repeated.
#[derive(Default)]
struct Batch {
    files: Vec<ContextFile>,
    /// The real paths of the files that have been read.
    targets: HashSet<PathBuf>,
    texts: HashSet<String>,
}

pub(crate) struct ContextReader<'a> {
    dirs: &'a Dirs,
    configured: &'a ContextPaths,
    settings: &'a Settings,
    trust: &'a mut TrustFilter,
    warnings: &'a mut Vec<String>,
    imports_left: usize,
    instructions: Instructions,
}

impl<'a> ContextReader<'a> {
    pub(crate) fn new(
        dirs: &'a Dirs,
        configured: &'a ContextPaths,
        settings: &'a Settings,
        trust: &'a mut TrustFilter,
        warnings: &'a mut Vec<String>,
    ) -> Self {
        Self { dirs, configured, settings, trust, warnings, imports_left: 0, instructions: Instructions::default() }
    }

    /// Blank files and copies of an earlier one are left out. So is a file that cannot be read as text, with a warning.
    pub(crate) fn read(mut self, listing: Listing) -> Instructions {
        self.instructions.unused = listing.unused;
        self.imports_left = MAX_FILES - listing.files.len();
        let mut batch = Batch::default();
        for found in &listing.files {
            if batch.targets.contains(&found.target) {
                continue;
            }
            let is_link = found.path != found.target;
            if is_link && self.settings.rules.hides("view", &found.target, &self.settings.cwd) {
                self.warn(format!("{} is left out: it leads to a file that a deny rule covers", found.path.display()));
                continue;
            }
            match self.read_text(&found.path) {
                Ok(text) => self.add_by_condition(found, &text, &mut batch),
                Err(error) => self.warn(format!("the context file {} is left out: {error}", found.path.display())),
            }
        }
        Instructions { files: batch.files, ..self.instructions }
    }

    fn add_by_condition(&mut self, found: &FoundFile, text: &str, batch: &mut Batch) {
        let (condition, body) = self.split_rule(found, text).unwrap_or_else(|reason| {
            self.warn(format!("the rule {} is used for all files: {reason}", found.path.display()));
            (Condition::Always, front_matter::body(text))
        });
        match condition {
            Condition::Always => self.add(found, body, 0, batch),
            Condition::Files(globs) => {
                let mut own_batch = Batch::default();
                self.add(found, body, 0, &mut own_batch);
                self.instructions.rules.push(ConditionalRule { globs, files: own_batch.files });
            }
            Condition::Described(description) => {
                let content = format!("View this file and follow it when a task fits this description: {description}");
                batch.files.push(ContextFile { path: found.path.clone(), content });
            }
            Condition::Mentioned => {
                let reason = "it has no globs, description or alwaysApply, so it counts only when you attach it with @";
                self.instructions.unused.push(format!("{} is not used: {reason}", found.path.display()));
            }
        }
    }

    /// Returns when a file applies, and its text without the front matter that says so.
    fn split_rule<'t>(&mut self, found: &FoundFile, text: &'t str) -> Result<(Condition, &'t str), String> {
        let is_mdc = found.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mdc"));
        let (base, is_cursors) = match &found.format {
            Format::ClaudeRule { base } => (base, false),
            Format::CursorRule { base } if is_mdc => (base, true),
            _ => return Ok((Condition::Always, text)),
        };
        let mut document = front_matter::parse(text)?;
        let condition = if is_cursors && document.has_front_matter {
            condition::of_cursor_rule(&mut document.front, base)?
        } else {
            condition::of_claude_rule(&mut document.front, base)?
        };
        for note in document.front.into_unused() {
            self.instructions.unused.push(format!("{}: {note}", found.path.display()));
        }
        Ok((condition, document.body))
    }

    /// Adds a file that is `hops` imports away from one that was found, and then the files that it imports.
    fn add(&mut self, found: &FoundFile, text: &str, hops: usize, batch: &mut Batch) {
        batch.targets.insert(found.target.clone());
        let is_new = batch.texts.insert(text.trim().to_owned());
        let is_claudes = matches!(found.format, Format::Claude | Format::ClaudeRule { .. });
        let content = if is_claudes { markdown::without_comments(text) } else { text.to_owned() };
        if is_new && !content.trim().is_empty() {
            batch.files.push(ContextFile { path: found.path.clone(), content: content.trim().to_owned() });
        }
        if !is_claudes {
            return;
        }
        let mentions = markdown::imports(&content);
        if mentions.len() > MAX_MENTIONS {
            self.warn(format!("only the first {MAX_MENTIONS} @ paths in {} are imported", found.path.display()));
        }
        for mention in mentions.iter().take(MAX_MENTIONS) {
            if let Err(reason) = self.import(mention, found, hops + 1, batch) {
                let mention = text::one_line(mention, 200);
                let note = format!("{}: the import @{mention} is not used: {reason}", found.path.display());
                self.instructions.unused.push(note);
            }
        }
    }

    /// The error says why the file is not imported.
    fn import(&mut self, mention: &str, importer: &FoundFile, hops: usize, batch: &mut Batch) -> Result<(), String> {
        let path = match (mention.strip_prefix("~/"), &self.dirs.home) {
            (Some(below), Some(home)) => home.join(below),
            _ => importer.target.parent().unwrap_or(&importer.target).join(mention),
        };
        let Ok(target) = crush_files::canonical(&path) else {
            // A word such as `@alice` was not meant as an import.
            return if mention.contains('.') { Err("there is no such file".into()) } else { Ok(()) };
        };
        if batch.targets.contains(&target) {
            return Ok(());
        }
        self.check_import(&path, &target, hops)?;
        self.admit_import(importer, &target)?;
        if self.imports_left == 0 {
            self.warn(too_many_files());
            return Ok(());
        }
        self.imports_left -= 1;
        let text = self.read_text(&target).map_err(|error| error.to_string())?;
        // In a file of source code, `@` and `<!--` have other meanings.
        let is_prose = file::is_markdown(&target) || target.extension().is_none_or(|ending| ending == "txt");
        let format = if is_prose { Format::Claude } else { Format::Plain };
        self.add(
            &FoundFile { path: target.clone(), target, format, scope: importer.scope.clone() },
            &text,
            hops,
            batch,
        );
        Ok(())
    }

    fn check_import(&self, path: &Path, target: &Path, hops: usize) -> Result<(), String> {
        if !target.is_file() {
            return Err("it is not a file".into());
        }
        if hops > MAX_IMPORT_HOPS {
            return Err(format!("it is more than {MAX_IMPORT_HOPS} imports deep"));
        }
        if self.configured.excludes(path, target) {
            return Err("options.context_excludes covers it".into());
        }
        if [path, target].iter().any(|path| is_guarded("view", path, self.settings.for_permissions())) {
            return Err("it holds secrets, or a deny or ask rule covers it".into());
        }
        Ok(())
    }

    /// An import in a cloned project could send any of the user's files to the provider.
    fn admit_import(&mut self, importer: &FoundFile, target: &Path) -> Result<(), String> {
        let Scope::Project { tree } = &importer.scope else { return Ok(()) };
        if target.starts_with(tree) {
            return Ok(());
        }
        let reason = format!("lies outside the project, and is imported by {}", importer.path.display());
        let is_trusted = self.trust.admit_link(target, target, &reason);
        if is_trusted {
            return Ok(());
        }
        // `crush trust` sees only the files that apply in the folder where it runs.
        let below = importer.path.strip_prefix(&self.dirs.cwd).ok().and_then(Path::parent);
        if let Some(folder) = below.filter(|folder| folder.iter().next().is_some_and(|name| name != ".claude")) {
            self.warn(format!("to use {}, run `crush trust` in the folder {}", target.display(), folder.display()));
        }
        Err("it lies outside the project; review it with `crush trust`".into())
    }

    fn read_text(&mut self, path: &Path) -> io::Result<String> {
        let mut text = file::read_start(path, MAX_FILE_BYTES)?.unwrap_or_default();
        if text.contains('\0') {
            return Err(file::not_utf8());
        }
        if file::is_larger_than(path, MAX_FILE_BYTES) {
            self.warn(format!("only the first {MAX_FILE_BYTES} bytes of {} are used", path.display()));
            text.push_str("\n[The rest of this file was left out.]");
        }
        Ok(text)
    }

    fn warn(&mut self, warning: String) {
        warn_once(self.warnings, warning);
    }
}
