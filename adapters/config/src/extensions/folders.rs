//! The folders that hold extensions. In every list here, a later folder overrides an earlier one.

use std::path::{Component, Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::origin::{Convention, Origin};
use crush_domain::extension::skill::Source;
use crush_domain::settings::import::Import;

use crate::dirs::{Dirs, local_app_data, real_path};
use crate::sources::{ExtensionKind, ExtensionPlace, claude_settings};

const CLAUDE_FOLDER: &str = ".claude";
const IN_HOME: [&str; 2] = [CLAUDE_FOLDER, ".agents"];
const IN_LOCAL_APP_DATA: [&str; 2] = ["agents", "crush"];
const IN_PROJECT: [&str; 4] = [".cursor", CLAUDE_FOLDER, ".agents", ".crush"];
const PROJECT_DIR_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// A folder of extensions of one kind. A plugin may name a single file instead.
pub(super) struct Folder {
    pub path: PathBuf,
    pub origin: Origin,
    /// The folder of the project that the extensions are for.
    pub project_dir: PathBuf,
    /// The real path of the plugin that the folder belongs to.
    pub plugin_root: Option<PathBuf>,
}

/// All that decides where extensions are looked for.
#[derive(Clone, Copy)]
pub(crate) struct Folders<'a> {
    pub dirs: &'a Dirs,
    pub env: &'a Environment,
    pub imports: &'a [Import],
    pub places: &'a [ExtensionPlace],
}

impl Folders<'_> {
    /// The well-known folders of skills, and then the `configured` ones of `options.skills_paths`.
    pub(super) fn skills(self, configured: &[PathBuf]) -> Vec<Folder> {
        let mut folders = self.of_plugins(ExtensionKind::Skills);
        folders.extend(self.of_user("skills"));
        if let Some(path) = self.env.path("CRUSH_SKILLS_DIR") {
            folders.push(self.configured(self.dirs.cwd.join(path), Source::User));
        }
        folders.extend(self.of_project("skills"));
        for path in configured {
            let is_inside =
                path.starts_with(self.dirs.root()) && path.components().all(|part| part != Component::ParentDir);
            folders.push(self.configured(path.clone(), if is_inside { Source::Project } else { Source::User }));
        }
        folders
    }

    pub(super) fn agents(self) -> Vec<Folder> {
        let mut folders = self.of_plugins(ExtensionKind::Agents);
        folders.extend(self.of_user("agents"));
        folders.extend(self.of_project("agents"));
        folders
    }

    /// The folders of commands, apart from the project's.
    pub(super) fn user_commands(self) -> Vec<Folder> {
        let mut folders = self.of_plugins(ExtensionKind::Commands);
        folders.extend(self.imported("commands"));
        let in_home = self.dirs.home.iter().map(|home| home.join(".crush"));
        for parent in in_home.chain(self.user_config_folders()) {
            folders.push(self.folder(parent.join("commands"), Source::User, Convention::Crush));
        }
        folders
    }

    pub(super) fn project_commands(self, data_dir: &Path) -> Vec<Folder> {
        let mut folders = self.of_project("commands");
        folders.retain(|folder| folder.origin.follows_claude_code());
        folders.push(self.folder(data_dir.join("commands"), Source::Project, Convention::Crush));
        folders
    }

    /// The user's folder of commands for Claude Code, if it is there and is not imported.
    pub(super) fn commands_not_imported(self) -> Option<PathBuf> {
        let path = claude_settings::user_folder(self.env, self.dirs)?.join("commands");
        let is_projects = self.dirs.project_dirs().iter().any(|dir| path.starts_with(dir.join(CLAUDE_FOLDER)));
        if self.imports.contains(&Import::ClaudeCode) || is_projects || !path.is_dir() { None } else { Some(path) }
    }

    /// The user's well-known folders called `name`, including those of other agents.
    fn of_user(self, name: &str) -> Vec<Folder> {
        let mut parents = Vec::new();
        if let Some(home) = &self.dirs.home {
            parents.extend(IN_HOME.map(|path| home.join(path)));
        }
        parents.extend(self.config_home().map(|base| base.join("agents")));
        if let Some(base) = local_app_data(self.env) {
            parents.extend(IN_LOCAL_APP_DATA.map(|path| base.join(path)));
        }
        parents.extend(self.user_config_folders());
        let mut folders = Vec::from_iter(self.imported(name));
        for parent in parents {
            folders.push(self.folder(parent.join(name), Source::User, convention_in(&parent)));
        }
        folders
    }

    /// The folder called `name` in the user's set-up for Claude Code, if they have imported that.
    fn imported(self, name: &str) -> Option<Folder> {
        if !self.imports.contains(&Import::ClaudeCode) {
            return None;
        }
        let path = claude_settings::user_folder(self.env, self.dirs)?.join(name);
        Some(self.folder(path, Source::User, Convention::ClaudeCode))
    }

    /// The project's well-known folders called `name`, from its root down to the workspace.
    fn of_project(self, name: &str) -> Vec<Folder> {
        let mut folders = Vec::new();
        for dir in self.dirs.project_dirs() {
            for parent in IN_PROJECT.map(|path| dir.join(path)) {
                folders.push(folder_for(dir, parent.join(name), Source::Project, convention_in(&parent)));
            }
        }
        folders
    }

    fn of_plugins(self, kind: ExtensionKind) -> Vec<Folder> {
        let mut folders = Vec::new();
        for place in self.places.iter().filter(|place| place.kind == kind) {
            let mut folder = self.folder(place.path.clone(), place.source, Convention::ClaudeCode);
            let variables = &mut folder.origin.variables;
            variables.retain(|(name, _)| place.plugin.variables.iter().all(|(own, _)| own != name));
            variables.extend_from_slice(&place.plugin.variables);
            folder.origin.plugin = Some(place.plugin.name.clone());
            folder.plugin_root = Some(place.plugin.root.clone());
            folders.push(folder);
        }
        folders
    }

    /// A folder that counts as the user's but leads into the project must not run shell lines without trust.
    fn configured(self, path: PathBuf, source: Source) -> Folder {
        let is_disguised = source == Source::User && real_path(&path).starts_with(self.dirs.root());
        let convention = if is_disguised { Convention::Crush } else { convention_in(path.parent().unwrap_or(&path)) };
        self.folder(path, source, convention)
    }

    fn folder(self, path: PathBuf, source: Source, convention: Convention) -> Folder {
        folder_for(&self.dirs.cwd, path, source, convention)
    }

    /// Crush's default config folder, and the one that is in use. An installer may write to either.
    fn user_config_folders(self) -> Vec<PathBuf> {
        self.config_home().map(|base| base.join("crush")).into_iter().chain([self.dirs.config.clone()]).collect()
    }

    fn config_home(self) -> Option<PathBuf> {
        self.env.path("XDG_CONFIG_HOME").or_else(|| Some(self.dirs.home.as_ref()?.join(".config")))
    }
}

fn folder_for(project_dir: &Path, path: PathBuf, source: Source, convention: Convention) -> Folder {
    let mut origin = Origin { convention, ..Origin::crush(source) };
    if origin.follows_claude_code() {
        origin.variables.push((PROJECT_DIR_VARIABLE.into(), project_dir.to_string_lossy().into_owned()));
    }
    Folder { path, origin, project_dir: project_dir.to_owned(), plugin_root: None }
}

fn convention_in(parent: &Path) -> Convention {
    if parent.ends_with(CLAUDE_FOLDER) { Convention::ClaudeCode } else { Convention::Crush }
}
