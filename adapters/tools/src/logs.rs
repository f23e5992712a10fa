//! The `crush_logs` tool, which shows the end of our own log. Go Crush may have written secrets to the same
//! file, so each entry is redacted first.

use std::io;

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::permission::Access;
use crush_domain::secret::{is_secret_name, scrub};
use crush_domain::settings::Settings;
use crush_domain::text::{clip_middle, head};
use crush_files::Tail;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::call;

const DEFAULT_LINES: usize = 50;
const MAX_LINES: usize = 100;
const MAX_LINE_BYTES: usize = 900;
/// Only this much of each text value is searched for secrets, and the rest is dropped.
const MAX_TEXT_BYTES: usize = 2000;
const MASK: &str = "[redacted]";
/// Values that are nested deeper than this are masked without being read.
const MAX_DEPTH: usize = 32;
/// Matches a secret in quotes or brackets, which can be several words. A body that was cut short is no longer
/// valid JSON, so its secrets can only be found this way.
const ENCLOSED_SECRET: &str =
    r#"(?i)((?:token|secret|password|credentials?|key|authorization)\\*"?\s*[:=]\s*)(?:\\*"[^"]*"?|\[[^\]]*\]?)"#;

pub(crate) struct Logs;

#[derive(Deserialize, JsonSchema)]
struct Request {
    #[serde(default)]
    lines: i64,
}

impl Tool for Logs {
    fn spec(&self) -> ToolSpec {
        call::spec::<Request>("crush_logs", "read", "The end of Crush's own log.")
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(arguments::<Request>(input)?))
    }
}

#[async_trait]
impl Invocation for Request {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let count = match usize::try_from(self.lines) {
            Ok(0) | Err(_) => DEFAULT_LINES,
            Ok(lines) => lines.min(MAX_LINES),
        };
        let settings = context.settings.clone();
        let lines = call::run_blocking(move || read_last_lines(&settings, count)).await?;
        let text = if lines.is_empty() { "The log is empty.".into() } else { lines.join("\n") };
        Ok(ToolOutput::new(text, Value::Null))
    }
}

/// Returns the last `count` entries, redacted and formatted. Lines that are not JSON objects are skipped.
fn read_last_lines(settings: &Settings, count: usize) -> Result<Vec<String>, ToolError> {
    let enclosed_secret = Regex::new(ENCLOSED_SECRET).map_err(|error| format!("The tool failed: {error}"))?;
    let redactor = Redactor { env: &settings.own_env(), enclosed_secret };
    let parse = |line: &[u8]| {
        let mut entry = serde_json::from_slice(line).ok()?;
        redactor.redact_fields(&mut entry, 0);
        Some(format_entry(entry))
    };
    let path = settings.data_dir.join("logs/crush.log");
    match Tail::open(&path).and_then(|mut log| log.last(count, parse)) {
        Ok(lines) => Ok(lines),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(format!("Cannot read the log: {error}.").into()),
    }
}

/// Puts an entry on one line: its time, level and message, then its other fields as `key=value`.
fn format_entry(mut entry: Map<String, Value>) -> String {
    if let Some(Value::Object(source)) = entry.get_mut("source") {
        source.shift_remove("function");
    }
    let mut words = Vec::new();
    for key in ["time", "level", "msg"] {
        match entry.shift_remove(key) {
            Some(Value::String(text)) => words.push(text),
            Some(value) => words.push(value.to_string()),
            None => {}
        }
    }
    for (key, value) in &entry {
        words.push(format!("{key}={value}"));
    }
    clip_middle(&words.join(" "), MAX_LINE_BYTES).replace('\n', " ")
}

/// Masks the secrets in a log entry. It knows them by the name of their field, by their shape, or from `env`.
struct Redactor<'a> {
    env: &'a Environment,
    enclosed_secret: Regex,
}

impl Redactor<'_> {
    fn redact_fields(&self, fields: &mut Map<String, Value>, depth: usize) {
        for (name, value) in fields {
            // A field with such a name holds a secret unless it is a count, as `max_tokens` is.
            let may_be_secret = name.to_lowercase().contains("token") || is_secret_name(name.trim_end_matches('s'));
            if is_secret_name(name) || (may_be_secret && !value.is_number()) {
                *value = MASK.into();
            } else {
                self.redact_value(value, depth + 1);
            }
        }
    }

    fn redact_value(&self, value: &mut Value, depth: usize) {
        if depth > MAX_DEPTH {
            *value = MASK.into();
            return;
        }
        match value {
            Value::Object(fields) => self.redact_fields(fields, depth),
            Value::Array(items) => {
                for item in items {
                    self.redact_value(item, depth + 1);
                }
            }
            // Request and response bodies are logged as JSON in a string.
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ (Value::Object(_) | Value::Array(_))) => {
                    *value = inner;
                    self.redact_value(value, depth);
                }
                _ => *text = self.redacted_text(text),
            },
            _ => {}
        }
    }

    fn redacted_text(&self, text: &str) -> String {
        let kept = head(text, MAX_TEXT_BYTES);
        let masked = self.enclosed_secret.replace_all(kept, format!("${{1}}{MASK}"));
        let mut redacted = scrub(&masked, self.env);
        if kept.len() < text.len() {
            redacted.push('…');
        }
        redacted
    }
}
