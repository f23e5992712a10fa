//! From files, variables and flags to the settings in force.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::selection::ModelSettings;
use crush_domain::permission::sandbox::SandboxPolicy;
use crush_domain::permission::{ProtectedPaths, Rule};
use crush_domain::project::checkpoint::Retention;
use crush_domain::recall;
use crush_domain::settings::integration::Integrations;
use crush_domain::settings::{DEFAULT_IDLE_TIMEOUT, SearchLimits, Settings, Storage};
use crush_ports::catalog::Catalog;

use crate::context::{self, ContextFinder, ContextPaths};
use crate::dirs::{Dirs, real_path};
use crate::expand::Expander;
use crate::layers::{self, Layers};
use crate::merged::{MergedConfig, Source};
use crate::providers::{CachedEndpoint, Connections, ProviderSetup};
use crate::schema::{Document, Limits, RunApproval, SandboxMode, SelectedModel, Slots, Timeout, Tools};
use crate::trust::{FileKind, TrustFilter};
use crate::watched::WatchedFiles;
use crate::{Launch, dotenv, extensions, hooks, json, options, preferences, record, sandbox, secret_places, servers};

pub(crate) struct LoadedConfig {
    pub settings: Arc<Settings>,
    pub setup: ProviderSetup,
    pub connections: Arc<Connections>,
    pub endpoints: HashMap<String, CachedEndpoint>,
    pub context_paths: ContextPaths,
    pub merged: MergedConfig,
    pub trust: TrustFilter,
    pub watched: WatchedFiles,
    pub warnings: Vec<String>,
}

pub(crate) async fn load(launch: &Launch, dirs: &Dirs, catalog: &dyn Catalog) -> Result<LoadedConfig, Failure> {
    let Layers {
        mut trust,
        mut merged,
        mut rules,
        read,
        sourced,
        in_force,
        secret_files,
        project_hooks,
        data_dir,
        mut warnings,
        mut watched,
    } = layers::read(launch, dirs, catalog).await?;

    for file in &sourced {
        watched.add(file);
    }

    let dotenv = dotenv::read(&dirs.cwd.join(".env"), &launch.env, &mut trust, &mut warnings);
    let mut command_env = launch.env.clone();
    let mut env: Environment = dotenv.iter().chain(launch.env.iter()).collect();
    options::resolve(&mut merged, launch, &env)?;
    let Document { env: variables, models, recent_models, providers, mcp, lsp, hooks, tools, options, .. } =
        json::typed(&merged.object)?;
    for (name, template) in variables {
        match (Expander { env: &env, cwd: &dirs.cwd, shell: &launch.shell })
            .expand(&format!("env.{name}"), &template)
            .await
        {
            Ok(value) if !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0') => {
                command_env.set(&name, &value);
                env.set(name, value);
            }
            Ok(_) => warnings.push(format!("env.{name} cannot be an environment variable")),
            Err(failure) => warnings.push(failure.message),
        }
    }

    let locate = |paths: &[String]| -> Vec<_> {
        let expander = Expander { env: &env, cwd: &dirs.cwd, shell: &launch.shell };
        let expanded =
            |path: &String| expander.without_commands("", path).ok().flatten().filter(|_| path.starts_with('$'));
        paths.iter().map(|path| dirs.locate(expanded(path).as_ref().unwrap_or(path))).collect()
    };
    // Only a whole reference is expanded, since a URL's password may hold a `$`.
    let storage = Storage::parse(&if options.storage.starts_with('$') {
        Expander { env: &env, cwd: &dirs.cwd, shell: &launch.shell }.expand("options.storage", &options.storage).await?
    } else {
        options.storage.clone()
    })?;
    let preferences = preferences::of(&options, &env, dirs, &mut warnings);
    let usual = Settings::new(&dirs.cwd);
    let initialize_as = Some(options.initialize_as).filter(|name| !name.is_empty() && *name != usual.initialize_as);
    let mut context_paths =
        ContextPaths { global: locate(&options.global_context_paths), project: locate(&options.context_paths) };
    context_paths.project.extend(initialize_as.iter().map(|name| dirs.cwd.join(name)));
    // They are read when a session starts. This look finds what to warn of or ask about.
    let context_files = ContextFinder::new(dirs, &mut trust, &mut warnings).for_every_session(&context_paths);
    context::read(&context_files, &mut warnings);

    let (skills, invalid_skills) = extensions::skills(
        dirs,
        &env,
        &locate(&options.skills_paths),
        &options.disabled_skills,
        &mut trust,
        &mut warnings,
    );

    let also_writable = locate(&options.sandbox_write_paths);
    let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let saved = trust.record.allowed.get(&record::key(&dirs.cwd)).map_or(&[][..], Vec::as_slice);
    for (origin, path, rules) in [
        ("always allow", ["permissions", "allowed_tools"], saved),
        ("--allow", ["permissions", "allowed_tools"], &launch.allow),
        ("--deny", ["options", "disabled_tools"], &launch.deny),
    ] {
        merged.add(Source::of(origin, &path, rules.into()));
    }
    for text in saved.iter().chain(&launch.allow) {
        rules.allow.push(Rule::parse(text)?);
    }
    for text in &launch.deny {
        rules.deny.push(Rule::parse_restriction(text)?);
    }
    let secret_paths = secret_places::list(dirs, &env, &data_dir, secret_files);
    let folders = [&dirs.config, &dirs.data, &data_dir].map(|folder| real_path(folder));
    let trusted = trust.files.iter().filter(|file| file.kind != FileKind::Link).map(|file| real_path(&file.shown.path));
    let mut settings = Settings {
        git_root: dirs.git_root.clone(),
        paths: ProtectedPaths {
            own: folders
                .into_iter()
                .filter(|folder| !dirs.cwd.starts_with(folder))
                .chain(read)
                .chain(sourced)
                .chain(trusted)
                .collect(),
            secret: secret_paths,
            config_files: in_force,
        },
        data_dir,
        skills,
        invalid_skills,
        preferences,
        global_ignore_file: Some(dirs.config.join("ignore")),
        env: command_env,
        dotenv,
        models: ModelSettings {
            fallback_models: options.fallback_models,
            recent_models: recent_models.large.into_iter().map(|recent| recent.into_selection().model).collect(),
            ..ModelSettings::default()
        },
        rules,
        run_approves_all: options.run_approval == RunApproval::All,
        auto_summarize: !options.disable_auto_summarize,
        idle_timeout: Some(Duration::from_secs(options.idle_timeout.into()))
            .filter(|t| !t.is_zero())
            .unwrap_or(DEFAULT_IDLE_TIMEOUT),
        search: search_limits(&tools, &options.tui.completions, dirs.git_root.is_some()),
        storage,
        project_name: filled(&options.project_name),
        verify_command: filled(&options.verify_command),
        prompt_overrides: PromptOverrides {
            replacement: filled(&options.system_prompt),
            additions: filled(&options.append_system_prompt).into_iter().collect(),
        },
        debug: options.debug,
        hooks: hooks::configured(hooks, &project_hooks),
        integrations: Integrations {
            auto_lsp: options.auto_lsp != Some(false),
            debug_lsp: options.debug_lsp,
            ..servers::integrations(mcp, lsp, &mut warnings)
        },
        attribution: options.attribution.into(),
        initialize_as: initialize_as.unwrap_or_else(|| usual.initialize_as.clone()),
        metrics_endpoint: options.metrics_endpoint.0.filter(|_| !options.disable_metrics),
        is_project_trusted: trust.trusts_all || !trust.record.files.is_empty(),
        checkpoints: usual.checkpoints.filter(|_| options.checkpoints != Some(false)).map(|usual| Retention {
            days: options.checkpoint_days.map_or(usual.days, u32::from),
            megabytes: options.checkpoint_megabytes.map_or(usual.megabytes, u32::from),
        }),
        recall: (recall::Source::ALL.into_iter().filter(|_| options.recall != Some(false)))
            .filter(|source| {
                usual.recall.contains(source) || options.recall_sources.iter().any(|added| added.0 == *source)
            })
            .collect(),
        ..usual
    };
    settings.integrations.mcp.extend(launch.mcp_servers.iter().map(|(name, it)| (name.clone(), servers::verbatim(it))));
    if options.sandbox == SandboxMode::Workspace {
        let absent = also_writable.iter().filter(|path| !path.exists());
        warnings.extend(
            absent.map(|path| format!("{} must exist for the sandbox to let commands write it", path.display())),
        );
        let bounds = sandbox::bounds(&settings, dirs, also_writable, options.sandbox_network);
        settings.sandbox =
            Some(SandboxPolicy { withheld: sandbox::keys(&settings, &merged.object, catalog), ..bounds }.into());
    }
    for rule in &settings.rules.allow {
        warnings.extend(rule.warning());
    }
    let [large, small] = [models.large, models.small].map(|model| model.map(SelectedModel::into_selection));
    let mut setup = ProviderSetup {
        configured: providers,
        chosen: Slots { large, small },
        uses_catalog: !options.disable_default_providers,
        updates_catalog: !options.disable_default_providers && !options.disable_provider_auto_update,
    };
    let connections = setup.apply(&mut settings, catalog, &launch.shell, &mut warnings);
    setup.guard_choice(&mut settings, &merged, &mut trust)?;
    settings.agent_definitions = extensions::agent_definitions(dirs, &settings, &mut trust, &mut warnings);
    if let Some(Err(failure)) = settings
        .models
        .small
        .as_ref()
        .filter(|small| !connections.awaits_models(&small.model.provider))
        .map(|small| settings.models.lookup(&small.model))
    {
        warnings.push(format!("models.small is not used: {}", failure.message));
    }
    if let Some(large) = settings.agent_definitions.first().and_then(|_| settings.models.default_large().ok()) {
        for agent in &settings.agent_definitions {
            let fault = agent.model(&settings.models, &large.model, &large.model).err();
            warnings.extend(fault.map(|failure| format!("the agent {} cannot run: {}", agent.name, failure.message)));
        }
    }
    Ok(LoadedConfig {
        settings: settings.into(),
        setup,
        connections: connections.into(),
        endpoints: HashMap::new(),
        context_paths,
        merged,
        trust,
        watched,
        warnings,
    })
}

/// Outside git the workspace may be a home folder, so a listing stays small unless told otherwise.
fn search_limits(tools: &Tools, completions: &Limits, is_in_git: bool) -> SearchLimits {
    let usual = SearchLimits::default();
    let (depth, items) = if is_in_git { (usual.ls_max_depth, usual.ls_max_items) } else { (Some(2), 100) };
    let timeout = |set: Option<Timeout>, usual| set.map(|timeout| timeout.0).filter(|t| !t.is_zero()).unwrap_or(usual);
    SearchLimits {
        ls_max_depth: tools.ls.max_depth.or(depth).filter(|&depth| depth > 0),
        ls_max_items: tools.ls.max_items.filter(|&items| items > 0).unwrap_or(items),
        completion_max_depth: completions.max_depth.or(depth).filter(|&depth| depth > 0),
        completion_max_items: (completions.max_items.filter(|&items| items > 0)).unwrap_or(if is_in_git {
            usual.completion_max_items
        } else {
            items
        }),
        glob_timeout: timeout(tools.glob.timeout, usual.glob_timeout),
        grep_timeout: timeout(tools.grep.timeout, usual.grep_timeout),
    }
}
