//! The `apply_patch` tool, which changes several files, all or none. The whole patch is first applied in memory,
//! and files are written only if that succeeds.

use std::fmt::Write;
use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath};
use crush_domain::session::Digest;
use crush_domain::settings::Settings;
use crush_domain::tool::builtin;
use crush_domain::tool::edit::check_encoding;
use crush_domain::tool::edit::patch::{self, Mismatch, Operation};
use crush_ports::protocol::Preview;
use crush_ports::store::FileChange;
use crush_ports::tool::{Effect, Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::file::{self, ChangeRecord, Draft, IfMissing};
use super::knowledge;
use crate::{call, notebook, paths};

pub(crate) struct ApplyPatch;

/// What the model is told to send. `patch::of_call` reads the arguments, since hooks need the same reading.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "this type exists for its schema")]
struct Arguments {
    input: String,
}

impl Tool for ApplyPatch {
    fn spec(&self) -> ToolSpec {
        let description = "Add, change, move or delete files, all at once or not at all. Prefer it to the other \
            editing tools. Give about three lines of context, and @@ with an enclosing line if that is not unique.\n\
            *** Begin Patch\n*** Add File: new.txt\n+a line\n*** Update File: old.py\n*** Move to: optional.py\n\
            @@ def run():\n context\n-removed\n+added\n*** Delete File: gone.txt\n*** End Patch";
        call::spec::<Arguments>(builtin::PATCH, "write", description)
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let input = input.as_object().ok_or("Give the patch as input.")?;
        let mut sections = Vec::new();
        let mut notes = Vec::new();
        for file in patch::of_call(input)? {
            let (target, note) = paths::resolve_typed(Path::new(&file.path), &context.settings)?;
            notes.extend(note);
            let destination = match &file.operation {
                Operation::Update { destination: Some(path), .. } => {
                    Some(resolve_destination(Path::new(path), &target, &context.settings)?)
                }
                _ => None,
            };
            let removes_target = file.operation == Operation::Delete || destination.is_some();
            if removes_target && target.named.is_symlink() {
                return Err(format!("{} is a link. Move or delete it with a shell command.", file.path).into());
            }
            sections.push(Section { target, operation: file.operation, destination });
        }
        Ok(Box::new(PlannedPatch { sections: sections.into(), notes }))
    }
}

/// Resolves the path that `source` is moved to. A move may be meant to replace a look-alike character in the name, so
/// the path is taken as it is typed if it would otherwise be the source again.
fn resolve_destination(path: &Path, source: &ResolvedPath, settings: &Settings) -> Result<ResolvedPath, ToolError> {
    let (destination, _) = paths::resolve_typed(path, settings)?;
    if destination == *source { paths::resolve(path, settings) } else { Ok(destination) }
}

/// The part of a patch that is about one file.
struct Section {
    target: ResolvedPath,
    operation: Operation,
    /// Where the file is moved to, if it is moved.
    destination: Option<ResolvedPath>,
}

/// A patch whose paths have been resolved, and which waits for permission to run.
struct PlannedPatch {
    sections: Arc<[Section]>,
    /// What the model must be told of paths that are not spelled as it typed them.
    notes: Vec<String>,
}

#[async_trait]
impl Invocation for PlannedPatch {
    fn access(&self) -> Access {
        let mut accesses = Vec::new();
        for section in self.sections.iter() {
            accesses.push(Access::Write(section.target.clone()));
            if let Some(destination) = &section.destination {
                accesses.push(Access::Write(destination.clone()));
            }
            // An update is also a read, because a move shows the file's content under another name.
            if matches!(section.operation, Operation::Update { .. }) {
                accesses.push(Access::Read(section.target.clone()));
            }
        }
        Access::All(accesses)
    }

    async fn preview(&self, context: &ToolContext) -> Result<Preview, ToolError> {
        let sections = Arc::clone(&self.sections);
        let context = context.clone();
        let patched = call::run_blocking(move || PatchedFiles::compute(&sections, &context)).await?;
        Ok(patched.into_preview())
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let context = context.clone();
        let Self { sections, notes } = *self;
        let mut output =
            call::run_blocking(move || PatchedFiles::compute(&sections, &context)?.write(&context)).await?;
        for note in &notes {
            output.text.extend(["\n", note]);
        }
        Ok(output)
    }
}

/// The files that a patch changes, in memory. Each section works on the result of those before it.
struct PatchedFiles {
    files: Vec<PendingFile>,
}

impl PatchedFiles {
    /// Applies every section without writing anything.
    fn compute(sections: &[Section], context: &ToolContext) -> Result<Self, ToolError> {
        let mut patched = Self { files: Vec::new() };
        for section in sections {
            file::check_not_canceled(context)?;
            if let Err(ToolError(reason)) = patched.apply(section, context) {
                let name = paths::display(&section.target.real, &context.settings);
                return Err(format!("Nothing was changed. {name}: {reason}").into());
            }
        }
        patched.files.retain(|file| file.before != file.after);
        if patched.files.is_empty() {
            return Err("The patch would change nothing.".into());
        }
        Ok(patched)
    }

    fn apply(&mut self, section: &Section, context: &ToolContext) -> Result<(), ToolError> {
        let source = self.get_or_load(&section.target, context)?;
        source.apply(section, context)?;
        if let (Some(before), Some(after)) = (&source.before, &source.after) {
            notebook::check_stays_valid(&source.path, before, after)?;
        }

        let Some(destination) = &section.destination else { return Ok(()) };
        if destination.real == section.target.real {
            return Ok(());
        }
        let content = source.after.take();
        let is_known = source.is_known;
        let permissions = source.path.metadata().ok().map(|metadata| metadata.permissions());
        let moved = self.get_or_load(destination, context)?;
        if moved.after.is_some() {
            return Err("the file that it is to move to exists. Delete that first.".into());
        }
        moved.after = content;
        moved.is_known = is_known;
        moved.permissions = permissions;
        Ok(())
    }

    /// Returns the file as earlier sections have left it, or reads it from disk if none has touched it.
    fn get_or_load(&mut self, target: &ResolvedPath, context: &ToolContext) -> Result<&mut PendingFile, ToolError> {
        if let Some(index) = self.files.iter().position(|file| file.path == target.real) {
            return Ok(&mut self.files[index]);
        }
        Ok(self.files.push_mut(PendingFile::load(target, context)?))
    }

    fn into_preview(self) -> Preview {
        let files = self.files.into_iter().map(|pending| FileChange {
            path: pending.path,
            before: file::preview_text(&pending.before.unwrap_or_default()),
            after: file::preview_text(&pending.after.unwrap_or_default()),
        });
        Preview::Changes { files: files.collect() }
    }

    /// Writes the files. If one cannot be written, those before it are restored.
    fn write(mut self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        // Deletions come last, so that a crash during a move leaves two copies rather than none.
        self.files.sort_by_key(|file| file.after.is_none());
        let mut lines = String::new();
        let mut metadata = Vec::new();
        let mut effects = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let mut output = match file.write(context) {
                Ok(output) => output,
                Err(error) => {
                    for written in &self.files[..index] {
                        written.roll_back();
                    }
                    return Err(error);
                }
            };
            if !file.is_known || file.after.is_none() {
                output.effects.retain(|effect| !matches!(effect, Effect::Seen(..)));
            }
            effects.append(&mut output.effects);
            let name = paths::display(&file.path, &context.settings);
            let _ = writeln!(lines, "{} {name}", file.verb());
            output.metadata["file_path"] = name.into();
            metadata.push(output.metadata);
        }
        Ok(ToolOutput { effects, ..ToolOutput::new(format!("<result>\n{lines}</result>"), json!({"files": metadata})) })
    }
}

/// One file's content before and after the patch. `None` means that the file does not exist.
struct PendingFile {
    path: PathBuf,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
    /// Whether the model knows all of `after`.
    is_known: bool,
    /// The permissions of the file that was moved here, if one was.
    permissions: Option<Permissions>,
}

impl PendingFile {
    fn load(target: &ResolvedPath, context: &ToolContext) -> Result<Self, ToolError> {
        paths::check_unmoved(target, &context.settings)?;
        let path = target.real.clone();
        let before = file::read_editable(&path, IfMissing::Create, context)?;
        let is_known = before.as_ref().is_some_and(|content| context.seen.get(&path) == Some(&Digest::of(content)));
        Ok(Self { path, after: before.clone(), before, is_known, permissions: None })
    }

    /// Applies a section, except for its move. An update does not need the file to have been viewed, because a hunk
    /// that matches shows that the model knows those lines.
    fn apply(&mut self, section: &Section, context: &ToolContext) -> Result<(), ToolError> {
        let mut operation = section.operation.clone();
        for text in operation.texts_mut() {
            *text = context.masker.unmask(text, self.after.as_deref().unwrap_or_default())?;
        }
        match (operation, &self.after) {
            (Operation::Add(_), Some(_)) if !self.is_known => {
                return Err("it exists. Update it, or view it first.".into());
            }
            (Operation::Add(content), before) => {
                check_encoding(before.as_deref().unwrap_or_default(), &content).map_err(file::edit_error)?;
                self.after = Some(content.into());
                self.is_known = true;
            }
            (_, None) => return Err("it does not exist.".into()),
            (Operation::Delete, _) => self.after = None,
            (Operation::Update { hunks, .. }, Some(content)) => match patch::apply(content, &hunks) {
                Ok(patched) => self.after = Some(patched),
                Err(Mismatch::Hunk { number, .. }) if !self.may_be_quoted(&section.target, &context.settings) => {
                    return Err(Mismatch::Hunk { number, closest: None }.to_string().into());
                }
                Err(mismatch) => return Err(mismatch.to_string().into()),
            },
        }
        Ok(())
    }

    /// Whether an error may quote the file's lines.
    fn may_be_quoted(&self, target: &ResolvedPath, settings: &Settings) -> bool {
        self.is_known || knowledge::is_freely_readable(target, settings)
    }

    fn verb(&self) -> &'static str {
        if self.after.is_none() {
            "Deleted"
        } else if self.before.is_none() {
            "Created"
        } else {
            "Changed"
        }
    }

    fn write(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Some(after) = self.after.clone() else {
            return file::delete(&self.path, self.before.clone(), context);
        };
        let output = file::save(&self.path, self.before.clone(), Draft::new(after), ChangeRecord::Diff, context)?;
        if let Some(permissions) = &self.permissions {
            // The error is ignored because not every file system has modes.
            let _ = fs::set_permissions(&self.path, permissions.clone());
        }
        Ok(output)
    }

    fn roll_back(&self) {
        // If this fails too, the checkpoint still has the file.
        let _ = match &self.before {
            Some(before) => crush_files::replace_if_unchanged(&self.path, self.after.as_deref(), before),
            None => crush_files::remove_if_unchanged(&self.path, self.after.as_deref().unwrap_or_default()),
        };
    }
}
