//! Skills, sub-agents and custom commands on disk, and the state of a project's initialisation.

mod agent_definitions;
pub(crate) mod commands;
pub(crate) mod front_matter;
pub(crate) mod init;
pub(crate) mod search;
mod skills;

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::skill::Skills;
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;

use self::search::FileSearch;
use crate::dirs::Dirs;
use crate::file;
use crate::trust::TrustFilter;

/// The most that a command or an attached skill may hold.
const MAX_BYTES: u64 = 1 << 20;

/// `configured` is `options.skills_paths`, expanded, and `disabled` is `options.disabled_skills`. Invalid files come second.
pub(crate) fn skills(
    dirs: &Dirs,
    env: &Environment,
    configured: &[PathBuf],
    disabled: &[String],
    trust: &mut TrustFilter,
    warnings: &mut Vec<String>,
) -> (Skills, Vec<(PathBuf, String)>) {
    // Commands are read on demand. This look finds the links that `crush trust` must cover.
    commands::in_project(&mut FileSearch::new(dirs, trust, warnings), &dirs.default_data_dir());
    let (found, invalid) = skills::find(&mut FileSearch::new(dirs, trust, warnings), env, configured);
    (Skills::new(found, disabled), invalid)
}

pub(crate) fn agent_definitions(
    dirs: &Dirs,
    settings: &Settings,
    trust: &mut TrustFilter,
    warnings: &mut Vec<String>,
) -> Vec<AgentDefinition> {
    agent_definitions::find(&mut FileSearch::new(dirs, trust, warnings), settings)
}

fn is_markdown(name: &std::ffi::OsStr) -> bool {
    Path::new(name).extension().is_some_and(|end| end.eq_ignore_ascii_case("md"))
}

pub(crate) fn read_whole(path: &Path) -> Result<String, Failure> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        return Err(Failure::new(format!("{} is over {} MiB", path.display(), MAX_BYTES >> 20))
            .hint("move the details to files that it names"));
    }
    file::read(path)?.ok_or_else(|| Failure::new(format!("{} is gone", path.display())).hint("put it back"))
}

/// The folders called `name` in the user's config, the stronger last. Installers write to either.
fn in_user_config(dirs: &Dirs, env: &Environment, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let usual = config_home(dirs, env).map(|base| base.join("crush").join(name));
    usual.into_iter().chain([dirs.config.join(name)])
}

fn config_home(dirs: &Dirs, env: &Environment) -> Option<PathBuf> {
    env.path("XDG_CONFIG_HOME").or_else(|| Some(dirs.home.as_ref()?.join(".config")))
}
