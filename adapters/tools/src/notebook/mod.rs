//! Reads a Jupyter notebook, and shows it as its cells and their text outputs in place of its JSON.

mod edit;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use crush_ports::tool::ToolError;
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// The codes with which tracebacks and logs are coloured.
static COLOR_CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[A-Za-z]").expect("it is valid"));

pub(crate) struct Notebook<'a> {
    /// The content of the file.
    json: &'a str,
    cells: Vec<Cell<'a>>,
}

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    cells: Vec<Cell<'a>>,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    /// The JSON of the cell's text. It is a slice of the file, so that an edit can replace just these bytes.
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default)]
    outputs: Vec<Output>,
}

/// One output of a cell. Its kind decides which of the fields it has.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    text: Value,
    /// The same result in several forms, by their media types.
    data: BTreeMap<String, Value>,
    ename: String,
    evalue: String,
    traceback: Vec<String>,
}

impl<'a> Notebook<'a> {
    /// Returns `None` unless the file is named like a notebook and is one.
    pub(crate) fn parse(path: &Path, content: &'a [u8]) -> Option<Self> {
        if !path.extension()?.eq_ignore_ascii_case("ipynb") {
            return None;
        }
        let json = str::from_utf8(content).ok()?;
        let Document { cells } = serde_json::from_str(json).ok()?;
        Some(Self { json, cells })
    }

    /// Returns the text that `view` shows.
    pub(crate) fn render(&self) -> String {
        let mut text = String::new();
        for (number, cell) in (1..).zip(&self.cells) {
            text += &format!("[cell {number}: {}]\n{}\n", cell.cell_type.escape_debug(), cell.text());
            text += &cell.render_outputs();
        }
        if self.cells.is_empty() {
            text += "[The notebook has no cells.]";
        }
        text
    }
}

/// Fails if a change would turn a notebook into something that Jupyter cannot open.
pub(crate) fn check_stays_valid(path: &Path, before: &[u8], after: &[u8]) -> Result<(), ToolError> {
    if Notebook::parse(path, after).is_none() && Notebook::parse(path, before).is_some() {
        let message = "A notebook is JSON, and this change would damage it. Change the text of its cells with edit, \
            and add or remove cells with a script.";
        return Err(message.into());
    }
    Ok(())
}

impl Cell<'_> {
    fn text(&self) -> String {
        joined(&serde_json::from_str(self.source.get()).unwrap_or_default())
    }

    fn render_outputs(&self) -> String {
        let mut text = String::new();
        for output in &self.outputs {
            text += &output.render();
        }
        text
    }
}

impl Output {
    /// Returns a heading, which names the forms that are left out, and the output's text if it has any.
    fn render(&self) -> String {
        let shown_type = ["text/markdown", "text/plain"].into_iter().find(|name| self.data.contains_key(*name));
        let text = if let Some(name) = shown_type {
            joined(&self.data[name])
        } else if !self.traceback.is_empty() {
            self.traceback.join("\n")
        } else if !self.ename.is_empty() {
            format!("{}: {}", self.ename, self.evalue)
        } else {
            joined(&self.text)
        };
        let mut rendered = "[output".to_owned();
        for name in self.data.keys().filter(|name| shown_type.is_none() || name.starts_with("image/")) {
            rendered += &format!("; {name} is not shown");
        }
        rendered += "]\n";
        for line in COLOR_CODE.replace_all(&text, "").lines() {
            // A progress bar redraws its line after each carriage return.
            rendered.extend([line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default(), "\n"]);
        }
        rendered
    }
}

/// Returns a text that the format stores either as one string or as a list of lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}
