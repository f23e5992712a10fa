//! The steps of a load that read files, expand values, come upon files that need trust, or give warnings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::path_globs::PathGlobs;
use crush_domain::extension::skill::Skill;
use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::SandboxPolicy;
use crush_domain::permission::{ProtectedPaths, Rule, Rules};
use crush_domain::settings::preferences::Preferences;
use crush_domain::settings::{Settings, Storage};
use crush_domain::tool::custom::CustomTool;
use crush_ports::catalog::Catalog;

use super::{paths, preferences, sandbox};
use crate::context::{ContextFinder, ContextPaths, ContextReader};
use crate::dirs::Dirs;
use crate::dotenv;
use crate::expand::Expander;
use crate::extensions::skills::FoundSkills;
use crate::extensions::{FileSearch, Folders, agent_definitions, claude_commands, commands, skills};
use crate::launch::Launch;
use crate::layers::ConfigFiles;
use crate::merged::{MergedConfig, Source};
use crate::providers::Connections;
use crate::schema::{ALLOW, CustomToolConfig, DENY, Options, SandboxMode};
use crate::sources::ExtensionPlace;
use crate::sources::claude_settings::MANAGED_FOLDER;
use crate::trust::{TrustFilter, record};

/// The state that the steps of one load share. Most methods build one section of the settings.
pub(super) struct Loader<'a> {
    launch: &'a Launch,
    dirs: &'a Dirs,
    /// The variables with which config values are expanded. It gains those of the `.env` and of the config's `env`.
    own_env: Environment,
    pub trust: TrustFilter,
    /// The files and keys that were found and are not used, each with the reason.
    pub unused: Vec<String>,
    pub warnings: Vec<String>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(launch: &'a Launch, dirs: &'a Dirs, trust: TrustFilter, warnings: Vec<String>) -> Self {
        Self { launch, dirs, own_env: launch.env.clone(), trust, unused: Vec::new(), warnings }
    }

    pub(super) fn own_env(&self) -> &Environment {
        &self.own_env
    }

    /// Reads the workspace's `.env`. Later steps can refer to its variables, unless the user has set them too.
    pub(super) fn read_dotenv(&mut self) -> Environment {
        let dotenv = dotenv::read(&self.dirs.cwd.join(".env"), &self.launch.env, &mut self.trust, &mut self.warnings);
        self.own_env = dotenv.iter().chain(self.launch.env.iter()).collect();
        dotenv
    }

    /// The environment of commands and hooks: the user's variables, and the config's `env` with its templates
    /// expanded. Later templates, and later steps, can refer to those variables.
    pub(super) async fn command_env(&mut self, templates: BTreeMap<String, String>) -> Environment {
        let mut env = self.launch.env.clone();
        for (name, template) in templates {
            match self.expand_variable(&name, &template).await {
                Ok(value) => {
                    env.set(&name, &value);
                    self.own_env.set(name, value);
                }
                Err(failure) => self.warnings.push(failure.message),
            }
        }
        env
    }

    async fn expand_variable(&self, name: &str, template: &str) -> Result<String, Failure> {
        let value = self.expander().expand(&format!("env.{name}"), template).await?;
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(Failure::new(format!("env.{name} cannot be an environment variable")));
        }
        Ok(value)
    }

    /// Parses `options.storage`. It is expanded only if it starts with `$`, since a URL's password may hold one.
    pub(super) async fn storage(&self, configured: &str) -> Result<Storage, Failure> {
        if !configured.starts_with('$') {
            return Storage::parse(configured);
        }
        Storage::parse(&self.expander().expand("options.storage", configured).await?)
    }

    pub(super) fn preferences(&mut self, options: &Options) -> Preferences {
        let themes = preferences::read_themes(self.dirs, &mut self.warnings);
        Preferences { themes, ..preferences::from_options(options, &self.own_env) }
    }

    /// The custom tools that can be offered, with their variables expanded.
    pub(super) async fn custom_tools(&mut self, configured: BTreeMap<String, CustomToolConfig>) -> Vec<CustomTool> {
        let mut tools = Vec::new();
        for (name, config) in configured.into_iter().filter(|(_, config)| !config.disabled) {
            match self.custom_tool(name.clone(), config).await {
                Ok(tool) => tools.push(tool),
                Err(cause) => self.warnings.push(format!("custom_tools.{name} is left out: {cause}")),
            }
        }
        tools
    }

    async fn custom_tool(&self, name: String, mut config: CustomToolConfig) -> Result<CustomTool, String> {
        for (variable, value) in &mut config.env {
            *value = self.expand_variable(variable, value).await.map_err(|failure| failure.message)?;
        }
        let tool = config.into_tool(name);
        tool.check()?;
        Ok(tool)
    }

    /// The context files and folders that the config names. `settings` must have its rules and its protected paths,
    /// which decide what may be imported.
    pub(super) fn context_paths(&mut self, options: &Options, settings: &Settings) -> ContextPaths {
        let global = self.locate_all(&options.global_context_paths);
        let mut project = self.locate_all(&options.context_paths);
        // The default name is one of the well-known ones already.
        if settings.initialize_as != Settings::new(&settings.cwd).initialize_as {
            project.push(settings.cwd.join(&settings.initialize_as));
        }
        let mut excludes = PathGlobs::default();
        for pattern in &options.context_excludes {
            if let Err(reason) = excludes.add_absolute(pattern, &self.dirs.cwd, self.dirs.home.as_deref()) {
                self.warnings.push(format!("an entry of options.context_excludes is not used: {reason}"));
            }
        }
        // A launch without a machine-wide file of Crush's reads nothing of the machine's. Windows never has such a file.
        let reads_machine = self.launch.system_file.is_some() || cfg!(windows);
        let managed = if reads_machine { Some(Path::new(MANAGED_FOLDER).join("CLAUDE.md")) } else { None };
        let paths = ContextPaths { global, project, managed, excludes };

        // The files are read again when a session starts. Reading them now finds what to warn of or to ask trust for.
        let listing =
            ContextFinder::new(self.dirs, &paths, &mut self.trust, &mut self.warnings).for_every_session(settings);
        let reader = ContextReader::new(self.dirs, &paths, settings, &mut self.trust, &mut self.warnings);
        self.unused.extend(reader.read(listing).unused);
        paths
    }

    pub(super) fn skills(&mut self, options: &Options, settings: &Settings, places: &[ExtensionPlace]) -> FoundSkills {
        let configured = self.locate_all(&options.skills_paths);
        let folders = Folders { dirs: self.dirs, env: &self.own_env, imports: &settings.imports, places };
        let mut search = FileSearch::new(self.dirs, &settings.rules, &mut self.trust, &mut self.warnings);
        let found = skills::find(&mut search, folders, &configured, &options.disabled_skills);
        self.unused.extend(search.into_unused());
        found
    }

    /// Commands, and the bodies of skills, are read on demand. Looking at the project's now finds the links and the
    /// shell lines that `crush trust` must cover.
    pub(super) fn check_trust_in_commands(&mut self, settings: &Settings) {
        let dirs = self.dirs;
        let folders = Folders { dirs, env: &settings.env, imports: &settings.imports, places: &[] };
        let mut invocables =
            commands::find_in_project(&mut self.file_search(settings), folders, &dirs.default_data_dir());
        invocables.extend(settings.skills.user_invocable().filter_map(Skill::as_invocable));
        for invocable in invocables.iter().filter(|invocable| claude_commands::needs_trust(invocable)) {
            // A file that cannot be read is reported when it is invoked.
            let _ = claude_commands::read(invocable, dirs, &mut self.trust);
        }
    }

    /// Adds the rules from "always allow" and from the flags to the `rules` of the files. They are added to `merged`
    /// too, so that `crush config` shows them.
    pub(super) fn rules(&self, mut rules: Rules, merged: &mut MergedConfig) -> Result<Rules, Failure> {
        let saved = self.trust.record().allowed.get(&record::key(&self.dirs.cwd)).cloned().unwrap_or_default();
        let Launch { allow, deny, .. } = self.launch;
        for text in saved.iter().chain(allow) {
            rules.allow.push(Rule::parse(text)?);
        }
        for text in deny {
            rules.deny.push(Rule::parse_restriction(text)?);
        }
        merged.add(Source::single("always allow", &ALLOW, saved.into()));
        merged.add(Source::single("--allow", &ALLOW, allow.clone().into()));
        merged.add(Source::single("--deny", &DENY, deny.clone().into()));
        Ok(rules)
    }

    pub(super) fn protected_paths(&self, files: ConfigFiles, data_dir: &Path) -> ProtectedPaths {
        ProtectedPaths {
            own: paths::own(self.dirs, data_dir, &files, &self.trust),
            secret: paths::secret(self.dirs, &self.own_env, data_dir, files.with_secrets),
            config_files: files.applied,
            saved_output: paths::saved_output(self.dirs, data_dir),
        }
    }

    /// The sandbox's policy, if it is turned on. `settings` must have its environment and its protected paths.
    pub(super) fn sandbox(
        &mut self,
        options: &Options,
        settings: &Settings,
        merged: &MergedConfig,
        catalog: &dyn Catalog,
    ) -> Option<SandboxPolicy> {
        if options.sandbox != SandboxMode::Workspace {
            return None;
        }
        let also_writable = self.locate_all(&options.sandbox_write_paths);
        for path in &also_writable {
            if !path.exists() {
                self.warnings.push(format!("{} must exist for the sandbox to let commands write it", path.display()));
            }
        }
        Some(SandboxPolicy {
            has_network: options.sandbox_network,
            withheld: sandbox::withheld_variables(&settings.env, &merged.object, catalog),
            ..sandbox::file_policy(settings, self.dirs, also_writable)
        })
    }

    /// The sub-agents. `settings` must have its models, which decide whether a project's sub-agent needs trust.
    pub(super) fn agent_definitions(&mut self, settings: &Settings, places: &[ExtensionPlace]) -> Vec<AgentDefinition> {
        let folders = Folders { dirs: self.dirs, env: &settings.env, imports: &settings.imports, places };
        let mut search = self.file_search(settings);
        let definitions = agent_definitions::find(&mut search, folders, settings);
        let unused = search.into_unused();
        self.unused.extend(unused);
        definitions
    }

    /// Warns of each allow rule that is unlikely to do what it says, such as one that misspells a tool.
    pub(super) fn warn_of_doubtful_rules(&mut self, rules: &Rules) {
        self.warnings.extend(rules.allow.iter().filter_map(Rule::warning));
    }

    /// Warns if the small model, or a sub-agent's model, does not exist.
    pub(super) fn warn_of_missing_models(&mut self, settings: &Settings, connections: &Connections) {
        let models = &settings.models;
        if let Some(small) = &models.small
            && !connections.may_list_more_models(&small.model.provider)
            && let Err(failure) = models.lookup(&small.model)
        {
            self.warnings.push(format!("models.small is not used: {}", failure.message));
        }
        if settings.agent_definitions.is_empty() {
            return;
        }
        let Ok(large) = models.default_large() else { return };
        for agent in &settings.agent_definitions {
            if let Err(failure) = agent.model.model(models, &large.model, &large.model) {
                self.warnings.push(format!("the agent {} cannot run: {}", agent.name, failure.message));
            }
        }
    }

    fn locate_all(&self, paths: &[String]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.locate(path)).collect()
    }

    /// Makes a configured path absolute. One that starts with a variable is expanded first, but runs no command.
    fn locate(&self, path: &str) -> PathBuf {
        if path.starts_with('$')
            && let Ok(Some(expanded)) = self.expander().without_commands("", path)
        {
            return self.dirs.locate(&expanded);
        }
        self.dirs.locate(path)
    }

    fn expander(&self) -> Expander<'_> {
        Expander { env: &self.own_env, cwd: &self.dirs.cwd, shell: &self.launch.shell }
    }

    fn file_search<'s>(&'s mut self, settings: &'s Settings) -> FileSearch<'s> {
        FileSearch::new(self.dirs, &settings.rules, &mut self.trust, &mut self.warnings)
    }
}
