//! Finds and reads the Markdown files that define sub-agents. They are in an `agents` folder beside any well-known
//! folder of skills.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::origin::Origin;
use crush_domain::extension::skill::{Content, Skill, Skills, Source};
use crush_domain::settings::Settings;
use crush_ports::protocol::UntrustedFile;

use super::folders::{Folder, Folders};
use super::markdown::read_whole;
use super::search::{FileSearch, Found, Sought};
use crate::front_matter;
use crate::trust::fingerprint;

/// The number of sub-agents is limited because each takes room in every request.
const MAX_AGENTS: usize = 200;

/// The sub-agents, sorted by name. A project's definition overrides the user's of the same name.
pub(crate) fn find(search: &mut FileSearch, folders: Folders, settings: &Settings) -> Vec<AgentDefinition> {
    let mut by_name = BTreeMap::new();
    for folder in folders.agents() {
        for (path, agent) in find_in(search, &folder, settings) {
            let reason = format!("{} has the same name", path.display());
            if let Some((overridden, _)) = by_name.insert(agent.name.clone(), (path, agent)) {
                search.note_unused(&overridden, &reason);
            }
        }
    }
    if by_name.len() > MAX_AGENTS {
        search.warn(format!("only the first {MAX_AGENTS} agents are used; remove some"));
    }
    by_name.into_values().map(|(_, agent)| agent).take(MAX_AGENTS).collect()
}

/// The usable definitions in a folder, with their paths. The deepest come first, so that one further up overrides them.
fn find_in(search: &mut FileSearch, folder: &Folder, settings: &Settings) -> Vec<(PathBuf, AgentDefinition)> {
    let origin = &folder.origin;
    let needs_trust = origin.source == Source::Project && origin.plugin.is_none();
    let mut agents = Vec::new();
    for found in search.files(folder, Sought::Markdown).into_iter().rev() {
        if found.path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("readme.md")) {
            search.note_unused(&found.path, "a README is not an agent");
            continue;
        }
        match read(search, &found, origin, &settings.skills) {
            Ok(agent) => {
                let is_usable = !needs_trust || admit(search, &agent, &found.path, settings);
                if is_usable {
                    agents.push((found.path, agent));
                }
            }
            Err(reason) => search.warn(format!("the agent {} is skipped: {reason}", found.path.display())),
        }
    }
    agents
}

/// Checks a project's sub-agent, and returns whether it may be used. It needs trust if it works with a provider that
/// the user did not choose.
fn admit(search: &mut FileSearch, agent: &AgentDefinition, path: &Path, settings: &Settings) -> bool {
    let Some(provider) = agent.model.own_provider(&settings.models) else { return true };
    if settings.models.recipients().contains(&provider) {
        return true;
    }
    let reason = "is a sub-agent that sends your code to another provider".into();
    let shown = UntrustedFile { path: path.to_owned(), reason, content: format!("provider: {provider}") };
    search.admit_agent(shown, fingerprint::of_bytes(provider.as_bytes()))
}

/// Reads one definition, and reports the mistakes that leave it usable.
fn read(search: &mut FileSearch, found: &Found, origin: &Origin, skills: &Skills) -> Result<AgentDefinition, String> {
    let text = read_whole(&found.file).map_err(|failure| failure.message)?;
    let mut document = front_matter::parse(&text)?;
    if !document.has_front_matter {
        return Err("it must start with front matter: a name and a description between two --- lines".into());
    }
    let mut problems = Vec::new();
    let mut agent = AgentDefinition::new(&mut document.front, document.body, origin, &mut problems)?;
    for name in agent.skills.clone() {
        match find_skill(&name, origin, skills) {
            Some(skill) => agent.preload(skill, front_matter::body(&skill_text(skill)?)),
            None => document.front.note_unused(&format!("{name} in skills"), "the model has no such skill"),
        }
    }
    for problem in problems {
        // A plugin's mistakes are for its author to mend, so the user is not told of them at every start.
        if origin.plugin.is_some() {
            document.front.note_unused("a tool's name", &problem);
        } else {
            search.warn(format!("check the agent {}: {problem}", found.path.display()));
        }
    }
    search.note_unused_keys(&found.path, document.front);
    Ok(agent)
}

/// A plugin's agent may name that plugin's skills without their prefix.
fn find_skill<'a>(name: &str, origin: &Origin, skills: &'a Skills) -> Option<&'a Skill> {
    let find =
        |name: &str| skills.enabled().find(|skill| skill.model_invocable && skill.name.eq_ignore_ascii_case(name));
    find(&origin.full_name(name)).or_else(|| find(name))
}

fn skill_text(skill: &Skill) -> Result<String, String> {
    match &skill.content {
        Content::Builtin(text) => Ok((*text).to_owned()),
        Content::Disk { file, .. } => read_whole(file).map_err(|failure| failure.message),
    }
}
