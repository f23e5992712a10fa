//! The log: one JSON object a line, in Go Crush's shape.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::console;

const ROTATE_AT_BYTES: u64 = 10_000_000;
const KEEP_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub(crate) enum Sink {
    File(PathBuf),
    Stderr,
    Both(PathBuf),
}

/// How many want the log in detail. A server has one log for all of its workspaces.
static DETAIL: AtomicUsize = AtomicUsize::new(0);

/// Keeps the log in detail until it is dropped.
pub(crate) struct Detail(());

impl Detail {
    pub(crate) fn demand() -> Self {
        DETAIL.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Detail {
    fn drop(&mut self) {
        DETAIL.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(crate) fn start(sink: Sink, debug: bool) {
    if tracing::subscriber::set_global_default(Log { sink, _detail: debug.then(Detail::demand) }).is_ok() {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            tracing::error!(%panic, "panic");
            usual(panic);
        }));
    }
}

struct Log {
    sink: Sink,
    _detail: Option<Detail>,
}

impl Subscriber for Log {
    /// Libraries' own logs are left out: they print headers, and so keys.
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if metadata.is_event() && metadata.target().starts_with("crush") {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let level = if DETAIL.load(Ordering::Relaxed) > 0 { Level::DEBUG } else { Level::INFO };
        *metadata.level() <= level && metadata.target().starts_with("crush")
    }

    fn event(&self, event: &Event<'_>) {
        let metadata = event.metadata();
        let source = json!({"function": metadata.target(), "file": metadata.file(), "line": metadata.line()});
        let time = jiff::Zoned::now().strftime("%Y-%m-%dT%H:%M:%S%.6f%:z").to_string();
        let head = [("time", time.into()), ("level", metadata.level().as_str().into()), ("source", source)];
        let mut fields = Fields(head.into_iter().map(|(key, value)| (key.to_owned(), value)).collect());
        event.record(&mut fields);
        let line = Value::Object(fields.0).to_string();
        if let Sink::Stderr | Sink::Both(_) = self.sink {
            console::note(&line);
        }
        if let Sink::File(path) | Sink::Both(path) = &self.sink {
            // Work goes on without a log, as on a full disk.
            let _ = append(path, &(line + "\n"));
        }
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(if field.name() == "message" { "msg" } else { field.name() }.to_owned(), value.into());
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

/// The file is opened for each line, since another process may have rotated it.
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
    crush_files::careful_options(0o600).create(true).append(true).open(path)?.write_all(line.as_bytes())
}

fn rotate(path: &Path, folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()?.flatten() {
        let is_rotated =
            entry.file_name().to_str().is_some_and(|name| name.starts_with("crush-") && name.ends_with(".log"));
        if is_rotated && entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEEP_FOR) {
            fs::remove_file(entry.path())?;
        }
    }
    fs::rename(path, folder.join(jiff::Timestamp::now().strftime("crush-%Y-%m-%dT%H-%M-%S%.3f.log").to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_set_aside_and_old_ones_go() {
        let temp = tempfile::tempdir().unwrap();
        let (log, old) = (temp.path().join("crush.log"), temp.path().join("crush-old.log"));
        fs::File::create(&log).unwrap().set_len(ROTATE_AT_BYTES).unwrap();
        fs::File::create(&old).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();

        append(&log, "new\n").unwrap();

        assert_eq!(fs::read_to_string(&log).unwrap(), "new\n");
        assert!(!old.exists());
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 2);
    }
}
