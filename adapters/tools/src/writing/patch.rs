//! `apply_patch`: changes to several files, all made or none.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath, is_guarded};
use crush_domain::session::Digest;
use crush_domain::tool::builtin;
use crush_domain::tool::edit::patch::{self, Mismatch, Operation};
use crush_ports::protocol::Preview;
use crush_ports::store::FileChange;
use crush_ports::tool::{Effect, Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use serde_json::{Value, json};

use super::{Draft, check_cancel, editable_content, put, record, unwritable};
use crate::{call, paths};

pub(crate) struct ApplyPatch;

/// One section of a patch.
struct Step {
    place: ResolvedPath,
    operation: Operation,
    destination: Option<ResolvedPath>,
}

#[derive(Clone)]
struct Patching(Arc<[Step]>);

/// What becomes of one file. `None` where there is none.
struct PendingFile {
    path: PathBuf,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
    /// Whether the model knows all of `after`.
    is_known: bool,
    /// Of the file that it was moved from.
    permissions: Option<std::fs::Permissions>,
}

impl Tool for ApplyPatch {
    fn spec(&self) -> ToolSpec {
        let description = "Add, change, move or delete files, all at once or not at all. Prefer it to the other \
            editing tools. Give about three lines of context, and @@ with an enclosing line if that is not unique.\n\
            *** Begin Patch\n*** Add File: new.txt\n+a line\n*** Update File: old.py\n*** Move to: optional.py\n\
            @@ def run():\n context\n-removed\n+added\n*** Delete File: gone.txt\n*** End Patch";
        call::spec(builtin::PATCH, "write", description, call::object(json!({"input": {"type": "string"}}), &["input"]))
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let place = |path: &str| paths::resolve(Path::new(path), &context.settings);
        let mut steps = Vec::new();
        for file in patch::of_call(input.as_object().ok_or("Give the patch as input.")?)? {
            let destination = match &file.operation {
                Operation::Update { destination: Some(path), .. } => Some(place(path)?),
                _ => None,
            };
            let step = Step { place: place(&file.path)?, operation: file.operation, destination };
            if (step.operation == Operation::Delete || step.destination.is_some()) && step.place.named.is_symlink() {
                return Err(format!("{} is a link. Move or delete it with a shell command.", file.path).into());
            }
            steps.push(step);
        }
        Ok(Box::new(Patching(steps.into())))
    }
}

#[async_trait]
impl Invocation for Patching {
    /// A move shows a file's content under another name, so it is a read too.
    fn access(&self) -> Access {
        let of_step = |Step { place, operation, destination }: &Step| {
            let read = matches!(operation, Operation::Update { .. }).then(|| Access::Read(place.clone()));
            [place.clone()].into_iter().chain(destination.clone()).map(Access::Write).chain(read)
        };
        Access::All(self.0.iter().flat_map(of_step).collect())
    }

    async fn preview(&self, context: &ToolContext) -> Result<Preview, ToolError> {
        let text = |bytes: Option<Vec<u8>>| String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
        let change =
            |PendingFile { path, before, after, .. }| FileChange { path, before: text(before), after: text(after) };
        let outcomes = self.off_thread(context, Self::outcomes).await?;
        Ok(Preview::Changes { files: outcomes.into_iter().map(change).collect() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.off_thread(context, |patching, context| write(patching.outcomes(context)?, context)).await
    }
}

impl Patching {
    async fn off_thread<T: Send + 'static>(
        &self,
        context: &ToolContext,
        work: fn(&Self, &ToolContext) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        let (patching, context) = (self.clone(), context.clone());
        let done = tokio::task::spawn_blocking(move || work(&patching, &context)).await;
        done.map_err(|error| format!("The tool failed: {error}"))?
    }

    fn outcomes(&self, context: &ToolContext) -> Result<Vec<PendingFile>, ToolError> {
        let mut outcomes = Vec::new();
        for step in self.0.iter() {
            check_cancel(context)?;
            let name = paths::display(&step.place.real, &context.settings);
            step.take(&mut outcomes, context).map_err(|error| format!("Nothing was changed. {name}: {}", error.0))?;
        }
        outcomes.retain(|outcome| outcome.before != outcome.after);
        if outcomes.is_empty() { Err("The patch would change nothing.".into()) } else { Ok(outcomes) }
    }
}

impl Step {
    /// A hunk that matches shows that the model knows those lines, so the file need not have been viewed.
    fn take(&self, outcomes: &mut Vec<PendingFile>, context: &ToolContext) -> Result<(), ToolError> {
        let file = so_far(outcomes, &self.place, context)?;
        let mut operation = self.operation.clone();
        for text in operation.texts_mut() {
            *text = context.masker.unmask(text, file.after.as_deref().unwrap_or_default())?;
        }
        match (&operation, &file.after) {
            (Operation::Add(_), Some(_)) if !file.is_known => {
                return Err("it exists. Update it, or view it first.".into());
            }
            (Operation::Add(content), _) => (file.after, file.is_known) = (Some(content.clone().into()), true),
            (_, None) => return Err("it does not exist.".into()),
            (Operation::Delete, _) => file.after = None,
            (Operation::Update { hunks, .. }, Some(content)) => {
                // A preview comes before any permission, so it quotes only what needs none to be read.
                let is_open = file.is_known
                    || (file.path.starts_with(&context.settings.cwd)
                        && !self
                            .place
                            .spellings()
                            .into_iter()
                            .any(|path| is_guarded("view", path, context.settings.for_permissions())));
                let explain = |mismatch| match mismatch {
                    Mismatch::Hunk { number, .. } if !is_open => Mismatch::Hunk { number, closest: None }.to_string(),
                    mismatch => mismatch.to_string(),
                };
                file.after = Some(patch::apply(content, hunks).map_err(explain)?);
            }
        }
        if let Some(destination) = self.destination.as_ref().filter(|it| it.real != self.place.real) {
            let moved = (file.after.take(), file.is_known, file.path.metadata().ok().map(|it| it.permissions()));
            let target = so_far(outcomes, destination, context)?;
            if target.after.is_some() {
                return Err("the file that it is to move to exists. Delete that first.".into());
            }
            (target.after, target.is_known, target.permissions) = moved;
        }
        Ok(())
    }
}

fn so_far<'a>(
    outcomes: &'a mut Vec<PendingFile>,
    place: &ResolvedPath,
    context: &ToolContext,
) -> Result<&'a mut PendingFile, ToolError> {
    if let Some(known) = outcomes.iter().position(|outcome| outcome.path == place.real) {
        return Ok(&mut outcomes[known]);
    }
    call::check_unmoved(place, context)?;
    let (path, before) = (place.real.clone(), editable_content(&place.real, true, context)?);
    let is_known = before.as_ref().is_some_and(|content| context.seen.get(&path) == Some(&Digest::of(content)));
    Ok(outcomes.push_mut(PendingFile { path, after: before.clone(), before, is_known, permissions: None }))
}

/// Deletions come last, so that a crash in a move leaves two copies rather than none.
fn write(mut outcomes: Vec<PendingFile>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    outcomes.sort_by_key(|outcome| outcome.after.is_none());
    let (mut lines, mut files, mut effects) = (String::new(), Vec::new(), Vec::new());
    for (done, outcome) in outcomes.iter().enumerate() {
        let name = paths::display(&outcome.path, &context.settings);
        let mut output =
            outcome.write(&name, context).inspect_err(|_| outcomes[..done].iter().for_each(PendingFile::roll_back))?;
        output
            .effects
            .retain(|effect| (outcome.is_known && outcome.after.is_some()) || !matches!(effect, Effect::Seen(..)));
        effects.append(&mut output.effects);
        lines += &match (&outcome.before, &outcome.after) {
            (_, None) => format!("Deleted {name}\n"),
            (None, _) => format!("Created {name}\n"),
            _ => format!("Changed {name}\n"),
        };
        output.metadata["file_path"] = name.into();
        files.push(output.metadata);
    }
    Ok(ToolOutput { effects, ..ToolOutput::new(format!("<result>\n{lines}</result>"), json!({"files": files})) })
}

impl PendingFile {
    fn write(&self, name: &str, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (Self { path, before, .. }, failed) = (self, |error| unwritable(name, &error));
        let Some(after) = self.after.clone() else {
            crush_files::remove_if_unchanged(path, before.as_deref().unwrap_or_default()).map_err(failed)?;
            return Ok(record(path, before.clone(), Draft::of(Vec::new()), false, context));
        };
        let output = put(path, before.clone(), Draft::of(after), false, context)?;
        // Not every disk has modes.
        let _ = self.permissions.clone().map(|permissions| std::fs::set_permissions(path, permissions));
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
