//! The process that runs a crushrc. It gets a [`Request`] on stdin, and writes a [`Report`] a line.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crush_script::{Host, Location};

use super::builtins::Builtins;
use super::expansions::WrittenExpansions;
use super::{Report, Request, SourcingPolicy, TIME_LIMIT, table};
use crate::dirs::real_path;
use crate::{file, record, trust};

const MAX_CALLS: usize = 10_000;

struct ScriptHost {
    guard: Option<SourcingPolicy>,
    state: Mutex<State>,
}

struct State {
    builtins: Builtins,
    calls: usize,
}

/// What the binary does when it is started with [`super::CRUSHRC_ROLE`].
pub fn crushrc_main() -> ExitCode {
    let Ok(Request { path, text, config, guard }) = serde_json::from_reader(io::stdin().lock()) else {
        return ExitCode::FAILURE;
    };
    // The parent ends us sooner, unless it was killed itself.
    std::thread::spawn(|| {
        std::thread::sleep(TIME_LIMIT * 2);
        std::process::exit(1)
    });
    let mut written = WrittenExpansions::default();
    written.note(&text);
    let session = ScriptHost { guard, state: Mutex::new(State { builtins: Builtins { config, written }, calls: 0 }) };
    let name = path.display().to_string();
    match crush_script::run_hosted(path, text, &table::BUILTINS, Box::new(session)) {
        Ok(0) => {}
        Ok(status) => send(&Report::EndedEarly(format!("{name} ended early, with status {status}"))),
        Err(cause) => send(&Report::Failed(format!("{name}: {cause}"))),
    }
    ExitCode::SUCCESS
}

/// On a line of its own, even if the script has written to `/dev/stdout`.
fn send(report: &Report) {
    if let Ok(line) = serde_json::to_string(report) {
        let _ = io::stdout().write_all(format!("\n{line}\n").as_bytes());
    }
}

fn end_with(report: &Report) -> ! {
    send(report);
    std::process::exit(0)
}

impl ScriptHost {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for ScriptHost {
    fn read(&self, path: &Path) -> Result<String, String> {
        // A file that is there and cannot be read may hold guards.
        let text = file::read(path).unwrap_or_else(|failure| end_with(&Report::Failed(failure.message)));
        let text = text.ok_or_else(|| format!("there is no file {}", path.display()))?;
        let target = real_path(path);
        let guard =
            self.guard.as_ref().filter(|guard| path.starts_with(&guard.root) || target.starts_with(&guard.root));
        let is_refused = guard.is_some_and(|guard| {
            !guard.trusts_all && guard.hashes.get(&record::key(&target)) != Some(&trust::text_fingerprint(path, &text))
        });
        if is_refused {
            end_with(&Report::Refused(target));
        }
        send(&Report::Sourced { path: target, needs_trust: guard.is_some() });
        self.state().builtins.written.note(&text);
        Ok(text)
    }

    fn call(&self, at: &Location, words: &[String]) -> String {
        let mut state = self.state();
        state.calls += 1;
        if state.calls > MAX_CALLS {
            self.fail(at, &format!("builtins were called over {MAX_CALLS} times; look for an endless loop"));
        }
        let effect = state.builtins.call(words).unwrap_or_else(|cause| self.fail(at, &cause));
        effect.warning.iter().for_each(|warning| send(&Report::Warning(format!("{at}: {warning}"))));
        send(&Report::Changed { origin: at.to_string(), changes: effect.changes });
        effect.printed
    }

    fn fail(&self, at: &Location, cause: &str) -> ! {
        end_with(&Report::Failed(format!("{at}: {cause}")))
    }
}
