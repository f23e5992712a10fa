//! The Markdown files that define sub-agents.

use std::collections::BTreeMap;
use std::path::Path;

use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::skill::Source;
use crush_domain::settings::Settings;
use crush_ports::protocol::UntrustedFile;

use super::search::{FileSearch, Found};
use super::{front_matter, is_markdown, read_whole, skills};
use crate::record;
use crate::trust::FileKind;

/// Each takes room in every request.
const MAX_AGENTS: usize = 200;

/// They lie beside the skills, and the same folders are the stronger.
pub(super) fn find(search: &mut FileSearch, settings: &Settings) -> Vec<AgentDefinition> {
    let mut by_name = BTreeMap::new();
    for (beside, source) in skills::usual_folders(search.dirs, &settings.env) {
        let is_wanted = |name: &_| is_markdown(name) && !name.eq_ignore_ascii_case("readme.md");
        for Found { path, file, .. } in
            search.files(&beside.with_file_name("agents"), source, is_wanted).into_iter().rev()
        {
            let mut doubts = Vec::new();
            match read(&file, &mut doubts) {
                Ok(agent) => {
                    if source != Source::Project || admit(&agent, &path, settings, search) {
                        by_name.insert(agent.name.clone(), agent);
                    }
                }
                Err(reason) => search.warn(format!("the agent {} is skipped: {reason}", path.display())),
            }
            doubts.into_iter().for_each(|doubt| search.warn(format!("check the agent {}: {doubt}", path.display())));
        }
    }
    if by_name.len() > MAX_AGENTS {
        search.warn(format!("only the first {MAX_AGENTS} agents are used; remove some"));
    }
    by_name.into_values().take(MAX_AGENTS).collect()
}

/// Whether a project's agent may be used. One that works with a provider which the user did not choose needs trust.
fn admit(agent: &AgentDefinition, path: &Path, settings: &Settings, search: &mut FileSearch) -> bool {
    let Some(provider) = agent.own_provider(&settings.models) else { return true };
    if settings.models.recipients().contains(&provider) {
        return true;
    }
    let reason = "is a sub-agent that sends your code to another provider".into();
    let shown = UntrustedFile { path: path.to_owned(), reason, content: format!("provider: {provider}") };
    search.trust.admit(shown, FileKind::Agent, record::hash(provider.as_bytes()))
}

fn read(file: &Path, doubts: &mut Vec<String>) -> Result<AgentDefinition, String> {
    let (front, text) = (front_matter::read(file)?, read_whole(file).map_err(|failure| failure.message)?);
    AgentDefinition::new(front, front_matter::body(&text), doubts)
}
