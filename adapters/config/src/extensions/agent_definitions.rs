//! The Markdown files that define sub-agents.

use std::collections::BTreeMap;
use std::path::Path;

use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::skill::Source;
use crush_domain::settings::Settings;
use crush_ports::protocol::UntrustedFile;

use super::search::{Found, Search};
use super::{front_matter, is_markdown, read_whole, skills};
use crate::record;
use crate::trust::Kind;

/// Each takes room in every request.
const MAX_SPECIALISTS: usize = 200;

/// They lie beside the skills, and the same folders are the stronger.
pub(super) fn find(search: &mut Search, settings: &Settings) -> Vec<AgentDefinition> {
    let mut by_name = BTreeMap::new();
    for (beside, source) in skills::usual_folders(search.places, &settings.env) {
        let is_wanted = |name: &_| is_markdown(name) && !name.eq_ignore_ascii_case("readme.md");
        for Found { path, file, .. } in
            search.files(&beside.with_file_name("agents"), source, is_wanted).into_iter().rev()
        {
            let mut doubts = Vec::new();
            match read(&file, &mut doubts) {
                Ok(specialist) => {
                    if source != Source::Project || admit(&specialist, &path, settings, search) {
                        by_name.insert(specialist.name.clone(), specialist);
                    }
                }
                Err(reason) => search.warn(format!("the agent {} is skipped: {reason}", path.display())),
            }
            doubts.into_iter().for_each(|doubt| search.warn(format!("check the agent {}: {doubt}", path.display())));
        }
    }
    if by_name.len() > MAX_SPECIALISTS {
        search.warn(format!("only the first {MAX_SPECIALISTS} agents are used; remove some"));
    }
    by_name.into_values().take(MAX_SPECIALISTS).collect()
}

/// Whether a project's agent may be used. One that works with a provider which the user did not choose needs trust.
fn admit(specialist: &AgentDefinition, path: &Path, settings: &Settings, search: &mut Search) -> bool {
    let Some(provider) = specialist.own_provider(&settings.models) else { return true };
    if settings.models.recipients().contains(&provider) {
        return true;
    }
    let reason = "is a sub-agent that sends your code to another provider".into();
    let shown = UntrustedFile { path: path.to_owned(), reason, content: format!("provider: {provider}") };
    search.gate.admit(shown, Kind::Agent, record::hash(provider.as_bytes()))
}

fn read(file: &Path, doubts: &mut Vec<String>) -> Result<AgentDefinition, String> {
    let (front, text) = (front_matter::read(file)?, read_whole(file).map_err(|failure| failure.message)?);
    AgentDefinition::new(front, front_matter::body(&text), doubts)
}
