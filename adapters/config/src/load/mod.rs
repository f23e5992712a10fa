//! Builds a workspace's [`Settings`] from its config files, its environment and its flags.

mod integrations;
mod letter_case;
mod loaded;
mod loader;
mod options;
mod overrides;
mod paths;
mod preferences;
mod prompts;
mod sandbox;

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::extension::skill::Source;
use crush_domain::failure::Failure;
use crush_domain::settings::{Settings, SwitchedOff};
use crush_ports::catalog::Catalog;

pub(crate) use self::loaded::LoadedConfig;
use self::loader::Loader;
pub use self::prompts::read_prompt_file;
use crate::dirs::Dirs;
use crate::launch::Launch;
use crate::layers::LayerReader;
use crate::providers::ProviderSetup;
use crate::schema::{Document, validate};
use crate::sources::crush_one;

/// Reads the config and builds the settings, one section at a time. The order of the steps matters: a step may use the
/// sections before it, and the user sees the warnings in this order.
pub(crate) async fn load(launch: &Launch, dirs: &Dirs, catalog: &dyn Catalog) -> Result<LoadedConfig, Failure> {
    let layers = LayerReader::new(launch, dirs, catalog)?.read_all().await?;
    let mut merged = layers.merged;
    let mut loader = Loader::new(launch, dirs, layers.trust, layers.warnings);
    loader.unused = layers.unused;
    let mut settings = Settings::new(&dirs.cwd);
    settings.git_root = dirs.git_root.clone();
    settings.data_dir = layers.data_dir;
    settings.global_ignore_file = Some(dirs.config.join("ignore"));

    // A `.env` can override options, so it is read before the config is given its types.
    settings.dotenv = loader.read_dotenv();
    overrides::apply(&mut merged, launch, loader.own_env())?;
    crush_one::report_not_built(&mut merged, &mut loader.warnings, &mut loader.unused);
    let Document { custom_tools, env, models, recent_models, providers, mcp, lsp, hooks, tools, options, .. } =
        validate::typed(&merged.object)?;

    settings.env = loader.command_env(env).await;
    integrations::add_to_path(&mut settings.env, &layers.plugins.program_folders, &mut loader.warnings);
    settings.storage = loader.storage(&options.storage).await?;
    settings.preferences = loader.preferences(&options);
    settings.search = options::search_limits(&tools, &options, dirs);
    options::apply(&options, &mut settings);
    settings.rules = loader.rules(layers.rules, &mut merged)?;
    settings.prompt_overrides.files =
        prompts::read_all(&options.prompts, dirs, &settings.rules, &mut loader.trust, &mut loader.warnings);
    settings.custom_tools = loader.custom_tools(custom_tools).await;
    for tool in &mut settings.custom_tools {
        let is_from_project = tool.commands().any(|command| layers.project_commands.contains(command));
        tool.is_from_project = is_from_project;
    }
    loader.warnings.extend(letter_case::warnings(dirs));

    let skills = loader.skills(&options, &settings, &layers.places);
    settings.skills = skills.skills;
    settings.invalid_skills = skills.invalid;
    loader.check_trust_in_commands(&settings);

    settings.paths = loader.protected_paths(layers.files, &settings.data_dir);
    let context_paths = loader.context_paths(&options, &settings);
    settings.is_project_trusted = loader.trust.is_project_trusted();
    settings.hooks = integrations::hooks(hooks, &layers.project_commands);
    settings.integrations = integrations::servers(mcp, lsp, &options, launch, &mut loader.warnings);
    switch_off(launch, &mut settings, &mut loader.unused);
    settings.sandbox = loader.sandbox(&options, &settings, &merged, catalog).map(Arc::new);
    loader.warn_of_doubtful_rules(&settings.rules);

    settings.models.recent_models = recent_models.large.into_iter().map(|model| model.into_selection().model).collect();
    let mut setup = ProviderSetup::new(providers, models, &options);
    let connections = setup.apply(&mut settings, catalog, &launch.shell, &mut loader.warnings);
    setup.revert_untrusted_choice(&mut settings.models, &merged, &mut loader.trust)?;
    settings.agent_definitions = loader.agent_definitions(&settings, &layers.places);
    loader.warn_of_missing_models(&settings, &connections);

    Ok(LoadedConfig {
        settings: Arc::new(settings),
        setup,
        connections: Arc::new(connections),
        endpoints: HashMap::new(),
        context_paths,
        merged,
        trust: loader.trust,
        watched: layers.watched,
        tightened_at: None,
        places: layers.places,
        imported_plugins: layers.plugins.imported,
        unused: loader.unused,
        warnings: loader.warnings,
    })
}

/// Turns off the servers and skills that the user has turned off in Crush 1.0's interface.
fn switch_off(launch: &Launch, settings: &mut Settings, unused: &mut Vec<String>) {
    // Opening the database takes time, which a project with no server and no skill of its own need not spend.
    let has_own_skills = settings.skills.enabled().any(|skill| skill.origin.source != Source::Builtin);
    if !has_own_skills && settings.integrations.mcp.is_empty() {
        return;
    }
    let Some(read) = launch.read_switched_off else { return };
    let SwitchedOff { servers, skills } = read(&settings.data_dir);
    for name in &servers {
        if let Some(server) = settings.integrations.mcp.get_mut(name) {
            server.disabled = true;
            unused.push(format!("mcp.{name} is not used: it is turned off in Crush 1.0's interface"));
        }
    }
    if !skills.is_empty() {
        unused.push(format!("these skills are turned off in Crush 1.0's interface: {}", skills.join(", ")));
        settings.skills = settings.skills.without(&skills);
    }
}
