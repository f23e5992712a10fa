//! The messages that servers send, as types that tolerate mistakes.
//!
//! What we send is built with `lsp_types`, but its types are strict: one bad URL in a diagnostic's link makes all the
//! diagnostics of a file unreadable. These types hold only the fields that we use. A field that is missing or has the
//! wrong type takes its default value, so a mistake costs only that field.

use std::path::PathBuf;

use crush_domain::json::items;
use crush_domain::tool::code::Severity;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tower_lsp::lsp_types::{DiagnosticSeverity, Position, Range, Url};

pub(crate) fn parse<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

/// Reads a list item by item, so that a bad item does not spoil the others. Anything but a list has no items.
pub(crate) fn parse_list<T: DeserializeOwned + Default>(list: &Value) -> Vec<T> {
    items(list).map(parse).collect()
}

/// Deserializes a field, or gives its default if the field has the wrong type.
fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(serde_json::from_value(value).unwrap_or_default())
}

fn lenient_list<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<Vec<T>, D::Error> {
    Ok(parse_list(&Value::deserialize(deserializer)?))
}

/// Deserializes a URI as a path. It gives `None` unless the URI names a file.
fn file_path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    let uri: String = lenient(deserializer)?;
    Ok(path_of_uri(&uri))
}

pub(crate) fn path_of_uri(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok()?.to_file_path().ok()
}

/// A position whose numbers may be out of range. Some servers send a huge number to mean the end of a line.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(crate) struct LenientPosition {
    #[serde(deserialize_with = "lenient")]
    line: Option<u64>,
    #[serde(deserialize_with = "lenient")]
    character: Option<u64>,
}

impl LenientPosition {
    /// Whether the server really named the first column, and did not just send an unreadable one.
    pub(crate) fn is_at_line_start(self) -> bool {
        self.character == Some(0)
    }
}

impl From<LenientPosition> for Position {
    fn from(position: LenientPosition) -> Self {
        let clamp = |number: Option<u64>| u32::try_from(number.unwrap_or(0)).unwrap_or(u32::MAX);
        Self::new(clamp(position.line), clamp(position.character))
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(crate) struct LenientRange {
    #[serde(deserialize_with = "lenient")]
    pub start: LenientPosition,
    #[serde(deserialize_with = "lenient")]
    pub end: LenientPosition,
}

impl From<LenientRange> for Range {
    fn from(range: LenientRange) -> Self {
        Self::new(range.start.into(), range.end.into())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct InitializeResult {
    #[serde(deserialize_with = "lenient")]
    pub server_info: ServerInfo,
    #[serde(deserialize_with = "lenient")]
    pub capabilities: ServerCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ServerCapabilities {
    /// This holds the options of a [`DiagnosticProvider`], if the server has one. Some servers just send `true`.
    diagnostic_provider: Value,
}

impl ServerCapabilities {
    pub(crate) fn diagnostic_provider(&self) -> Option<DiagnosticProvider> {
        let options = &self.diagnostic_provider;
        if options.is_object() || *options == true { Some(parse(options)) } else { None }
    }
}

/// A source of diagnostics that has to be asked for them. A server may have several, such as for syntax and for types.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct DiagnosticProvider {
    #[serde(deserialize_with = "lenient")]
    pub identifier: Option<String>,
}

/// The capabilities that a server adds or withdraws after the handshake.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RegistrationParams {
    /// The protocol itself misspells the list of withdrawals.
    #[serde(alias = "unregisterations", alias = "unregistrations", deserialize_with = "lenient_list")]
    pub registrations: Vec<Registration>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Registration {
    #[serde(deserialize_with = "lenient")]
    pub id: String,
    #[serde(deserialize_with = "lenient")]
    pub method: String,
    #[serde(deserialize_with = "lenient")]
    pub register_options: DiagnosticProvider,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServerInfo {
    #[serde(deserialize_with = "lenient")]
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ConfigurationParams {
    #[serde(deserialize_with = "lenient_list")]
    pub items: Vec<ConfigurationItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ConfigurationItem {
    #[serde(deserialize_with = "lenient")]
    pub section: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PublishDiagnosticsParams {
    #[serde(rename = "uri", deserialize_with = "file_path")]
    pub path: Option<PathBuf>,
    /// The version of the document that was checked. Many servers leave it out.
    #[serde(deserialize_with = "lenient")]
    pub version: Option<i64>,
    #[serde(deserialize_with = "lenient_list")]
    pub diagnostics: Vec<ReportedDiagnostic>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ReportedDiagnostic {
    #[serde(deserialize_with = "lenient")]
    pub range: LenientRange,
    #[serde(deserialize_with = "lenient")]
    pub severity: Option<DiagnosticSeverity>,
    #[serde(deserialize_with = "lenient")]
    pub code: Option<DiagnosticCode>,
    /// The checker within the server that found the problem, such as `clippy`.
    #[serde(deserialize_with = "lenient")]
    pub source: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub message: Option<String>,
}

impl ReportedDiagnostic {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.message == other.message && Range::from(self.range) == Range::from(other.range)
    }

    /// A missing or unknown severity counts as an error.
    pub(crate) fn severity(&self) -> Severity {
        match self.severity {
            Some(DiagnosticSeverity::WARNING) => Severity::Warn,
            Some(DiagnosticSeverity::INFORMATION) => Severity::Info,
            Some(DiagnosticSeverity::HINT) => Severity::Hint,
            _ => Severity::Error,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum DiagnosticCode {
    Number(i64),
    Text(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ProgressParams {
    /// The number or the text that identifies the task.
    pub token: Value,
    #[serde(deserialize_with = "lenient")]
    pub value: Option<ProgressStage>,
}

/// The stages of a task that matter to us. The reports between them are ignored.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum ProgressStage {
    Begin,
    End,
}

/// rust-analyzer's report of whether it is still loading the project.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServerStatusParams {
    #[serde(deserialize_with = "lenient")]
    pub quiescent: Option<bool>,
}

/// A place in a file, in any of the protocol's three forms: a `Location`, a `LocationLink` or a `CallHierarchyItem`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AnyLocation {
    #[serde(rename = "uri", deserialize_with = "file_path")]
    path: Option<PathBuf>,
    #[serde(rename = "targetUri", deserialize_with = "file_path")]
    target_path: Option<PathBuf>,
    #[serde(deserialize_with = "lenient")]
    range: Option<LenientRange>,
    #[serde(deserialize_with = "lenient")]
    selection_range: Option<LenientRange>,
    #[serde(deserialize_with = "lenient")]
    target_selection_range: Option<LenientRange>,
    /// The name of a caller or a callee. The other forms have none.
    #[serde(deserialize_with = "lenient")]
    pub name: String,
}

impl AnyLocation {
    pub(crate) fn path(&self) -> Option<&PathBuf> {
        self.target_path.as_ref().or(self.path.as_ref())
    }

    /// Returns where the symbol's name starts, if the server tells that, and otherwise where its whole range starts.
    pub(crate) fn start(&self) -> Option<Position> {
        let range = self.target_selection_range.or(self.selection_range).or(self.range)?;
        Some(range.start.into())
    }
}

/// An incoming call, which has `from`, or an outgoing one, which has `to`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct HierarchyCall {
    #[serde(deserialize_with = "lenient")]
    pub from: AnyLocation,
    #[serde(deserialize_with = "lenient")]
    pub to: AnyLocation,
}

/// A symbol in either of the protocol's forms: a nested `DocumentSymbol`, or a flat `SymbolInformation`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AnySymbol {
    #[serde(deserialize_with = "lenient")]
    pub name: String,
    /// The protocol's number for the kind of symbol, counted from 1.
    #[serde(deserialize_with = "lenient")]
    pub kind: usize,
    #[serde(deserialize_with = "lenient")]
    range: Option<LenientRange>,
    #[serde(deserialize_with = "lenient")]
    location: AnyLocation,
    #[serde(deserialize_with = "lenient_list")]
    pub children: Vec<AnySymbol>,
}

impl AnySymbol {
    pub(crate) fn range(&self) -> LenientRange {
        self.range.or(self.location.range).unwrap_or_default()
    }
}

/// The edits of a rename. A server lists them in one of two ways.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WorkspaceEdit {
    #[serde(deserialize_with = "lenient")]
    document_changes: Option<Vec<Value>>,
    /// The older form, which maps each file's URI to its edits.
    #[serde(deserialize_with = "lenient")]
    changes: Map<String, Value>,
}

impl WorkspaceEdit {
    pub(crate) fn document_edits(&self) -> Vec<DocumentEdits> {
        if let Some(document_changes) = &self.document_changes {
            return document_changes.iter().map(parse).collect();
        }
        let mut all = Vec::new();
        for (uri, edits) in &self.changes {
            all.push(DocumentEdits { text_document: DocumentId { path: path_of_uri(uri) }, edits: parse_list(edits) });
        }
        all
    }
}

/// The edits of one file. An operation that creates, moves or deletes a file is read as having no path.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DocumentEdits {
    #[serde(deserialize_with = "lenient")]
    pub text_document: DocumentId,
    #[serde(deserialize_with = "lenient_list")]
    pub edits: Vec<ReportedEdit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct DocumentId {
    #[serde(rename = "uri", deserialize_with = "file_path")]
    pub path: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ReportedEdit {
    #[serde(deserialize_with = "lenient")]
    pub range: LenientRange,
    /// This text has no default, because an empty one would delete the range.
    #[serde(deserialize_with = "lenient")]
    pub new_text: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_faulty_diagnostic_spoils_neither_its_other_fields_nor_the_other_diagnostics() {
        let range = json!({"start": {"line": 2, "character": -1}, "end": {"line": 2, "character": 1_u64 << 40}});
        let diagnostics = json!([
            {"range": range, "severity": "high", "codeDescription": {"href": "no url"}, "message": "odd"},
            null,
            {"severity": 2, "message": "sound"},
        ]);
        let params: PublishDiagnosticsParams = parse(&json!({"version": "new", "diagnostics": diagnostics}));
        let [odd, unreadable, sound] = &params.diagnostics[..] else { panic!("a diagnostic is lost") };
        assert_eq!(Range::from(odd.range), Range::new(Position::new(2, 0), Position::new(2, u32::MAX)));
        assert_eq!(odd.message.as_deref(), Some("odd"));
        assert_eq!(odd.severity(), Severity::Error);
        assert_eq!(unreadable.message, None);
        assert_eq!(sound.severity(), Severity::Warn);
    }

    #[test]
    fn the_narrowest_range_of_a_location_is_used() {
        let range = |line: u32| json!({"start": {"line": line, "character": 0}});
        for (location, line) in [
            (json!({"range": range(1)}), 1),
            (json!({"range": range(1), "selectionRange": range(2)}), 2),
            (json!({"targetRange": range(1), "targetSelectionRange": range(3)}), 3),
        ] {
            assert_eq!(parse::<AnyLocation>(&location).start(), Some(Position::new(line, 0)));
        }
    }
}
