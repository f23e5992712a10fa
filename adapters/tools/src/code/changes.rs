//! Writes the changes of `lsp_rename` and `lsp_replace_symbol`: to all of their files, or to none.

use std::path::Path;

use crush_domain::permission::Access;
use crush_domain::session::Digest;
use crush_domain::tool::edit;
use crush_ports::protocol::Preview;
use crush_ports::store::FileChange;
use crush_ports::tool::{Effect, ToolContext, ToolError, ToolOutput};

use crate::writing::{self, ChangeRecord, Draft};
use crate::{disk, paths};

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, ToolError> {
    disk::read_up_to(path, edit::MAX_BYTES).map_err(|error| format!("Cannot read {}: {error}.", path.display()).into())
}

/// Asks for permission once for all of the files, writes them, and returns an output for each.
/// If one cannot be written, those before it are restored.
pub(super) async fn approve_and_write(
    changes: &[FileChange],
    preview: Preview,
    context: &ToolContext,
) -> Result<Vec<ToolOutput>, ToolError> {
    let mut accesses = Vec::new();
    for change in changes {
        accesses.push(Access::Write(paths::resolve(&change.path, &context.settings)?));
    }
    context.caller.permit(Access::All(accesses), preview).await?;

    for FileChange { path, before, .. } in changes {
        if read_file(path)? != before.as_bytes() {
            return Err(format!("{} has just changed, so nothing was written. Call again.", path.display()).into());
        }
        writing::check_writable(path, context)?;
    }

    let mut outputs = Vec::new();
    for FileChange { path, before, after } in changes {
        let mut output = match replace_text(path, before, after, context) {
            Ok(output) => output,
            Err(error) => {
                roll_back(&changes[..outputs.len()], context);
                return Err(error);
            }
        };
        // Having a file changed does not show its content to the model.
        let had_read = context.seen.get(path) == Some(&Digest::of(before.as_bytes()));
        if !had_read {
            output.effects.retain(|effect| !matches!(effect, Effect::Seen(..)));
        }
        outputs.push(output);
    }
    Ok(outputs)
}

fn roll_back(written: &[FileChange], context: &ToolContext) {
    for change in written {
        // The caller reports the error that led here, so a second one is ignored.
        let _ = replace_text(&change.path, &change.after, &change.before, context);
    }
}

fn replace_text(path: &Path, from: &str, to: &str, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    writing::save(path, Some(from.into()), Draft::new(to.into()), ChangeRecord::DiffAndLines, context)
}
