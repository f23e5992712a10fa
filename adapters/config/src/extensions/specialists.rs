//! The Markdown files that define sub-agents.

use std::collections::BTreeMap;
use std::path::Path;

use crush_domain::settings::Environment;
use crush_domain::specialist::Specialist;

use super::search::{Found, Search};
use super::{front_matter, is_markdown, read_whole, skills};

/// Each takes room in every request.
const MAX_SPECIALISTS: usize = 200;

/// They lie beside the skills, and the same folders are the stronger.
pub(super) fn find(search: &mut Search, env: &Environment) -> Vec<Specialist> {
    let mut by_name = BTreeMap::new();
    for (beside, source) in skills::usual_folders(search.places, env) {
        let is_wanted = |name: &_| is_markdown(name) && !name.eq_ignore_ascii_case("readme.md");
        for Found { path, file, .. } in
            search.files(&beside.with_file_name("agents"), source, is_wanted).into_iter().rev()
        {
            let mut doubts = Vec::new();
            match read(&file, &mut doubts) {
                Ok(specialist) => drop(by_name.insert(specialist.name.clone(), specialist)),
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

fn read(file: &Path, doubts: &mut Vec<String>) -> Result<Specialist, String> {
    let (front, text) = (front_matter::read(file)?, read_whole(file).map_err(|failure| failure.message)?);
    Specialist::new(front, front_matter::body(&text), doubts)
}
