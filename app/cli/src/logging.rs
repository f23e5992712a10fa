//! Writes the log, which has one JSON object on each line, in the form that Go Crush uses.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::output;

const ROTATE_AT_BYTES: u64 = 10_000_000;
const KEEP_ROTATED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// The number of [`DebugGuard`]s that exist.
static DEBUG_GUARDS: AtomicUsize = AtomicUsize::new(0);

/// Where the log is written.
pub(crate) enum Sink {
    File(PathBuf),
    Stderr,
    Both(PathBuf),
}

/// Includes debug messages in the log until it is dropped.
///
/// A server has one log for all of its workspaces, and logs in detail while any of them asks for that.
pub(crate) struct DebugGuard(());

impl DebugGuard {
    /// Returns a guard if `debug` is on.
    pub(crate) fn if_wanted(debug: bool) -> Option<Self> {
        if !debug {
            return None;
        }
        DEBUG_GUARDS.fetch_add(1, Ordering::Relaxed);
        Some(Self(()))
    }
}

impl Drop for DebugGuard {
    fn drop(&mut self) {
        DEBUG_GUARDS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Starts the log for the whole process, and has panics recorded in it. Only the first call has an effect.
pub(crate) fn start(sink: Sink, debug: bool) {
    let layer = JsonLayer { sink, _debug: DebugGuard::if_wanted(debug) };
    if tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).is_err() {
        return;
    }
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(%panic, "panic");
        default_hook(panic);
    }));
}

/// Writes each event as a line of JSON, followed by the fields of the spans that it lies in.
struct JsonLayer {
    sink: Sink,
    _debug: Option<DebugGuard>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for JsonLayer {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        // The level can change while the process runs, so no call site is enabled for good.
        if is_ours(metadata) { Interest::sometimes() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        let max_level = if DEBUG_GUARDS.load(Ordering::Relaxed) > 0 { Level::DEBUG } else { Level::INFO };
        *metadata.level() <= max_level && is_ours(metadata)
    }

    fn on_new_span(&self, attributes: &span::Attributes<'_>, id: &span::Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        span.extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &span::Id, values: &span::Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        if let Some(fields) = span.extensions_mut().get_mut::<Fields>() {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut fields = Fields::with_header(event.metadata());
        event.record(&mut fields);
        if let Some(spans) = context.event_scope(event) {
            // The innermost span comes first, so its fields win over those of outer spans.
            for span in spans {
                if let Some(span_fields) = span.extensions().get::<Fields>() {
                    fields.add_missing(span_fields);
                }
            }
        }
        let line = Value::Object(fields.0).to_string();
        if let Sink::Stderr | Sink::Both(_) = self.sink {
            output::note(&line);
        }
        if let Sink::File(path) | Sink::Both(path) = &self.sink {
            // The work goes on if the log cannot be written, as on a full disk.
            let _ = append(path, &(line + "\n"));
        }
    }
}

/// The logs of libraries are left out, because they print HTTP headers and with them API keys.
fn is_ours(metadata: &Metadata<'_>) -> bool {
    metadata.target().starts_with("crush")
}

/// The fields of an event or a span, in the order in which they were recorded.
#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    /// The fields with which every line starts.
    fn with_header(metadata: &Metadata<'_>) -> Self {
        let time = jiff::Zoned::now().strftime("%Y-%m-%dT%H:%M:%S%.6f%:z").to_string();
        let source = json!({"function": metadata.target(), "file": metadata.file(), "line": metadata.line()});
        let mut fields = Map::new();
        fields.insert("time".to_owned(), time.into());
        fields.insert("level".to_owned(), metadata.level().as_str().into());
        fields.insert("source".to_owned(), source);
        Self(fields)
    }

    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        let key = if field.name() == "message" { "msg" } else { field.name() };
        self.0.insert(key.to_owned(), value.into());
    }

    fn add_missing(&mut self, other: &Self) {
        for (key, value) in &other.0 {
            if !self.0.contains_key(key) {
                self.0.insert(key.clone(), value.clone());
            }
        }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }
}

/// Adds a line to the log file. The file is opened each time, since another process may have rotated it.
fn append(path: &Path, line: &str) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    // A cloned project can bring links that lead to any of the user's files.
    if folder.is_symlink() || path.is_symlink() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    match path.metadata() {
        Ok(metadata) if metadata.len() >= ROTATE_AT_BYTES => rotate(path, folder)?,
        Ok(_) => {}
        Err(_) => crush_files::create_private_dir(folder)?,
    }
    crush_files::no_follow_options(0o600).create(true).append(true).open(path)?.write_all(line.as_bytes())
}

/// Renames the full log after the current time, and deletes the logs that were rotated long ago.
fn rotate(path: &Path, folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()?.flatten() {
        let is_rotated =
            entry.file_name().to_str().is_some_and(|name| name.starts_with("crush-") && name.ends_with(".log"));
        if is_rotated && entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEEP_ROTATED_FOR) {
            fs::remove_file(entry.path())?;
        }
    }
    let name = jiff::Timestamp::now().strftime("crush-%Y-%m-%dT%H-%M-%S%.3f.log").to_string();
    fs::rename(path, folder.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_rotated_and_old_logs_are_deleted() {
        let temp = tempfile::tempdir().unwrap();
        let log = temp.path().join("crush.log");
        let old = temp.path().join("crush-old.log");
        fs::File::create(&log).unwrap().set_len(ROTATE_AT_BYTES).unwrap();
        fs::File::create(&old).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();

        append(&log, "new\n").unwrap();

        assert_eq!(fs::read_to_string(&log).unwrap(), "new\n");
        assert!(!old.exists());
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_line_ends_with_the_fields_of_its_spans() {
        let temp = tempfile::tempdir().unwrap();
        let log = temp.path().join("crush.log");
        let layer = JsonLayer { sink: Sink::File(log.clone()), _debug: None };

        tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), || {
            let _turn = tracing::info_span!("turn", session = "outer", step = 1_u64).entered();
            let _subagent = tracing::info_span!("subagent", session = "inner").entered();
            tracing::info!(step = 2_u64, "asked");
            tracing::info!(target: "hyper", "a library's message");
        });

        let line: Map<String, Value> = serde_json::from_str(&fs::read_to_string(&log).unwrap()).unwrap();
        assert_eq!(line.keys().collect::<Vec<_>>(), ["time", "level", "source", "msg", "step", "session"]);
        assert_eq!(line["session"], "inner");
        assert_eq!(line["step"], 2);
    }
}
