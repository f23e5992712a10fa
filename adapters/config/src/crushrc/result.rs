//! What a crushrc did, put together from the reports of the process that ran it.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::text;

use super::change::{self, Action, Change};
use super::guards;
use super::protocol::Report;
use crate::json::Object;
use crate::merged::MergedConfig;
use crate::warnings::warn_once;
use crate::{file, mask};

const MAX_WARNINGS: usize = 10;
const MAX_MESSAGE_CHARS: usize = 1000;

/// One call of a builtin.
struct Call {
    /// The file and the line of the call.
    origin: String,
    changes: Vec<Change>,
}

/// A call of `model add`.
pub(crate) struct AddedModel<'a> {
    pub provider: &'a str,
    /// The file and the line of the call.
    pub origin: &'a str,
}

/// The result of running a crushrc. Its changes are not applied yet, because some of its files may lack trust.
#[derive(Default)]
pub(crate) struct ScriptResult {
    calls: Vec<Call>,
    /// The warning that the script ended with a status other than 0, if it did.
    early_end: Option<String>,
    /// Every file that the script sourced.
    pub sourced: Vec<PathBuf>,
    /// The project's files that the script sourced, or was stopped at.
    pub needing_trust: Vec<PathBuf>,
    /// Whether the script was stopped at a file that is not trusted.
    pub stopped_for_trust: bool,
    pub warnings: Vec<String>,
}

impl ScriptResult {
    /// Takes in the next report. It fails if the report says that the script has failed.
    pub(super) fn add_report(&mut self, report: Report) -> Result<(), Failure> {
        match report {
            Report::Changed { origin, changes } => self.calls.push(Call { origin, changes }),
            Report::Sourced { path, needs_trust } => {
                if needs_trust {
                    self.needing_trust.push(path.clone());
                }
                self.sourced.push(path);
            }
            Report::Warning(warning) => self.warn(&warning),
            Report::EndedEarly(warning) => {
                self.warn(&warning);
                self.early_end = Some(warning);
            }
            Report::Refused(path) => {
                self.needing_trust.push(path);
                self.stopped_for_trust = true;
            }
            Report::Failed(message) => return Err(Failure::new(displayable(&message)).hint("correct the script")),
        }
        Ok(())
    }

    pub(super) fn warn(&mut self, warning: &str) {
        if self.warnings.len() < MAX_WARNINGS {
            warn_once(&mut self.warnings, displayable(warning));
        }
    }

    /// Fails if a line that sets a guard did not take effect, either because it is among the shell's `problems` or
    /// because the script ended before it.
    pub(super) fn check_guards(&self, script: &Path, problems: &[&str]) -> Result<(), Failure> {
        if problems.is_empty() && self.early_end.is_none() {
            return Ok(());
        }
        self.check_guards_in(script, problems)?;
        for sourced in &self.sourced {
            self.check_guards_in(sourced, problems)?;
        }
        Ok(())
    }

    fn check_guards_in(&self, path: &Path, problems: &[&str]) -> Result<(), Failure> {
        let text = file::read(path)?.unwrap_or_default();
        // Only the file's name is compared, because the shell reports a file under the path by which it was sourced.
        let name = path.file_name().unwrap_or_default().display();
        for number in guards::guard_line_numbers(&text) {
            let location = format!("{name}:{number}");
            if let Some(problem) = problems.iter().find(|problem| problem.contains(&format!("{location}: "))) {
                let hint = "correct the line, which is meant to restrict the agent; look for a no-break space";
                return Err(Failure::new(displayable(problem)).hint(hint));
            }
            let has_run = self.calls.iter().any(|call| call.origin.ends_with(&location));
            if let Some(early_end) = &self.early_end
                && !has_run
            {
                let problem = format!("{early_end}, so the restriction at {location} is not in force");
                return Err(Failure::new(problem).hint("correct the script"));
            }
        }
        Ok(())
    }

    /// What the script sets, in the shape of a `crush.json`.
    pub(crate) fn layer(&self) -> Object {
        change::to_layer(self.changes())
    }

    /// Makes the script's changes to `merged`. Unlike a JSON layer, they can remove what a lower layer has set.
    pub(crate) fn apply(&self, merged: &mut MergedConfig) {
        for call in &self.calls {
            for change in &call.changes {
                change.apply(&mut merged.object);
                if let Some(source) = change.source(&call.origin) {
                    merged.sources.push(source);
                }
            }
        }
    }

    /// The entries of the hooks that the script adds.
    pub(crate) fn added_hooks(&mut self) -> Vec<&mut Object> {
        let mut hooks = Vec::new();
        for change in self.calls.iter_mut().flat_map(|call| &mut call.changes) {
            if change.path.first().is_some_and(|section| section == "hooks")
                && let Action::Append(serde_json::Value::Object(hook)) = &mut change.action
            {
                hooks.push(hook);
            }
        }
        hooks
    }

    /// The ids that the script gives to `provider add`.
    pub(crate) fn added_providers(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for change in self.changes() {
            if let [section, id] = &change.path[..]
                && section == "providers"
                && matches!(change.action, Action::Ensure)
            {
                ids.push(id.clone());
            }
        }
        ids
    }

    /// The first model that the script adds to a provider which is not among the `known` ones.
    pub(crate) fn model_of_other_provider(&self, known: &[String]) -> Option<AddedModel<'_>> {
        for call in &self.calls {
            for change in &call.changes {
                if let [section, provider, _] = &change.path[..]
                    && section == "providers"
                    && matches!(change.action, Action::Append(_))
                    && !known.contains(provider)
                {
                    return Some(AddedModel { provider, origin: &call.origin });
                }
            }
        }
        None
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.calls.iter().flat_map(|call| &call.changes)
    }
}

/// A message from the script on one line, and without any API key that it quotes.
fn displayable(message: &str) -> String {
    mask::script(&text::one_line(message, MAX_MESSAGE_CHARS))
}
