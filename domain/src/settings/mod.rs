//! The settings of a workspace, after every config file, variable and flag has been merged.
//!
//! No other module of the domain imports this one. A rule takes its own section, such as [`ModelSettings`], or a
//! borrowed view, such as the one that [`Settings::for_permissions`] returns.

pub mod client_variables;
pub mod import;
pub mod info;
pub mod preferences;
mod storage;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use self::storage::Storage;
use crate::context::attribution::Attribution;
use crate::context::system_prompt::{PromptOverrides, PromptSettings};
use crate::environment::Environment;
use crate::extension::agent_definition::AgentDefinition;
use crate::extension::hook::{Hook, HookSettings};
use crate::extension::skill::Skills;
use crate::model::cache::CacheTtl;
use crate::model::selection::ModelSettings;
use crate::permission::sandbox::SandboxPolicy;
use crate::permission::{PermissionSettings, ProtectedPaths, Rules};
use crate::project::checkpoint::Retention;
use crate::prompt_files::PromptData;
use crate::recall::Source;
use crate::secret::Secret;
use crate::settings::import::Import;
use crate::settings::preferences::Preferences;
use crate::tool::custom::CustomTool;
use crate::tool::integration::Integrations;

/// The default is long, because a local model may think for minutes before its first word.
pub const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(300);

/// Everything that is configured for one workspace.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The workspace's folder, as an absolute path with its links resolved.
    pub cwd: PathBuf,
    /// The top of the git work tree, if `cwd` is in one.
    pub git_root: Option<PathBuf>,
    /// The folder that holds the project's database and log.
    pub data_dir: PathBuf,
    pub paths: ProtectedPaths,
    /// The user's own ignore file, which applies in every project.
    pub global_ignore_file: Option<PathBuf>,
    /// The variables that commands and hooks get: the user's own, and those that the config's `env` sets.
    pub env: Environment,
    /// The variables of a trusted `.env`. Only Crush itself uses them, through [`Settings::own_env`].
    pub dotenv: Environment,
    /// The names of the variables that hold a provider's key.
    pub key_variables: BTreeSet<String>,
    pub models: ModelSettings,
    pub preferences: Preferences,
    /// The permission rules.
    pub rules: Rules,
    /// The hooks, in the order in which the config lists them.
    pub hooks: Vec<Hook>,
    pub skills: Skills,
    /// The first few `SKILL.md` files that are skipped, each with the reason.
    pub invalid_skills: Vec<(PathBuf, String)>,
    /// The MCP servers and language servers.
    pub integrations: Integrations,
    /// The other agents whose set-up in the user's home folder is used.
    pub imports: Vec<Import>,
    pub attribution: Attribution,
    /// The context file that initialising the project writes, relative to the workspace.
    pub initialize_as: String,
    /// The address that usage metrics go to, or `None` if none is set or metrics are turned off.
    pub metrics_endpoint: Option<Secret>,
    /// Whether the user has trusted anything in this project.
    pub is_project_trusted: bool,
    /// Whether `crush run` approves every call that is not denied.
    pub run_approves_all: bool,
    /// Whether a conversation is pruned and summarised by itself as the context window fills.
    pub auto_summarize: bool,
    /// How long a provider may stay silent before the request is tried again.
    pub idle_timeout: Duration,
    /// The same once the provider has begun to answer, if it differs.
    pub midstream_timeout: Option<Duration>,
    pub max_background_jobs: usize,
    /// The commands that the config offers to the model as tools, sorted by name.
    pub custom_tools: Vec<CustomTool>,
    /// How long providers are asked to keep a prompt in their cache.
    pub cache_ttl: CacheTtl,
    pub search: SearchLimits,
    pub storage: Storage,
    /// The name by which a shared database knows the project. Without one, the project is known by its repository.
    pub project_name: Option<String>,
    pub debug: bool,
    /// How long checkpoints are kept, or `None` if they are turned off.
    pub checkpoints: Option<Retention>,
    /// The agents whose history recall searches. The list is empty if recall is turned off.
    pub recall: Vec<Source>,
    /// What commands may do in the sandbox, or `None` if the sandbox is turned off.
    pub sandbox: Option<Arc<SandboxPolicy>>,
    /// The user's sub-agents, sorted by name.
    pub agent_definitions: Vec<AgentDefinition>,
    /// The command that checks the project before a turn that changed files ends.
    pub verify_command: Option<String>,
    /// The command that makes a new worktree ready to work in.
    pub worktree_setup: Option<String>,
    pub prompt_overrides: PromptOverrides,
}

/// The names of what the user has turned off in Crush 1.0's interface, which keeps that in the project's database.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SwitchedOff {
    pub servers: Vec<String>,
    pub skills: Vec<String>,
}

impl Settings {
    /// What the templates of prompt files can refer to, as far as the settings tell.
    pub fn for_prompt_files(&self) -> PromptData {
        PromptData {
            skills: self.skills.catalogue(usize::MAX),
            working_dir: self.cwd.to_string_lossy().into_owned(),
            is_git_repo: self.git_root.is_some(),
            language_servers: self.integrations.lsp.keys().cloned().collect(),
            initialize_as: self.initialize_as.clone(),
            ..PromptData::default()
        }
    }

    /// The part of the settings that permission verdicts depend on.
    pub fn for_permissions(&self) -> PermissionSettings<'_> {
        PermissionSettings {
            cwd: &self.cwd,
            git_root: self.git_root.as_deref(),
            rules: &self.rules,
            paths: &self.paths,
            mcp_servers: &self.integrations.mcp,
            skills: &self.skills,
        }
    }

    /// The part of the settings that decides which hooks run.
    pub fn for_hooks(&self) -> HookSettings<'_> {
        HookSettings { hooks: &self.hooks, env: &self.env, permissions: self.for_permissions() }
    }

    /// The part of the settings that the system prompt describes.
    pub fn for_prompt(&self) -> PromptSettings<'_> {
        PromptSettings { cwd: &self.cwd, git_root: self.git_root.as_deref(), skills: &self.skills }
    }

    /// Makes a path that a model wrote absolute. Returns `None` if the path starts with `~` and `HOME` is not set.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.env.locate(&self.cwd, path)
    }

    /// The variables that our own settings and connections use. A project's `.env` is among them, although commands do
    /// not get it: its values are meant for the running application, and would redirect the project's tests.
    pub fn own_env(&self) -> Environment {
        self.dotenv.iter().chain(self.env.iter()).collect()
    }

    /// The variables that an MCP server or a language server inherits. A provider's key is not among them.
    pub fn server_env(&self) -> Environment {
        let is_key = |name: &OsString| name.to_str().is_some_and(|name| self.key_variables.contains(name));
        self.env.iter().filter(|(name, _)| !is_key(name)).collect()
    }

    /// The default settings, with no provider, no rules and an empty environment.
    pub fn new(cwd: impl Into<PathBuf>) -> Self {
        let cwd = cwd.into();
        Self {
            data_dir: cwd.join(".crush"),
            cwd,
            git_root: None,
            paths: ProtectedPaths::default(),
            is_project_trusted: false,
            global_ignore_file: None,
            env: Environment::default(),
            dotenv: Environment::default(),
            key_variables: BTreeSet::new(),
            models: ModelSettings::default(),
            preferences: Preferences::default(),
            rules: Rules::default(),
            hooks: Vec::new(),
            skills: Skills::default(),
            invalid_skills: Vec::new(),
            integrations: Integrations::default(),
            imports: Vec::new(),
            attribution: Attribution::default(),
            initialize_as: "AGENTS.md".into(),
            metrics_endpoint: None,
            run_approves_all: false,
            auto_summarize: true,
            idle_timeout: DEFAULT_IDLE_TIMEOUT,
            midstream_timeout: None,
            max_background_jobs: 50,
            custom_tools: Vec::new(),
            cache_ttl: CacheTtl::default(),
            search: SearchLimits::default(),
            storage: Storage::Sqlite,
            project_name: None,
            debug: false,
            checkpoints: Some(Retention::default()),
            recall: vec![Source::Crush],
            sandbox: None,
            agent_definitions: Vec::new(),
            verify_command: None,
            worktree_setup: None,
            prompt_overrides: PromptOverrides::default(),
        }
    }
}

/// The limits on listing and searching files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchLimits {
    /// How many folders deep `ls` lists. `None` sets no limit.
    pub ls_max_depth: Option<usize>,
    pub ls_max_items: usize,
    /// How many folders deep the interface looks for files to complete after `@`.
    pub completion_max_depth: Option<usize>,
    pub completion_max_items: usize,
    pub glob_timeout: Duration,
    pub grep_timeout: Duration,
}

impl Default for SearchLimits {
    fn default() -> Self {
        Self {
            ls_max_depth: None,
            ls_max_items: 200,
            completion_max_depth: None,
            completion_max_items: 200_000,
            glob_timeout: Duration::from_secs(30),
            grep_timeout: Duration::from_secs(5),
        }
    }
}
