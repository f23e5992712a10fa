//! What the engine adds to a tool's result: new diagnostics, the instructions for a folder or a file, and how a failure
//! was fixed before.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::context::system_prompt;
use crush_domain::extension::skill;
use crush_domain::permission::Access;
use crush_domain::recall::precedent;
use crush_domain::settings::Settings;
use crush_domain::tool::builtin;
use crush_domain::tool::code::{self, Coverage};
use crush_ports::code::CodeIntel;
use crush_ports::config::ContextFiles;
use crush_ports::recall::{Recall, SearchScope};
use crush_ports::tool::{Effect, ToolOutput};

use super::state::TurnState;
use crate::services::Services;
use crate::status::WorkspaceStatus;
use crate::tools::recall;

pub(super) struct ResultNotes {
    state: Arc<TurnState>,
    status: Arc<WorkspaceStatus>,
    code: Arc<dyn CodeIntel>,
    context_files: Arc<dyn ContextFiles>,
    recall: Arc<dyn Recall>,
}

impl ResultNotes {
    pub(super) fn new(services: &Services, state: Arc<TurnState>, status: Arc<WorkspaceStatus>) -> Self {
        Self {
            state,
            status,
            code: services.code.clone(),
            context_files: services.context_files.clone(),
            recall: services.recall.clone(),
        }
    }

    /// Returns the language servers' new complaints about the files that a call has changed, and names the files that
    /// they have failed to check.
    pub(super) async fn collect_diagnostics(&self, output: &ToolOutput) -> String {
        let mut edited = Vec::new();
        let mut seen = Vec::new();
        for effect in &output.effects {
            match effect {
                Effect::Edited(change) => edited.push(change.path.clone()),
                Effect::Seen(path, _) => seen.push(path),
                Effect::Todos(_) => {}
            }
        }
        if edited.is_empty() {
            // A file that was read may soon be edited, so its server is started now.
            for path in seen {
                self.code.open(path);
            }
            return String::new();
        }
        let before = self.code.diagnostics();
        let Some(mut checks) = self.state.cancel_token().run_until_cancelled(self.code.check(&edited)).await else {
            return String::new();
        };
        // Some servers are silent after every harmless edit, and a note on each of those would only be noise.
        checks.retain(|check| check.coverage == Coverage::Missing);
        let settings = self.state.settings();
        let mut caused = code::caused(&before, self.code.diagnostics(), &edited);
        caused.retain(|diagnostic| !settings.rules.hides("view", &diagnostic.location.path, &settings.cwd));
        let report = code::with_caveats(code::report(caused, &edited, &settings.cwd), &checks, &settings.cwd);
        if report.is_empty() { report } else { format!("\n{report}") }
    }

    /// If a call has shown a skill, puts that skill's restrictions in force, and returns what the model must know
    /// besides its `text`. Its `allowed-tools` do not count, since the model must not gain rights by reading a file.
    pub(super) fn enter_skill(&self, tool: &str, access: &Access, text: &str) -> String {
        let ("view", Access::Read(path)) = (tool, access) else { return String::new() };
        let settings = self.state.settings();
        let Some(skill) = settings.skills.at(&path.real) else { return String::new() };
        if let Some(keys) = &skill.claude_keys {
            self.state.visible_session().terms().deny(&keys.denied);
        }
        skill.reading_notes(text)
    }

    /// Returns the instructions that apply to what a call has touched, and that the model has not been given yet.
    pub(super) fn collect_instructions(&self, access: &Access) -> String {
        let settings = self.state.settings();
        let mut text = String::new();
        if !self.state.omits_context_files() {
            // The folders come first, since they may hold rules.
            text += &self.collect_folder_instructions(access, &settings);
            text += &self.collect_rules(access, &settings);
        }
        text + &self.collect_skills(access, &settings)
    }

    fn collect_rules(&self, access: &Access, settings: &Settings) -> String {
        let mut new_rules = Vec::new();
        for rule in files_touched(access).into_iter().flat_map(|file| self.context_files.rules_for(file, settings)) {
            let is_new = self.state.session().state().context.record_instructions(&rule.path);
            if is_new {
                new_rules.push(rule);
            }
        }
        if new_rules.is_empty() { String::new() } else { system_prompt::file_rules(&new_rules) }
    }

    fn collect_skills(&self, access: &Access, settings: &Settings) -> String {
        let mut new_skills = Vec::new();
        for skill in files_touched(access).into_iter().flat_map(|file| settings.skills.for_file(file)) {
            let is_new = self.state.session().state().context.record_instructions(skill.location.as_ref());
            if is_new {
                new_skills.push(skill);
            }
        }
        if new_skills.is_empty() { String::new() } else { skill::offer(&new_skills) }
    }

    /// Returns the instructions, such as an `AGENTS.md`, of the subfolders that a call has entered for the first time.
    fn collect_folder_instructions(&self, access: &Access, settings: &Settings) -> String {
        let cwd = &settings.cwd;
        let mut new_folders = Vec::new();
        for path in paths_touched(access) {
            for folder in path.ancestors().filter(|folder| folder.starts_with(cwd) && folder != cwd) {
                let is_first_visit = self.state.session().state().context.record_folder_visit(folder);
                if is_first_visit {
                    new_folders.push(folder);
                }
            }
        }
        if new_folders.is_empty() {
            return String::new();
        }
        new_folders.sort();
        let files: Vec<_> = self.status.announcing_new_warnings(|| {
            new_folders.iter().flat_map(|folder| self.context_files.folder_context_files(folder, settings)).collect()
        });
        if files.is_empty() { String::new() } else { system_prompt::folder_instructions(&files) }
    }

    /// Adds to a failed command's output what was done after the same failure in an earlier session, if there was one.
    pub(super) async fn add_precedent(&self, tool: &str, output: String) -> String {
        if !self.state.can_recall() {
            return output;
        }
        let Some(signature) = precedent::signature(tool, &output) else { return output };
        let session = self.state.visible_session();
        let is_first_lookup = session.state().context.record_failure_lookup(signature);
        if !is_first_lookup {
            return output;
        }
        let lookup = self.recall.precedents(signature, self.precedent_scope(), session.id());
        let precedents = match self.state.cancel_token().run_until_cancelled(lookup).await {
            Some(Ok(precedents)) => precedents,
            Some(Err(failure)) => {
                tracing::warn!(error = %failure.message, "could not recall");
                return output;
            }
            None => return output,
        };
        match precedents.iter().find(|precedent| !precedent.follow_up().is_empty()) {
            Some(precedent) => precedent.add_to(&output),
            None => output,
        }
    }

    /// Nobody asked for this lookup, so other projects are read only if a rule allows it. `--yolo` is not enough.
    fn precedent_scope(&self) -> SearchScope {
        let mut rules = self.state.settings().rules.clone();
        rules.allow.extend(self.state.grants());
        if rules.allows_every(builtin::RECALL, recall::ACTION) { SearchScope::Everywhere } else { SearchScope::Here }
    }
}

/// The files that a call reads or writes, including those that its commands are known to.
fn files_touched(access: &Access) -> Vec<&Path> {
    let mut files = Vec::new();
    for part in access.parts() {
        match part {
            Access::Read(path) | Access::Write(path) => files.push(path.real.as_path()),
            Access::Run(line) => files.extend(line.files_read().chain(&line.writes).map(|path| path.real.as_path())),
            _ => {}
        }
    }
    files
}

/// The files that a call reads or writes, and the folders in which its commands run.
fn paths_touched(access: &Access) -> Vec<&Path> {
    let mut paths = Vec::new();
    for part in access.parts() {
        match part {
            Access::Read(path) | Access::Write(path) => paths.push(path.real.as_path()),
            Access::Run(line) => {
                paths.extend(line.commands.iter().flat_map(|command| &command.dirs).map(PathBuf::as_path))
            }
            _ => {}
        }
    }
    paths
}
