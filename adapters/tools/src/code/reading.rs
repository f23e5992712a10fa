//! The `lsp_*` tools that change nothing.

use std::fmt::Write;

use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::code::{self, Location};
use crush_ports::code::Relation;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput};
use serde_json::{Value, json};

use super::Question;
use crate::{disk, paths};

const MAX_LISTED: usize = 200;
const CONTEXT_LINES: usize = 3;
const MAX_FILE_BYTES: usize = 8 << 20;

impl Question {
    pub(super) async fn diagnostics(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (settings, files) =
            (&context.settings, Vec::from_iter(self.place.real.is_file().then(|| self.place.real.clone())));
        self.intel.check(&files).await;
        let mut diagnostics = self.intel.diagnostics();
        diagnostics.retain(|it| !is_hidden(&it.spot, settings));
        let mut report = code::report(diagnostics, &files, &settings.cwd);
        let (servers, is_served) = (self.intel.servers(), files.iter().all(|file| self.intel.serves(file)));
        if report.is_empty() {
            let is_running = servers.iter().any(|server| server.state == crush_ports::servers::ServerState::Ready);
            report = match (is_running && is_served, files.is_empty()) {
                (true, false) => "No problems were found.",
                (true, true) => "No problems are known. A file that has not been read may not have been checked.",
                (false, _) => "No language server has looked at that.",
            }
            .into();
            report.extend(servers.iter().map(|server| format!("\n{}: {}", server.name, server.state)));
        }
        Ok(ToolOutput::new(report, Value::Null))
    }

    pub(super) async fn references(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut report = String::new();
        for mut symbol in self.locate(context).await? {
            symbol.references.retain(|spot| !is_hidden(spot, &context.settings));
            let _ = writeln!(report, "References to {}: {}", self.word(), symbol.references.len());
            let shown = &symbol.references[..symbol.references.len().min(MAX_LISTED)];
            for spots in shown.chunk_by(|a, b| a.path == b.path) {
                let lines = readable_lines(&spots[0], &context.settings);
                let _ = writeln!(report, "{}:", paths::display(&spots[0].path, &context.settings));
                for Location { line, column, .. } in spots {
                    let content = lines.get(*line).map_or("", |content| text::head(content.trim(), 160));
                    let _ = writeln!(report, "  {}:{} {content}", line + 1, column + 1);
                }
            }
        }
        Ok(ToolOutput::new(report.trim_end(), Value::Null))
    }

    pub(super) async fn definitions(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (mut report, mut metadata) = (String::new(), Value::Null);
        for (spot, _) in self.related(Relation::Definition, context).await? {
            let lines = readable_lines(&spot, &context.settings);
            let near = lines.iter().enumerate().filter(|(at, _)| at.abs_diff(spot.line) <= CONTEXT_LINES);
            let content: String = near.map(|(at, line)| format!("{}|{}\n", at + 1, text::head(line, 500))).collect();
            let _ = writeln!(report, "{}\n{content}", spot.show(&context.settings.cwd));
            if metadata.is_null() {
                metadata = json!({"file_path": spot.path.to_string_lossy(), "line": spot.line, "content": content});
            }
        }
        Ok(ToolOutput::new(or_none(report), metadata))
    }

    pub(super) async fn calls(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let relation = match &*self.asked.direction.to_lowercase() {
            "incoming" => Relation::Callers,
            "outgoing" => Relation::Callees,
            _ => return Err("The direction must be incoming or outgoing.".into()),
        };
        let calls = self.related(relation, context).await?.into_iter();
        let lines =
            calls.map(|(spot, name)| format!("{} {}\n", text::one_line(&name, 200), spot.show(&context.settings.cwd)));
        Ok(ToolOutput::new(or_none(lines.collect()), Value::Null))
    }

    async fn related(&self, relation: Relation, context: &ToolContext) -> Result<Vec<(Location, String)>, ToolError> {
        let mut all = Vec::new();
        for symbol in self.locate(context).await? {
            all.extend(self.intel.related(&symbol.at, relation).await?);
        }
        all.sort();
        all.dedup();
        Ok(all.into_iter().filter(|(spot, _)| !is_hidden(spot, &context.settings)).take(MAX_LISTED).collect())
    }

    pub(super) async fn outline(&self) -> Result<ToolOutput, ToolError> {
        let line = |it: code::Symbol| {
            let (indent, name) = ("  ".repeat(it.depth), text::one_line(&it.name, 200));
            format!("{indent}{} {name} {}-{}\n", it.kind, it.lines.start + 1, it.lines.end)
        };
        Ok(ToolOutput::new(
            or_none(self.intel.symbols(&self.place.real).await?.into_iter().map(line).collect()),
            Value::Null,
        ))
    }

    pub(super) async fn restart(&self) -> Result<ToolOutput, ToolError> {
        let name = Some(self.asked.name.clone()).filter(|name| !name.is_empty() && name != "all");
        match self.intel.restart(name).await?.join(", ") {
            none if none.is_empty() => Err("No such language server has been started.".into()),
            names => Ok(ToolOutput::new(format!("Restarted {names}."), Value::Null)),
        }
    }
}

fn is_hidden(spot: &Location, settings: &Settings) -> bool {
    settings.rules.hides("view", &spot.path, &settings.cwd)
}

/// None of a file outside the workspace, since reading there takes permission.
pub(super) fn readable_lines(spot: &Location, settings: &Settings) -> Vec<String> {
    let real = crush_files::resolve(&spot.path).ok().filter(|real| real.starts_with(&settings.cwd));
    let opened = real.and_then(|real| disk::open(&real).ok());
    let bytes = opened.and_then(|(file, metadata)| disk::read_start(&file, &metadata, MAX_FILE_BYTES).ok());
    String::from_utf8_lossy(&bytes.unwrap_or_default())
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::to_owned)
        .collect()
}

fn or_none(report: String) -> String {
    if report.is_empty() { "There are none.".into() } else { report.trim_end().into() }
}
