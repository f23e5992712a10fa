//! The actions of `crush plugin`.

use super::common::JsonFlag;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum PluginAction {
    /// Show what a plugin would run, ask, and install a copy of it
    Install {
        /// A folder, a git URL with an optional #REF, OWNER/REPO with an optional @REF, or NAME@MARKETPLACE
        source: String,
        /// Install it for this project alone, and trust it here
        #[arg(long)]
        project: bool,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// List the plugins, each with its source and commit
    #[command(visible_alias = "ls")]
    List(JsonFlag),
    /// Fetch the newest version of one plugin or of all, and ask if it changes what runs
    Update(PluginUpdateArgs),
    /// Remove a plugin and its data
    Uninstall(NamedPlugin),
    /// Turn a plugin on
    Enable(NamedPlugin),
    /// Turn a plugin off, and keep its files
    Disable(NamedPlugin),
    /// Accept your edits to a plugin as its installed version, which an update may replace
    Trust(NamedPlugin),
    /// Add, list and remove marketplaces, which are lists of plugins
    Marketplace {
        #[command(subcommand)]
        action: MarketplaceAction,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct NamedPlugin {
    /// The plugin's name, or its source
    pub name: String,
    /// Mean the project's plugin, even if you have one of that name too
    #[arg(long)]
    pub project: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct PluginUpdateArgs {
    /// The plugin's name, or its source; without it, all are updated
    pub name: Option<String>,
    /// Update only the project's
    #[arg(long)]
    pub project: bool,
    /// Discard your edits to the plugin's files
    #[arg(long)]
    pub force: bool,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum MarketplaceAction {
    /// Add a marketplace
    Add {
        /// A folder, a git URL with an optional #REF, or OWNER/REPO with an optional @REF
        source: String,
    },
    /// List the marketplaces
    #[command(visible_alias = "ls")]
    List,
    /// Forget a marketplace, and keep the plugins that came from it
    Remove { name: String },
}
