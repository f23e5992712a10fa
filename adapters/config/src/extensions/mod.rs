//! Skills, sub-agents and custom commands on disk, and the state of a project's initialisation.

mod agent_definitions;
mod commands;
pub(crate) mod front_matter;
mod init;
mod search;
mod skills;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crush_domain::context::init::Project;
use crush_domain::environment::Environment;
use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::command::Listed;
use crush_domain::extension::skill::Skills;
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_ports::extensions::Extensions;

use self::search::Search;
use crate::load::Loaded;
use crate::places::Dirs;
use crate::trust::Gate;
use crate::{Config, file};

/// The most that a command or an attached skill may hold.
const MAX_BYTES: u64 = 1 << 20;

/// `configured` is `options.skills_paths`, expanded, and `disabled` is `options.disabled_skills`. Invalid files come second.
pub(crate) fn skills(
    places: &Dirs,
    env: &Environment,
    configured: &[PathBuf],
    disabled: &[String],
    gate: &mut Gate,
    warnings: &mut Vec<String>,
) -> (Skills, Vec<(PathBuf, String)>) {
    // Commands are read on demand. This look finds the links that `crush trust` must cover.
    commands::in_project(&mut Search::new(places, gate, warnings), &places.default_data_dir());
    let (found, invalid) = skills::find(&mut Search::new(places, gate, warnings), env, configured);
    (Skills::new(found, disabled), invalid)
}

pub(crate) fn agent_definitions(
    places: &Dirs,
    settings: &Settings,
    gate: &mut Gate,
    warnings: &mut Vec<String>,
) -> Vec<AgentDefinition> {
    agent_definitions::find(&mut Search::new(places, gate, warnings), settings)
}

impl Config {
    fn command_files(&self) -> commands::Files {
        let Loaded { settings, gate, warnings, .. } = &mut *self.current();
        commands::find(&mut Search::new(self.dirs(), gate, warnings), &settings.env, &settings.data_dir)
    }
}

#[async_trait]
impl Extensions for Config {
    fn commands(&self) -> Vec<Listed> {
        let files = self.command_files().into_iter();
        files.map(|(id, file)| Listed { id, description: commands::description(&file) }).collect()
    }

    fn command_template(&self, id: &str) -> Result<Option<String>, Failure> {
        self.command_files().get(id).map(|file| commands::template(file)).transpose()
    }

    fn skill_text(&self, file: &Path) -> Result<String, Failure> {
        read_whole(file)
    }

    async fn survey(&self) -> Project {
        let (places, settings) = (self.dirs().clone(), self.current().settings.clone());
        let gate = self.current().gate.clone();
        let surveyed = tokio::task::spawn_blocking(move || init::survey(&places, &settings, gate)).await;
        surveyed.unwrap_or(Project { was_asked: false, has_instructions: false, has_content: false })
    }

    fn mark_asked(&self) -> Result<(), Failure> {
        init::mark_asked(&self.current().settings.data_dir)
    }
}

fn is_markdown(name: &std::ffi::OsStr) -> bool {
    Path::new(name).extension().is_some_and(|end| end.eq_ignore_ascii_case("md"))
}

fn read_whole(path: &Path) -> Result<String, Failure> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        return Err(Failure::new(format!("{} is over {} MiB", path.display(), MAX_BYTES >> 20))
            .hint("move the details to files that it names"));
    }
    file::read(path)?.ok_or_else(|| Failure::new(format!("{} is gone", path.display())).hint("put it back"))
}

/// The folders called `name` in the user's config, the stronger last. Installers write to either.
fn in_user_config(places: &Dirs, env: &Environment, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let usual = config_home(places, env).map(|base| base.join("crush").join(name));
    usual.into_iter().chain([places.config.join(name)])
}

fn config_home(places: &Dirs, env: &Environment) -> Option<PathBuf> {
    env.path("XDG_CONFIG_HOME").or_else(|| Some(places.home.as_ref()?.join(".config")))
}
