//! Finds and reads the Markdown files that define sub-agents. They are in an `agents` folder beside any well-known
//! folder of skills.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::skill::Source;
use crush_domain::settings::Settings;
use crush_ports::protocol::UntrustedFile;

use super::markdown::read_whole;
use super::search::{FileSearch, Found};
use super::{folders, front_matter};
use crate::file;
use crate::trust::fingerprint;

/// The number of sub-agents is limited because each takes room in every request.
const MAX_AGENTS: usize = 200;

/// The sub-agents, sorted by name. A project's definition overrides the user's of the same name.
pub(crate) fn find(search: &mut FileSearch, settings: &Settings) -> Vec<AgentDefinition> {
    let dirs = search.dirs();
    let mut agents = Vec::new();
    for skills in folders::user_skills(dirs, &settings.env) {
        agents.extend(find_in(search, &skills.with_file_name("agents"), Source::User, settings));
    }
    for skills in folders::project_skills(dirs) {
        agents.extend(find_in(search, &skills.with_file_name("agents"), Source::Project, settings));
    }
    let mut by_name = BTreeMap::new();
    for agent in agents {
        by_name.insert(agent.name.clone(), agent);
    }
    if by_name.len() > MAX_AGENTS {
        search.warn(format!("only the first {MAX_AGENTS} agents are used; remove some"));
    }
    by_name.into_values().take(MAX_AGENTS).collect()
}

/// The usable definitions below `top`. The deepest come first, so that one further up overrides them.
fn find_in(search: &mut FileSearch, top: &Path, source: Source, settings: &Settings) -> Vec<AgentDefinition> {
    let mut agents = Vec::new();
    for Found { path, file, .. } in search.files(top, source, is_definition).into_iter().rev() {
        let mut problems = Vec::new();
        match read(&file, &mut problems) {
            Ok(agent) => {
                let is_usable = source != Source::Project || admit(search, &agent, &path, settings);
                if is_usable {
                    agents.push(agent);
                }
            }
            Err(reason) => search.warn(format!("the agent {} is skipped: {reason}", path.display())),
        }
        for problem in problems {
            search.warn(format!("check the agent {}: {problem}", path.display()));
        }
    }
    agents
}

fn is_definition(name: &OsStr) -> bool {
    file::is_markdown(Path::new(name)) && !name.eq_ignore_ascii_case("readme.md")
}

/// Checks a project's sub-agent, and returns whether it may be used. It needs trust if it works with a provider that
/// the user did not choose.
fn admit(search: &mut FileSearch, agent: &AgentDefinition, path: &Path, settings: &Settings) -> bool {
    let Some(provider) = agent.own_provider(&settings.models) else { return true };
    if settings.models.recipients().contains(&provider) {
        return true;
    }
    let reason = "is a sub-agent that sends your code to another provider".into();
    let shown = UntrustedFile { path: path.to_owned(), reason, content: format!("provider: {provider}") };
    search.admit_agent(shown, fingerprint::of_bytes(provider.as_bytes()))
}

/// Reads one definition. Mistakes that leave it usable are added to `problems`.
fn read(file: &Path, problems: &mut Vec<String>) -> Result<AgentDefinition, String> {
    let front = front_matter::read(file)?;
    let text = read_whole(file).map_err(|failure| failure.message)?;
    AgentDefinition::new(front, front_matter::body(&text), problems)
}
