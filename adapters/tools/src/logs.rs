//! `crush_logs`: the end of our own log, without the secrets that Go Crush may have written to it.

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
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::call::{object, spec};

const DEFAULT_LINES: usize = 50;
const MAX_LINES: usize = 100;
const MAX_LINE_BYTES: usize = 900;
/// Of one value, only this much is searched and kept.
const MAX_TEXT_BYTES: usize = 2000;
const MASK: &str = "[redacted]";
const MAX_DEPTH: usize = 32;
/// A secret in quotes or brackets, as in a body that was cut short. It can be several words.
const ENCLOSED: &str =
    r#"(?i)((?:token|secret|password|credentials?|key|authorization)\\*"?\s*[:=]\s*)(?:\\*"[^"]*"?|\[[^\]]*\]?)"#;

pub(crate) struct Logs;

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    lines: i64,
}

impl Tool for Logs {
    fn spec(&self) -> ToolSpec {
        let parameters = object(json!({"lines": {"type": "integer"}}), &[]);
        spec("crush_logs", "read", "The end of Crush's own log.", parameters)
    }

    fn plan(&self, mut input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        crate::arguments::repair(&mut input, &self.spec().parameters);
        Ok(Box::new(arguments::<Request>(input)?))
    }
}

#[async_trait]
impl Invocation for Request {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let count = usize::try_from(self.lines).ok().filter(|&lines| lines > 0).unwrap_or(DEFAULT_LINES).min(MAX_LINES);
        let settings = context.settings.clone();
        let reading = tokio::task::spawn_blocking(move || read(&settings, count));
        let lines = reading.await.map_err(|error| format!("The tool failed: {error}"))??;
        Ok(ToolOutput::new(if lines.is_empty() { "The log is empty.".into() } else { lines.join("\n") }, Value::Null))
    }
}

fn read(settings: &Settings, count: usize) -> Result<Vec<String>, ToolError> {
    let enclosed = Regex::new(ENCLOSED).map_err(|error| format!("The tool failed: {error}"))?;
    let redactor = Redactor { env: &settings.own_env(), enclosed };
    let parse = |line: &[u8]| {
        let mut entry = serde_json::from_slice(line).ok()?;
        redactor.fields(&mut entry, 0);
        Some(describe(entry))
    };
    match Tail::open(&settings.data_dir.join("logs/crush.log")).and_then(|mut log| log.last(count, parse)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        lines => lines.map_err(|error| format!("Cannot read the log: {error}.").into()),
    }
}

fn describe(mut entry: Map<String, Value>) -> String {
    if let Some(Value::Object(source)) = entry.get_mut("source") {
        source.shift_remove("function");
    }
    let lead = ["time", "level", "msg"].map(|key| entry.shift_remove(key));
    let lead = lead.iter().flatten().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let words: Vec<_> = lead.chain(entry.iter().map(|(key, value)| format!("{key}={value}"))).collect();
    clip_middle(&words.join(" "), MAX_LINE_BYTES).replace('\n', " ")
}

struct Redactor<'a> {
    env: &'a Environment,
    enclosed: Regex,
}

impl Redactor<'_> {
    fn fields(&self, fields: &mut Map<String, Value>, depth: usize) {
        for (name, value) in fields {
            // These are secrets unless they are counts, as `max_tokens` is.
            let is_doubtful = name.to_lowercase().contains("token") || is_secret_name(name.trim_end_matches('s'));
            if is_secret_name(name) || (is_doubtful && !value.is_number()) {
                *value = MASK.into();
            } else {
                self.value(value, depth + 1);
            }
        }
    }

    fn value(&self, value: &mut Value, depth: usize) {
        match value {
            _ if depth > MAX_DEPTH => *value = MASK.into(),
            Value::Object(fields) => self.fields(fields, depth),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item, depth + 1)),
            // Request and response bodies are logged as JSON in a string.
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ (Value::Object(_) | Value::Array(_))) => {
                    *value = inner;
                    self.value(value, depth);
                }
                _ => {
                    let kept = head(text, MAX_TEXT_BYTES);
                    let cut = if kept.len() < text.len() { "…" } else { "" };
                    *text = scrub(&self.enclosed.replace_all(kept, format!("${{1}}{MASK}")), self.env) + cut;
                }
            },
            _ => {}
        }
    }
}
