//! The `lsp_replace_symbol` tool, which replaces or deletes the lines of a symbol, or adds lines next to them.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::ResolvedPath;
use crush_domain::tool::code::Symbol;
use crush_domain::tool::edit;
use crush_ports::code::CodeIntel;
use crush_ports::protocol::Preview;
use crush_ports::store::FileChange;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::changes::{approve_and_write, read_file};
use super::symbol_name::SymbolName;
use super::tool::CodeCall;
use crate::call;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    symbol: String,
    #[expect(dead_code, reason = "`run` gets it resolved, as `target`")]
    file_path: PathBuf,
    #[serde(default)]
    replacement: String,
    #[serde(default)]
    #[schemars(extend("enum" = ["replace", "add_before", "add_after", "delete"]))]
    action: String,
    /// Where it appears, if several share its name
    line: Option<usize>,
}

#[async_trait]
impl CodeCall for Arguments {
    fn spec() -> ToolSpec {
        let description =
            "Replace or delete the whole lines of a function, type or other symbol, or add lines next to them.";
        call::spec::<Self>("lsp_replace_symbol", "write", description)
    }

    async fn run(
        &self,
        target: &ResolvedPath,
        intel: &Arc<dyn CodeIntel>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let path = &target.real;
        let before = String::from_utf8(read_file(path)?).map_err(|_| "The file is not UTF-8 text. Use edit.")?;
        let replacement = context.masker.unmask(&self.replacement, before.as_bytes())?;
        let outline = intel.symbols(path).await?;
        let symbol = self.choose_symbol(&outline)?;
        if !symbol.fills_its_lines {
            return Err("Its lines hold more than the language server counts as the symbol. Use edit.".into());
        }

        let action = if self.action.is_empty() { "replace" } else { &self.action };
        if replacement.is_empty() && action != "delete" {
            return Err("Give the replacement, or the action delete.".into());
        }
        let lines = symbol.lines.clone();
        let after = match action {
            "delete" => edit::splice_lines(&before, lines, ""),
            "replace" => edit::splice_lines(&before, lines, &replacement),
            "add_before" => edit::splice_lines(&before, lines.start..lines.start, &replacement),
            "add_after" => edit::splice_lines(&before, lines.end..lines.end, &replacement),
            _ => return Err("The action must be replace, add_before, add_after or delete.".into()),
        };

        let preview = Preview::Change { path: path.clone(), before: Some(before.clone()), after: after.clone() };
        let change = FileChange { path: path.clone(), before, after };
        let mut output = approve_and_write(&[change], preview, context).await?.remove(0);
        output.metadata["file_path"] = json!(path.to_string_lossy());
        output.metadata["action"] = json!(action);
        Ok(output)
    }
}

impl Arguments {
    /// Returns the symbol that the call means, and fails unless the file's outline has exactly one.
    fn choose_symbol<'a>(&self, outline: &'a [Symbol]) -> Result<&'a Symbol, ToolError> {
        let mut matching = Vec::new();
        for (index, symbol) in outline.iter().enumerate() {
            if self.matches_name(symbol, &outline[..index]) && self.matches_line(symbol) {
                matching.push(symbol);
            }
        }
        match matching.as_slice() {
            [] => Err(format!("The file has no symbol {}. lsp_symbols lists them.", self.symbol.trim()).into()),
            [symbol] => Ok(symbol),
            several => {
                let lines: Vec<_> = several.iter().map(|symbol| (symbol.lines.start + 1).to_string()).collect();
                let lines = lines.join(", ");
                Err(format!("Several symbols have that name, at lines {lines}. Give the line of one.").into())
            }
        }
    }

    /// Whether the symbol has the call's name, where `Cart.total` also means a `total` within `Cart`.
    /// `preceding` is the part of the outline before the symbol, which holds its parent.
    fn matches_name(&self, symbol: &Symbol, preceding: &[Symbol]) -> bool {
        if symbol.name == self.symbol.trim() {
            return true;
        }
        let wanted = SymbolName::new(&self.symbol);
        // Servers decorate names, as in `total()` or `(*Cart).total`.
        let undecorated = symbol.name.split('(').rfind(|part| !part.starts_with(')')).unwrap_or_default();
        if undecorated.rsplit(['.', ':']).next() != Some(wanted.word()) {
            return false;
        }
        let parent = preceding.iter().rfind(|earlier| earlier.depth < symbol.depth);
        symbol.name.contains(wanted.owner()) || parent.is_some_and(|parent| parent.name.contains(wanted.owner()))
    }

    fn matches_line(&self, symbol: &Symbol) -> bool {
        match self.line {
            None | Some(0) => true,
            Some(line) => symbol.lines.contains(&(line - 1)),
        }
    }
}
