//! Questions about symbols.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::json::items;
use crush_domain::tool::code::{Location, Symbol};
use crush_ports::code::Relation;
use crush_ports::store::FileChange;
use serde_json::{Value, json};

use crate::client::Client;
use crate::positions::{self, Locator, Text, count};

/// By their numbers in the protocol, from 1.
const KINDS: &str = "file module namespace package class method property field constructor enum interface function \
    variable constant string number boolean array object key null member struct event operator type-parameter";

impl Client {
    pub(crate) async fn related(&self, at: &Location, relation: Relation) -> Result<Vec<(Location, String)>, String> {
        let mut params = pointing(at)?;
        let places = match relation {
            Relation::Definition => self.connection.request("textDocument/definition", params).await?,
            Relation::References => {
                params["context"] = json!({"includeDeclaration": true});
                self.connection.request("textDocument/references", params).await?
            }
            Relation::Callers => self.calls(params, "callHierarchy/incomingCalls", "from").await?,
            Relation::Callees => self.calls(params, "callHierarchy/outgoingCalls", "to").await?,
        };
        let mut locator = Locator::default();
        let located = |place: &Value| {
            let path = positions::path(place.get("targetUri").unwrap_or(&place["uri"]))?;
            let range = ["targetSelectionRange", "selectionRange", "range"].iter().find_map(|key| place.get(key))?;
            Some((locator.spot(&path, &range["start"])?, place["name"].as_str().unwrap_or_default().to_owned()))
        };
        Ok(items(&places).chain(places.is_object().then_some(&places)).filter_map(located).collect())
    }

    async fn calls(&self, params: Value, method: &'static str, end: &str) -> Result<Value, String> {
        let prepared = self.connection.request("textDocument/prepareCallHierarchy", params).await?;
        let Some(item) = prepared.get(0) else { return Ok(Value::Null) };
        Ok(items(&self.connection.request(method, json!({"item": item})).await?)
            .map(|call| call[end].clone())
            .collect())
    }

    pub(crate) async fn symbols(&self, path: &Path) -> Result<Vec<Symbol>, String> {
        let params = json!({"textDocument": {"uri": positions::uri(path)}});
        let mut symbols = Vec::new();
        let answer = self.connection.request("textDocument/documentSymbol", params).await?;
        flatten(&answer, &Text::read(path).ok_or("the file cannot be read")?, 0, &mut symbols);
        Ok(symbols)
    }

    pub(crate) async fn rename(&self, at: &Location, new_name: &str) -> Result<Vec<FileChange>, String> {
        let mut params = pointing(at)?;
        params["newName"] = new_name.into();
        let answer = self.connection.request("textDocument/rename", params).await?;
        let listed: Vec<_> = match answer["documentChanges"].as_array() {
            Some(changes) => changes.iter().map(|it| (it["textDocument"]["uri"].clone(), &it["edits"])).collect(),
            None => {
                answer["changes"].as_object().into_iter().flatten().map(|(uri, edits)| (json!(uri), edits)).collect()
            }
        };
        let mut by_file: BTreeMap<PathBuf, Vec<Value>> = BTreeMap::new();
        for (uri, edits) in listed {
            let path =
                positions::path(&uri).ok_or("the rename would move or create a file, which this tool does not do")?;
            by_file.entry(crush_files::resolve(&path).unwrap_or(path)).or_default().extend(items(edits).cloned());
        }
        let old_name = Text::read(&at.path).map(|text| text.word_at(at)).unwrap_or_default();
        let is_expected =
            |taken: &str| old_name.contains(taken) || taken.contains(&old_name) || taken.contains(new_name);
        let change = |(path, edits): (PathBuf, Vec<Value>)| {
            let text = Text::read(&path).filter(|text| text.is_exact);
            let text = text.ok_or_else(|| format!("{} cannot be read as UTF-8 text", path.display()))?;
            if !edits.iter().all(|edit| is_expected(text.within(&edit["range"]))) {
                return Err(format!("its view of {} is out of date; call lsp_restart", path.display()));
            }
            let after = text.edited(&edits).ok_or("it sent edits that overlap")?;
            Ok(FileChange { path, before: text.into_whole(), after })
        };
        by_file.into_iter().map(change).collect()
    }
}

fn pointing(at: &Location) -> Result<Value, String> {
    let position = Text::read(&at.path).ok_or("the file cannot be read")?.position(at);
    Ok(json!({"textDocument": {"uri": positions::uri(&at.path)}, "position": position}))
}

fn flatten(level: &Value, text: &Text, depth: usize, symbols: &mut Vec<Symbol>) {
    let range = |symbol: &Value| symbol.get("range").unwrap_or(&symbol["location"]["range"]).clone();
    let mut level: Vec<_> = items(level).map(|symbol| (range(symbol), symbol)).collect();
    level.sort_by_key(|(range, _)| count(&range["start"]["line"]));
    for (range, symbol) in level {
        let (first, last) = (count(&range["start"]["line"]), count(&range["end"]["line"]));
        let ends_before_last = last > first && range["end"]["character"] == 0;
        symbols.push(Symbol {
            name: symbol["name"].as_str().unwrap_or_default().into(),
            kind: KINDS.split_whitespace().nth(count(&symbol["kind"]).wrapping_sub(1)).unwrap_or("symbol"),
            depth,
            fills_its_lines: text.is_filled_by(&range),
            lines: first..last.max(first) + usize::from(!ends_before_last),
        });
        flatten(&symbol["children"], text, depth + 1, symbols);
    }
}
