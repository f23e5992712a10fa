//! A crushrc: Bash whose builtins change the config. It runs in a child, which reports the changes.

mod builtins;
mod change;
mod child;
mod expansions;
mod guards;
mod table;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::text;
use crush_process::{Output, UNATTENDED};
use crush_script::PROBLEM_MARK;
use serde::{Deserialize, Serialize};

use self::change::{Action, Change};
pub use self::child::crushrc_main;
pub(crate) use self::guards::{literal_restrictions, needs_running_for_guards};
use crate::json::Object;
use crate::merged::MergedConfig;
use crate::{Launch, file, mask};

/// The argument with which the binary starts itself to run a crushrc.
pub const CRUSHRC_ROLE: &str = "--internal-crushrc";

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_REPORT_BYTES: usize = 16 << 20;
const MAX_WARNINGS: usize = 10;

#[derive(Serialize, Deserialize)]
struct Request {
    path: PathBuf,
    text: String,
    /// As much of the lower layers as a script can print.
    config: Object,
    guard: Option<SourcingPolicy>,
}

/// Which of a project's files its crushrc may source.
#[derive(Serialize, Deserialize)]
pub(crate) struct SourcingPolicy {
    pub root: PathBuf,
    pub hashes: BTreeMap<String, String>,
    pub trusts_all: bool,
}

#[derive(Serialize, Deserialize)]
enum Report {
    Changed { origin: String, changes: Vec<Change> },
    Sourced { path: PathBuf, needs_trust: bool },
    Warning(String),
    EndedEarly(String),
    Refused(PathBuf),
    Failed(String),
}

/// What running a crushrc came to.
#[derive(Default)]
pub(crate) struct ScriptResult {
    /// Each with its file and line.
    changes: Vec<(String, Change)>,
    /// The file and line of each call of a builtin.
    calls: Vec<String>,
    pub sourced: Vec<PathBuf>,
    /// The project's files that it sourced, or stopped at.
    pub needing_trust: Vec<PathBuf>,
    /// Whether it stopped at a file that is not trusted.
    pub is_cut_short: bool,
    pub warnings: Vec<String>,
}

/// Whether it holds only comments, and so needs neither trust nor a process.
pub(crate) fn is_blank(text: &str) -> bool {
    text.lines().map(str::trim_start).all(|line| line.is_empty() || line.starts_with('#'))
}

pub(crate) async fn run(
    path: &Path,
    text: String,
    lower: &Object,
    guard: Option<SourcingPolicy>,
    launch: &Launch,
) -> Result<ScriptResult, Failure> {
    let failed = |cause: &str| Failure::new(format!("{}: {cause}", path.display()));
    let config = lower.get("models").map(|models| ("models".to_owned(), models.clone())).into_iter().collect();
    let output = match start(&Request { path: path.to_owned(), text, config, guard }, launch).await {
        Ok(output) if output.stdout.dropped() > 0 => {
            Err(failed(&format!("it sets over {} MiB", MAX_REPORT_BYTES >> 20)))
        }
        Ok(output) if output.code != 0 => Err(failed(&format!("its interpreter ended with status {}", output.code))
            .hint("look for an `exec`, a `kill` or very deep nesting")),
        Ok(output) => Ok(output),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            Err(failed(&error.to_string()).hint("look for an endless loop, or a command that waits"))
        }
        Err(error) => Err(failed(&format!("cannot run it: {error}"))),
    }?;

    let mut outcome = ScriptResult::default();
    let mut early_end = None;
    for report in output.stdout.text().lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match report {
            Report::Changed { origin, changes } => {
                outcome.changes.extend(changes.into_iter().map(|change| (origin.clone(), change)));
                outcome.calls.push(origin);
            }
            Report::Sourced { path, needs_trust } => {
                outcome.needing_trust.extend(needs_trust.then(|| path.clone()));
                outcome.sourced.push(path);
            }
            Report::Warning(warning) => outcome.warn(&warning),
            Report::EndedEarly(warning) => {
                outcome.warn(&warning);
                early_end = Some(warning);
            }
            Report::Refused(path) => {
                outcome.needing_trust.push(path);
                outcome.is_cut_short = true;
            }
            Report::Failed(message) => return Err(Failure::new(shown(&message)).hint("correct the script")),
        }
    }
    let stderr = output.stderr.text();
    let problems: Vec<_> = stderr.lines().filter_map(|line| line.strip_prefix(PROBLEM_MARK)).collect();
    if !problems.is_empty() || early_end.is_some() {
        outcome.check_guards(path, &problems, early_end.as_deref())?;
    }
    for problem in problems {
        outcome.warn(problem);
    }
    Ok(outcome)
}

async fn start(request: &Request, launch: &Launch) -> io::Result<Output> {
    let program = launch.shell.program.as_ref().ok_or_else(|| io::Error::other("our own binary cannot be found"))?;
    let dir = request.path.parent().unwrap_or(&launch.cwd);
    let mut command = tokio::process::Command::new(program);
    command.arg(CRUSHRC_ROLE).current_dir(dir).env_clear().envs(launch.env.iter()).envs(UNATTENDED);
    command.env("PWD", dir).env("CRUSH_VERSION", env!("CARGO_PKG_VERSION"));
    crush_process::output(command, &serde_json::to_vec(request)?, TIME_LIMIT, MAX_REPORT_BYTES).await
}

fn shown(message: &str) -> String {
    mask::keys(&text::one_line(message, 1000))
}

impl ScriptResult {
    /// Fails if a line that sets a guard is one of the `problems`, or was not reached before an `early_end`.
    fn check_guards(&self, script: &Path, problems: &[&str], early_end: Option<&str>) -> Result<(), Failure> {
        for path in std::iter::once(script).chain(self.sourced.iter().map(PathBuf::as_path)) {
            let text = file::read(path)?.unwrap_or_default();
            // A sourced file is reported under the name by which it was sourced.
            let name = path.file_name().unwrap_or_default().display();
            for number in guards::lines_of_guards(&text) {
                let location = format!("{name}:{number}");
                if let Some(problem) = problems.iter().find(|problem| problem.contains(&format!("{location}: "))) {
                    let hint = "correct the line, which is meant to restrict the agent; look for a no-break space";
                    return Err(Failure::new(shown(problem)).hint(hint));
                }
                let has_run = self.calls.iter().any(|origin| origin.ends_with(&location));
                if let Some(early_end) = early_end
                    && !has_run
                {
                    let problem = format!("{early_end}, so the restriction at {location} is not in force");
                    return Err(Failure::new(problem).hint("correct the script"));
                }
            }
        }
        Ok(())
    }

    /// The entries of the hooks that the script adds.
    pub(crate) fn added_hooks(&mut self) -> impl Iterator<Item = &mut Object> {
        self.changes.iter_mut().filter_map(|(_, change)| match &mut change.action {
            Action::Append(hook) if change.path.first().is_some_and(|key| key == "hooks") => hook.as_object_mut(),
            _ => None,
        })
    }

    fn warn(&mut self, warning: &str) {
        let warning = shown(warning);
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// What the script sets, in the shape of a `crush.json`.
    pub(crate) fn layer(&self) -> Object {
        change::applied(self.changes.iter().map(|(_, change)| change))
    }

    pub(crate) fn added_providers(&self) -> impl Iterator<Item = &str> {
        self.changes.iter().filter_map(|(_, change)| match (&change.path[..], &change.action) {
            ([section, id], Action::Ensure) if section == "providers" => Some(id.as_str()),
            _ => None,
        })
    }

    /// The providers to which it adds models, each with the line that does.
    pub(crate) fn extended_providers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.changes.iter().filter_map(|(origin, change)| match (&change.path[..], &change.action) {
            ([section, id, _], Action::Append(_)) if section == "providers" => Some((id.as_str(), origin.as_str())),
            _ => None,
        })
    }

    pub(crate) fn apply(&self, merged: &mut MergedConfig) {
        for (origin, change) in &self.changes {
            change.apply(&mut merged.object);
            merged.sources.extend(change.source(origin));
        }
    }
}
