//! The `lsp_*` tools that write.

use crush_domain::permission::Access;
use crush_domain::session::Digest;
use crush_domain::tool::code::Symbol;
use crush_domain::tool::edit;
use crush_ports::protocol::Preview;
use crush_ports::store::FileChange;
use crush_ports::tool::{Effect, ToolContext, ToolError, ToolOutput};
use serde_json::json;

use super::Question;
use crate::writing::{self, Draft};
use crate::{disk, paths};

impl Question {
    pub(super) async fn rename(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        // Without a project file, a server knows only the files that it has been shown.
        self.intel.check(&self.files_with_the_name(context).await?).await;
        let found = self.locate(context).await?;
        let [symbol] = &found[..] else {
            let places: Vec<_> = found.iter().map(|it| it.at.show(&context.settings.cwd)).collect();
            return Err(format!(
                "Several symbols have that name: {}. Give the path and line of one.",
                places.join(", ")
            )
            .into());
        };
        let mut changes = self.intel.rename(&symbol.at, self.asked.new_name.trim()).await?;
        changes.retain(|change| change.before != change.after);
        if changes.is_empty() {
            return Err("The language server found nothing to change.".into());
        }
        let written = write(changes.clone(), Preview::Changes { files: changes.clone() }, context).await?;
        let names: Vec<_> = changes.iter().map(|change| paths::display(&change.path, &context.settings)).collect();
        let files = written.iter().zip(&names).map(|(output, name)| {
            json!({"file_path": name, "additions": output.metadata["additions"], "removals": output.metadata["removals"]})
        });
        let mut text = format!("Renamed {} to {} in:\n{}", self.word(), self.asked.new_name.trim(), names.join("\n"));
        let left = self.files_with_the_name(context).await.unwrap_or_default();
        if !left.is_empty() {
            let left: Vec<_> = left.iter().map(|path| paths::display(path, &context.settings)).collect();
            text += &format!("\nThe old name is still in these, perhaps for something else: {}", left.join(", "));
        }
        let output = ToolOutput::new(text, json!({"files": files.collect::<Vec<_>>()}));
        Ok(ToolOutput { effects: written.into_iter().flat_map(|it| it.effects).collect(), ..output })
    }

    pub(super) async fn replace(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = self.place.real.clone();
        let before = String::from_utf8(content(&path)?).map_err(|_| "The file is not UTF-8 text. Use edit.")?;
        let replacement = &context.masker.unmask(&self.asked.replacement, before.as_bytes())?;
        let symbols = self.intel.symbols(&path).await?;
        let symbol = Some(self.chosen(&symbols)?).filter(|symbol| symbol.fills_its_lines);
        let span =
            symbol.ok_or("Its lines hold more than the language server counts as the symbol. Use edit.")?.lines.clone();
        let action = Some(&*self.asked.action).filter(|action| !action.is_empty()).unwrap_or("replace");
        let (taken, added) = match action {
            "delete" => (span, ""),
            _ if replacement.is_empty() => return Err("Give the replacement, or the action delete.".into()),
            "replace" => (span, &**replacement),
            "add_before" => (span.start..span.start, &**replacement),
            "add_after" => (span.end..span.end, &**replacement),
            _ => return Err("The action must be replace, add_before, add_after or delete.".into()),
        };
        let after = edit::splice_lines(&before, taken, added);
        let preview = Preview::Change { path: path.clone(), before: Some(before.clone()), after: after.clone() };
        let mut output = write(vec![FileChange { path, before, after }], preview, context).await?.remove(0);
        (output.metadata["file_path"], output.metadata["action"]) =
            (json!(self.place.real.to_string_lossy()), json!(action));
        Ok(output)
    }

    /// `Cart.total` is the `total` within `Cart`.
    fn chosen<'a>(&self, symbols: &'a [Symbol]) -> Result<&'a Symbol, ToolError> {
        let typed = self.asked.symbol.trim();
        let owner = self.owner();
        let is_meant = |(at, symbol): &(usize, &Symbol)| {
            let own = symbol.name.split('(').rfind(|part| !part.starts_with(')')).unwrap_or_default();
            let outer = symbols[..*at].iter().rfind(|outer| outer.depth < symbol.depth);
            let is_within = symbol.name.contains(owner) || outer.is_some_and(|outer| outer.name.contains(owner));
            (symbol.name == typed || (own.rsplit(['.', ':']).next() == Some(self.word()) && is_within))
                && self.asked.line.is_none_or(|line| line == 0 || symbol.lines.contains(&(line - 1)))
        };
        match &symbols.iter().enumerate().filter(is_meant).collect::<Vec<_>>()[..] {
            [] => Err(format!("The file has no symbol {typed}. lsp_symbols lists them.").into()),
            [(_, symbol)] => Ok(symbol),
            several => {
                let lines: Vec<_> = several.iter().map(|(_, symbol)| (symbol.lines.start + 1).to_string()).collect();
                Err(format!("Several symbols have that name, at lines {}. Give the line of one.", lines.join(", "))
                    .into())
            }
        }
    }
}

/// Asks once for all the files. If one cannot be written, those before it are put back.
async fn write(
    changes: Vec<FileChange>,
    preview: Preview,
    context: &ToolContext,
) -> Result<Vec<ToolOutput>, ToolError> {
    let places = changes.iter().map(|change| paths::resolve(&change.path, &context.settings).map(Access::Write));
    context.caller.permit(Access::All(places.collect::<Result<_, _>>()?), preview).await?;
    for FileChange { path, before, .. } in &changes {
        if content(path)? != before.as_bytes() {
            return Err(format!("{} has just changed, so nothing was written. Call again.", path.display()).into());
        }
        writing::check_writable(path, context)?;
    }
    let put = |path, from: &String, to: &String| {
        writing::put(path, Some(from.clone().into()), Draft::of(to.clone().into()), true, context)
    };
    let mut written = Vec::new();
    for FileChange { path, before, after } in &changes {
        let undo =
            |_: &ToolError| changes[..written.len()].iter().for_each(|it| drop(put(&it.path, &it.after, &it.before)));
        let mut output = put(path, before, after).inspect_err(undo)?;
        // The model has not read a file by having it changed.
        let had_read = context.seen.get(path) == Some(&Digest::of(before.as_bytes()));
        output.effects.retain(|effect| had_read || !matches!(effect, Effect::Seen(..)));
        written.push(output);
    }
    Ok(written)
}

fn content(path: &std::path::Path) -> Result<Vec<u8>, ToolError> {
    let read = disk::open(path).and_then(|(file, metadata)| disk::read_start(&file, &metadata, edit::MAX_BYTES));
    Ok(read.map_err(|error| format!("Cannot read {}: {error}.", path.display()))?)
}
