//! Reads a marketplace: a folder or a repository with a list of plugins, each with its source.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::json::{items, str_of};
use crush_domain::text;
use crush_ports::repositories::Repositories;
use serde_json::Value;

use super::copy::Scratch;
use super::origin::Origin;
use super::source::{Repository, Source};
use crate::file;
use crate::json::{self, Object};
use crate::sources::plugins::{field, field_of, names};

pub(super) const CATALOG: &str = ".claude-plugin/marketplace.json";

pub(super) struct Marketplace {
    pub name: String,
    origin: Origin,
    catalog: Object,
}

/// Where the files of a plugin are.
pub(super) struct PluginLocation {
    pub origin: Origin,
    pub folder: PathBuf,
    /// What the plugin's marketplace says of it.
    pub entry: Option<Object>,
}

impl Marketplace {
    pub(super) async fn open(source: &Source, repositories: &dyn Repositories) -> Result<Self, Failure> {
        let origin = Origin::open(source, repositories).await?;
        let copy = Scratch::with_files(&std::env::temp_dir(), &origin.files(Path::new(".claude-plugin")).await?)?;
        let Some(text) = file::read(&copy.path.join("marketplace.json"))? else {
            return Err(Failure::new(format!("{source} is not a marketplace: it has no {CATALOG}"))
                .hint("for a single plugin, use `crush plugin install`"));
        };
        let catalog = json::parse_merging_repeated_keys(Path::new(CATALOG), &text)?;
        let (Value::String(name), Value::Array(_)) = (field(&catalog, "name"), field(&catalog, "plugins")) else {
            return Err(Failure::new(format!("the {CATALOG} of {source} needs a name and a list called plugins"))
                .hint("tell the marketplace's owner"));
        };
        Ok(Self { name: names::checked_name(name)?, origin, catalog })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Object> {
        items(field(&self.catalog, "plugins")).filter_map(Value::as_object)
    }

    /// Finds the files of a plugin. This downloads its repository, if that is not the marketplace's own.
    pub(super) async fn locate(self, name: &str, repositories: &dyn Repositories) -> Result<PluginLocation, Failure> {
        let entry = self.entry(name)?.clone();
        let (origin, folder) = match field(&entry, "source") {
            Value::String(path) => {
                let folder = self.folder_of(path)?;
                (self.origin, folder)
            }
            source => {
                let folder = names::inner_path(str_of(field_of(source, "path")))?;
                (Origin::download(&repository_of(name, source)?, repositories).await?, folder)
            }
        };
        Ok(PluginLocation { origin, folder, entry: Some(entry) })
    }

    fn entry(&self, name: &str) -> Result<&Object, Failure> {
        if let Some(entry) = self.entries().find(|entry| field(entry, "name") == name) {
            return Ok(entry);
        }
        let renamed = field(&self.catalog, "renames")[name].as_str();
        let listed = self.entries().map(|entry| str_of(field(entry, "name")));
        let hint = match renamed.or_else(|| text::nearest(name, listed)) {
            Some(other) => format!("did you mean {}?", text::one_line(other, 80)),
            None => format!("its {CATALOG} lists what it has"),
        };
        Err(Failure::new(format!("the marketplace {} has no plugin {name}", self.name)).hint(hint))
    }

    /// A path that does not start with a dot starts at the marketplace's `pluginRoot`.
    fn folder_of(&self, path: &str) -> Result<PathBuf, Failure> {
        let folder = names::inner_path(path)?;
        if path.starts_with('.') {
            return Ok(folder);
        }
        let plugin_root = str_of(field_of(field(&self.catalog, "metadata"), "pluginRoot"));
        Ok(names::inner_path(plugin_root)?.join(folder))
    }
}

fn repository_of(plugin: &str, source: &Value) -> Result<Repository, Failure> {
    let kind = str_of(field_of(source, "source")).to_lowercase();
    let address = match kind.as_str() {
        "github" => field_of(source, "repo"),
        "url" | "git-subdir" => field_of(source, "url"),
        _ => {
            let kind = text::one_line(&kind, 40);
            return Err(Failure::new(format!(
                "{plugin} has a source of the kind {kind:?}, which Crush does not install"
            ))
            .hint(
                "Crush takes a path, github, url and git-subdir; fetch the plugin yourself, and install its folder",
            ));
        }
    };
    let reference = match field_of(source, "sha") {
        Value::Null => field_of(source, "ref").as_str(),
        // Anything shorter could also be the name of a branch, which pins nothing.
        Value::String(hash) if hash.len() == 40 && hash.chars().all(|c| c.is_ascii_hexdigit()) => Some(hash.as_str()),
        _ => {
            return Err(Failure::new(format!("the sha of {plugin} is not the 40 digits of a commit"))
                .hint("tell the marketplace's owner"));
        }
    };
    Repository::new(str_of(address), reference)
}
