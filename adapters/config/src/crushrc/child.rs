//! The process that runs a crushrc. It reads a [`Request`] from stdin, and writes each [`Report`] to stdout.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use crush_script::{Host, Location};
use parking_lot::Mutex;

use super::builtins::Builtins;
use super::protocol::{Report, Request, SourcingPolicy, TIMEOUT};
use super::table;
use crate::dirs::real_path;
use crate::file;

const MAX_CALLS: usize = 10_000;

/// The `main` function of the binary when it is started with [`CRUSHRC_ROLE`](super::CRUSHRC_ROLE).
pub fn crushrc_main() -> ExitCode {
    let Ok(Request { path, text, config, policy }) = serde_json::from_reader(io::stdin().lock()) else {
        return ExitCode::FAILURE;
    };
    // The parent ends this process sooner, unless the parent has been killed.
    std::thread::spawn(|| {
        std::thread::sleep(TIMEOUT * 2);
        std::process::exit(1)
    });
    let mut builtins = Builtins::new(config);
    builtins.note_script(&text);
    let host = ScriptHost { policy, builtins: Mutex::new(builtins), calls: AtomicUsize::new(0) };
    let name = path.display().to_string();
    match crush_script::run_hosted(path, text, &table::BUILTINS, Box::new(host)) {
        Ok(0) => {}
        Ok(status) => send(&Report::EndedEarly(format!("{name} ended early, with status {status}"))),
        Err(cause) => send(&Report::Failed(format!("{name}: {cause}"))),
    }
    ExitCode::SUCCESS
}

/// Answers the embedded shell when the script calls a builtin or sources a file.
struct ScriptHost {
    policy: Option<SourcingPolicy>,
    builtins: Mutex<Builtins>,
    /// How many builtins have been called, to catch an endless loop early.
    calls: AtomicUsize,
}

impl Host for ScriptHost {
    fn read(&self, path: &Path) -> Result<String, String> {
        let text = match file::read(path) {
            Ok(Some(text)) => text,
            Ok(None) => return Err(format!("there is no file {}", path.display())),
            // A file that exists but cannot be read may hold guards, so the script must not go on without it.
            Err(failure) => exit_with(&Report::Failed(failure.message)),
        };
        let target = real_path(path);
        let policy = self.policy.as_ref().filter(|policy| policy.covers(path, &target));
        if let Some(policy) = policy
            && !policy.trusts(path, &target, &text)
        {
            exit_with(&Report::Refused(target));
        }
        send(&Report::Sourced { path: target, needs_trust: policy.is_some() });
        self.builtins.lock().note_script(&text);
        Ok(text)
    }

    fn call(&self, at: &Location, words: &[String]) -> String {
        // The lock is held until the report is sent, so that reports are in the order of the changes.
        let mut builtins = self.builtins.lock();
        let earlier_calls = self.calls.fetch_add(1, Ordering::Relaxed);
        if earlier_calls >= MAX_CALLS {
            self.fail(at, &format!("builtins were called over {MAX_CALLS} times; look for an endless loop"));
        }
        let effect = match builtins.call(words) {
            Ok(effect) => effect,
            Err(cause) => self.fail(at, &cause),
        };
        for warning in &effect.warnings {
            send(&Report::Warning(format!("{at}: {warning}")));
        }
        send(&Report::Changed { origin: at.to_string(), changes: effect.changes });
        effect.printed
    }

    fn export(&self, at: &Location, name: &str, value: &str) {
        send(&Report::Changed { origin: at.file.display().to_string(), changes: vec![Builtins::export(name, value)] });
    }

    fn fail(&self, at: &Location, cause: &str) -> ! {
        exit_with(&Report::Failed(format!("{at}: {cause}")))
    }
}

/// Writes a report. It starts a new line first, because the script may have written to `/dev/stdout`.
fn send(report: &Report) {
    if let Ok(line) = serde_json::to_string(report) {
        // If the write fails, the parent is gone and there is nobody left to tell.
        let _ = io::stdout().write_all(format!("\n{line}\n").as_bytes());
    }
}

fn exit_with(report: &Report) -> ! {
    send(report);
    std::process::exit(0)
}
