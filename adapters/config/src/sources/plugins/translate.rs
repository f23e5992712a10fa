//! Turns a package into files in the shape of a `crush.json`.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::skill::Source;
use serde_json::Value;

use super::package::{Format, Package};
use super::placeholders::Placeholders;
use super::servers::{self, ServerTranslator};
use super::{agent_format, hooks};
use crate::sources::claude_mcp::Variables;
use crate::sources::{ExtensionPlace, PluginFolders, SourceFile};

/// A package that is ready to take effect.
pub(crate) struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub data_dir: PathBuf,
    /// The manifest, with the places of the Markdown files, and then each file of hooks or servers.
    pub files: Vec<SourceFile>,
    pub bin: Option<PathBuf>,
}

/// What a package's translation depends on, besides the package.
pub(crate) struct Surroundings<'a> {
    pub env: &'a Environment,
    pub project_root: &'a Path,
    /// The folder that a project's plugin belongs to. It is `None` for the user's own.
    pub project_dir: Option<&'a Path>,
    pub data_dir: PathBuf,
    /// The values that the user has chosen for the package's options, by key.
    pub options: &'a Value,
}

pub(crate) fn translate(package: Package, surroundings: Surroundings<'_>) -> Plugin {
    let Surroundings { env, project_root, project_dir, data_dir, options } = surroundings;
    let Package { name, root, mut manifest, .. } = package;
    let mut placeholders = Placeholders::for_folders(&root, &data_dir);
    placeholders.add_options(&package.options, options, env);
    for variable in placeholders.missing() {
        manifest.warn(&format!("the plugin {name} needs a value for one of its options; set the variable {variable}"));
    }
    for variable in placeholders.computed() {
        let reason = "a command computes it, so only servers and the hooks that are shell text get it";
        manifest.note_unused(&format!("{variable}, in Markdown files and other hooks,"), reason);
    }

    let variables = match package.format {
        Format::ClaudeCode => placeholders.for_markdown(),
        Format::AgentPlugins => agent_format::variables(&root, &data_dir),
    };
    let folders = PluginFolders { name: name.clone(), root: root.clone(), variables };
    let source = if project_dir.is_some() { Source::Project } else { Source::User };
    for (kind, path) in package.places {
        manifest.places.push(ExtensionPlace { kind, path, source, plugin: folders.clone() });
    }

    let project_variable = ("CLAUDE_PROJECT_DIR".to_owned(), project_root.to_string_lossy().into_owned());
    let known = [placeholders.all(), vec![project_variable.clone()]].concat();
    let mut hook_env = placeholders.hook_env();
    let mut server_env = [placeholders.folders(), &[project_variable]].concat();
    // A project's plugin is trusted for its content, which Python would change by writing its caches there.
    if project_dir.is_some() {
        for env in [&mut hook_env, &mut server_env] {
            env.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
        }
    }
    let translator = ServerTranslator {
        plugin: &name,
        variables: Variables { env, known: &known },
        references: placeholders.references_to_environment(),
        env: &server_env,
    };

    let mut files = vec![manifest];
    files.extend(package.hooks.into_iter().map(|part| hooks::translate(part, &placeholders, &hook_env)));
    for part in package.mcp_servers {
        files.push(match package.format {
            Format::ClaudeCode => translator.mcp(part),
            Format::AgentPlugins => servers::translate_agent_mcp(part, &name, &root, &data_dir),
        });
    }
    files.extend(package.lsp_servers.into_iter().map(|part| translator.lsp(part)));
    for file in &mut files {
        file.project_dir = project_dir.map(Path::to_owned);
    }
    Plugin { name, root, data_dir, files, bin: package.bin }
}
