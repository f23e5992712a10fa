//! Asks a server about symbols: where one is defined, used or called, and which ones a file holds.

use std::path::Path;

use crush_domain::tool::code::{Location, Symbol};
use crush_ports::code::{QueryError, Relation};
use serde_json::json;
use tower_lsp::lsp_types::request::{
    CallHierarchyIncomingCalls, CallHierarchyOutgoingCalls, CallHierarchyPrepare, DocumentSymbolRequest,
    GotoDefinition, References, Request,
};
use tower_lsp::lsp_types::{
    CallHierarchyPrepareParams, DocumentSymbolParams, GotoDefinitionParams, Range, ReferenceContext, ReferenceParams,
    TextDocumentIdentifier, TextDocumentPositionParams, Url,
};

use crate::connection::Connection;
use crate::messages::{self, AnyLocation, AnySymbol, HierarchyCall};
use crate::positions::{Locator, SourceText};

const UNREADABLE: &str = "the file cannot be read";
/// The names of the kinds of symbol, in the order of their numbers in the protocol.
const SYMBOL_KINDS: &str = "file module namespace package class method property field constructor enum interface \
    function variable constant string number boolean array object key null member struct event operator type-parameter";

/// Returns the places that have `relation` to the symbol at `location`. A caller or a callee comes with its name.
pub(crate) async fn related(
    connection: &Connection,
    location: &Location,
    relation: Relation,
) -> Result<Vec<(Location, String)>, QueryError> {
    let position = position_params(location)?;
    let places = match relation {
        Relation::Definition => definitions(connection, position).await?,
        Relation::References => references(connection, position).await?,
        Relation::Callers => {
            let calls = calls(connection, position, CallHierarchyIncomingCalls::METHOD).await?;
            calls.into_iter().map(|call| call.from).collect()
        }
        Relation::Callees => {
            let calls = calls(connection, position, CallHierarchyOutgoingCalls::METHOD).await?;
            calls.into_iter().map(|call| call.to).collect()
        }
    };
    let mut locator = Locator::default();
    let mut found = Vec::new();
    for place in places {
        if let Some(path) = place.path()
            && let Some(start) = place.start()
            && let Some(location) = locator.locate(path, start)
        {
            found.push((location, place.name));
        }
    }
    Ok(found)
}

async fn definitions(
    connection: &Connection,
    position: TextDocumentPositionParams,
) -> Result<Vec<AnyLocation>, QueryError> {
    let params = GotoDefinitionParams {
        text_document_position_params: position,
        work_done_progress_params: Default::default(),
        partial_result_params: Default::default(),
    };
    Ok(parse_locations(&connection.request::<GotoDefinition>(params).await?))
}

async fn references(
    connection: &Connection,
    position: TextDocumentPositionParams,
) -> Result<Vec<AnyLocation>, QueryError> {
    let params = ReferenceParams {
        text_document_position: position,
        context: ReferenceContext { include_declaration: true },
        work_done_progress_params: Default::default(),
        partial_result_params: Default::default(),
    };
    Ok(parse_locations(&connection.request::<References>(params).await?))
}

/// A server may answer with one location in place of a list.
fn parse_locations(result: &serde_json::Value) -> Vec<AnyLocation> {
    if result.is_object() { vec![messages::parse(result)] } else { messages::parse_list(result) }
}

/// Asks which function is at `position`, and then asks with `method` for its incoming or outgoing calls.
async fn calls(
    connection: &Connection,
    position: TextDocumentPositionParams,
    method: &'static str,
) -> Result<Vec<HierarchyCall>, QueryError> {
    let params = CallHierarchyPrepareParams {
        text_document_position_params: position,
        work_done_progress_params: Default::default(),
    };
    let functions = connection.request::<CallHierarchyPrepare>(params).await?;
    let Some(function) = functions.get(0) else { return Ok(Vec::new()) };
    // The item goes back exactly as it came, since the server may keep data of its own in it.
    let calls = connection.request_json(method, json!({"item": function})).await?;
    Ok(messages::parse_list(&calls))
}

/// Returns a file's symbols in the order of their lines, each followed by those inside it.
pub(crate) async fn symbols(connection: &Connection, path: &Path) -> Result<Vec<Symbol>, QueryError> {
    let params = DocumentSymbolParams {
        text_document: document_id(path)?,
        work_done_progress_params: Default::default(),
        partial_result_params: Default::default(),
    };
    let result = connection.request::<DocumentSymbolRequest>(params).await?;
    let text = SourceText::read(path).ok_or(UNREADABLE.to_owned())?;
    let mut symbols = Vec::new();
    flatten(messages::parse_list(&result), &text, 0, &mut symbols);
    Ok(symbols)
}

/// Adds `siblings` and all their descendants to `symbols`.
fn flatten(mut siblings: Vec<AnySymbol>, text: &SourceText, depth: usize, symbols: &mut Vec<Symbol>) {
    siblings.sort_by_key(|symbol| Range::from(symbol.range()).start.line);
    for symbol in siblings {
        let range = Range::from(symbol.range());
        let first_line = range.start.line as usize;
        let last_line = first_line.max(range.end.line as usize);
        // A range that ends at the start of a later line does not include that line.
        let excludes_last_line = last_line > first_line && symbol.range().end.is_at_line_start();
        let end_line = if excludes_last_line { last_line } else { last_line + 1 };
        symbols.push(Symbol {
            name: symbol.name,
            kind: kind_name(symbol.kind).unwrap_or("symbol"),
            depth,
            fills_its_lines: text.has_own_lines(range),
            lines: first_line..end_line,
        });
        flatten(symbol.children, text, depth + 1, symbols);
    }
}

fn kind_name(number: usize) -> Option<&'static str> {
    SYMBOL_KINDS.split_whitespace().nth(number.checked_sub(1)?)
}

/// Converts one of our locations to the protocol's form, for which its file has to be read.
pub(crate) fn position_params(location: &Location) -> Result<TextDocumentPositionParams, String> {
    let text = SourceText::read(&location.path).ok_or(UNREADABLE)?;
    Ok(TextDocumentPositionParams::new(document_id(&location.path)?, text.position(location)))
}

fn document_id(path: &Path) -> Result<TextDocumentIdentifier, String> {
    let uri = Url::from_file_path(path).map_err(|()| UNREADABLE)?;
    Ok(TextDocumentIdentifier::new(uri))
}
