//! `crush plugin` installs, lists, updates and removes plugins, and the marketplaces that list them.

use std::io::{self, IsTerminal};

use crush_config::{ListedPlugin, PluginName, Plugins, Proposal};
use crush_domain::failure::Failure;
use serde_json::json;

use super::account::confirm;
use crate::args::{GlobalArgs, JsonFlag, MarketplaceAction, NamedPlugin, PluginAction, PluginUpdateArgs};
use crate::output::{self, Status};
use crate::wiring;

const SHORT_COMMIT_CHARS: usize = 12;

pub(crate) async fn main(global: &GlobalArgs, action: PluginAction) -> Result<Status, Failure> {
    let plugins = wiring::config::plugins(global)?;
    let message = match action {
        PluginAction::Install { source, project, yes } => {
            let proposal = plugins.propose_install(&source, project).await?;
            confirm_and_install(&plugins, &proposal, yes).await?
        }
        PluginAction::List(format) => return list(global, &plugins, format).await,
        PluginAction::Update(args) => return update(&plugins, args).await,
        PluginAction::Uninstall(plugin) => format!("Removed {}.", plugins.uninstall(&name_of(&plugin))?.display()),
        PluginAction::Enable(plugin) => {
            plugins.set_enabled(&name_of(&plugin), true)?;
            format!("Enabled {}.", plugin.name)
        }
        PluginAction::Disable(plugin) => {
            plugins.set_enabled(&name_of(&plugin), false)?;
            format!("Disabled {}.", plugin.name)
        }
        PluginAction::Trust(plugin) => {
            plugins.accept_edits(&name_of(&plugin))?;
            format!("Accepted the edits to {}. An update will replace them.", plugin.name)
        }
        PluginAction::Marketplace { action } => marketplace(&plugins, action).await?,
    };
    output::print(&message)?;
    Ok(Status::Done)
}

fn name_of(plugin: &NamedPlugin) -> PluginName {
    PluginName { name: plugin.name.clone(), is_in_project: plugin.project }
}

/// Installs a proposal once the user has agreed to it, and returns the message to print.
async fn confirm_and_install(plugins: &Plugins, proposal: &Proposal, has_agreed: bool) -> Result<String, Failure> {
    if proposal.needs_consent() {
        output::print(&proposal.description())?;
        if !has_agreed {
            ask(proposal.name()).await?;
        }
    }
    plugins.install(proposal)?;
    Ok(proposal.outcome())
}

/// Fails unless the user, at a terminal, answers yes.
async fn ask(name: &str) -> Result<(), Failure> {
    if !io::stdin().is_terminal() || !output::is_terminal() {
        return Err(Failure::new(format!("nothing was changed for {name}, since there is no terminal to ask at"))
            .hint("read what it would run, and add --yes"));
    }
    let has_agreed = confirm(&format!("Install {name}? (y/N)")).await?;
    if has_agreed { Ok(()) } else { Err(Failure::new(format!("nothing was changed for {name}"))) }
}

/// Updates each plugin in turn. One that fails does not keep the others back.
async fn update(plugins: &Plugins, args: PluginUpdateArgs) -> Result<Status, Failure> {
    let mut names = match &args.name {
        Some(name) => vec![PluginName { name: name.clone(), is_in_project: args.project }],
        None => plugins.updatable(),
    };
    names.retain(|name| name.is_in_project || !args.project);
    if names.is_empty() {
        output::print("There is no plugin to update.")?;
    }
    let mut status = Status::Done;
    for name in names {
        match update_one(plugins, &name, &args).await {
            Ok(message) => output::print(&message)?,
            Err(failure) => status = Status::Error.explain(&failure),
        }
    }
    Ok(status)
}

async fn update_one(plugins: &Plugins, name: &PluginName, args: &PluginUpdateArgs) -> Result<String, Failure> {
    match plugins.propose_update(name, args.force).await? {
        Some(proposal) => confirm_and_install(plugins, &proposal, args.yes).await,
        None => Ok(format!("{} is up to date.", name.name)),
    }
}

async fn list(global: &GlobalArgs, plugins: &Plugins, format: JsonFlag) -> Result<Status, Failure> {
    // A plugin may be what keeps the config from loading, and must then still be listed.
    let imported = match wiring::config::load(global).await {
        Ok(config) => config.imported_plugins(),
        Err(failure) => {
            output::warn(failure);
            Vec::new()
        }
    };
    let listed = plugins.list(imported)?;
    if format.json {
        return output::json(&json!(listed)).await;
    }
    if listed.is_empty() {
        output::print("No plugin is installed.")?;
    }
    output::verbatim(output::lines(listed.iter().map(describe)).as_bytes()).await
}

fn describe(plugin: &ListedPlugin) -> String {
    let mut line = plugin.name.clone();
    if let Some(version) = &plugin.version {
        line += &format!(" {version}");
    }
    let state = match plugin {
        ListedPlugin { enabled: false, .. } => "disabled",
        ListedPlugin { trusted: false, .. } => "waits for `crush trust`",
        ListedPlugin { error: Some(_), .. } => "broken",
        _ => "enabled",
    };
    line += &format!(" ({}, {state}): {}", plugin.scope, plugin.source.as_ref().unwrap_or(&plugin.path));
    if let Some(commit) = &plugin.commit {
        line += &format!(" at {commit:.SHORT_COMMIT_CHARS$}");
    }
    if let Some(error) = &plugin.error {
        line += &format!("; {error}");
    }
    line
}

async fn marketplace(plugins: &Plugins, action: MarketplaceAction) -> Result<String, Failure> {
    match action {
        MarketplaceAction::Add { source } => {
            let (name, count) = plugins.add_marketplace(&source).await?;
            Ok(format!("Added {name} (plugins: {count}). Install one with `crush plugin install NAME@{name}`."))
        }
        MarketplaceAction::List => {
            let marketplaces = plugins.marketplaces()?;
            if marketplaces.is_empty() {
                return Ok("No marketplace has been added.".into());
            }
            let lines = output::lines(marketplaces.iter().map(|(name, source)| format!("{name}: {source}")));
            Ok(lines.trim_end().to_owned())
        }
        MarketplaceAction::Remove { name } => {
            plugins.remove_marketplace(&name)?;
            Ok(format!("Removed {name}. The plugins that came from it stay installed."))
        }
    }
}
