//! Reading the config files in turn, lowest priority first.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::text;
use crush_ports::catalog::Catalog;
use serde_json::Value;

use crate::crushrc::{self, Guard, Outcome};
use crate::effective::{Merged, Source};
use crate::places::{Places, real};
use crate::record::Record;
use crate::trust::Gate;
use crate::{Launch, file, json, scripts, state};

/// Lowest priority first.
pub(crate) const PROJECT_FILES: [&str; 4] = ["crush.json", ".crush.json", "crushrc", ".crushrc"];

/// All that the files say.
pub(crate) struct Layers {
    pub gate: Gate,
    pub merged: Merged,
    /// The real paths of the config files, trusted or not.
    pub read: HashSet<PathBuf>,
    pub sourced: Vec<PathBuf>,
    pub in_force: Vec<PathBuf>,
    pub data_dir: PathBuf,
    pub warnings: Vec<String>,
}

struct Reader<'a> {
    launch: &'a Launch,
    places: &'a Places,
    catalog: &'a dyn Catalog,
    layers: Layers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    User,
    Project,
}

pub(crate) async fn read(launch: &Launch, places: &Places, catalog: &dyn Catalog) -> Result<Layers, Failure> {
    let layers = Layers {
        gate: Gate::new(Record::read(places)?, launch),
        merged: Merged::default(),
        read: HashSet::new(),
        sourced: Vec::new(),
        in_force: Vec::new(),
        data_dir: PathBuf::new(),
        warnings: Vec::new(),
    };
    let mut reader = Reader { launch, places, catalog, layers };
    let users = [places.config.join("crush.json"), places.config.join("crushrc"), state::location(places)];
    for path in launch.system_file.iter().chain(&users) {
        reader.read(path, Owner::User).await?;
    }
    for path in places.project_dirs().into_iter().flat_map(|dir| PROJECT_FILES.map(|name| dir.join(name))) {
        reader.read(&path, Owner::Project).await?;
    }
    // Every layer but its own can move the data directory.
    let configured = json::at(&reader.layers.merged.object, &["options", "data_directory"]).and_then(Value::as_str);
    let chosen = launch.data_dir.clone().or(configured.filter(|dir| !dir.is_empty()).map(PathBuf::from));
    let data_dir = chosen.map_or_else(|| places.default_data_dir(), |dir| places.cwd.join(dir));
    reader.read(&data_dir.join("crush.json"), Owner::Project).await?;
    Ok(Layers { data_dir, ..reader.layers })
}

impl Reader<'_> {
    async fn read(&mut self, path: &Path, owner: Owner) -> Result<(), Failure> {
        if owner == Owner::Project && path.exists() && !self.places.has_same_owner(path) {
            self.layers.warnings.push(format!("{} is not read: its owner is not the workspace's", path.display()));
            return Ok(());
        }
        let Some(text) = file::read(path)?.filter(|_| self.layers.read.insert(real(path))) else { return Ok(()) };
        let is_in_force = if path.extension().is_some_and(|ending| ending == "json") {
            self.merge_json(path, &text, owner)?
        } else {
            crushrc::is_blank(&text) || self.run_crushrc(path, text, owner).await?
        };
        self.layers.in_force.extend(is_in_force.then(|| path.to_owned()));
        Ok(())
    }

    fn merge_json(&mut self, path: &Path, text: &str, owner: Owner) -> Result<bool, Failure> {
        let Layers { gate, merged, warnings, .. } = &mut self.layers;
        let layer = json::layer(path, text, warnings)?;
        let is_trusted = owner == Owner::User || gate.admit_json(path, text, &layer, self.places);
        if is_trusted {
            merged.add(Source { origin: path.display().to_string(), layer });
        }
        Ok(is_trusted)
    }

    async fn run_crushrc(&mut self, path: &Path, text: String, owner: Owner) -> Result<bool, Failure> {
        let Layers { gate, merged, .. } = &mut self.layers;
        let guard = match owner {
            Owner::User => None,
            Owner::Project if !gate.admit_crushrc(path, &text, self.places) => return Ok(false),
            Owner::Project => Some(Guard {
                root: self.places.root().to_owned(),
                hashes: gate.record.files.clone(),
                trusts_all: gate.trusts_all,
            }),
        };
        let outcome = crushrc::run(path, text, &merged.object, guard, self.launch).await?;
        if owner == Owner::Project {
            // Only running it shows the files whose paths it computes.
            let found = [outcome.needing_trust.clone(), scripts::run_by(&outcome.layer(), self.places)].concat();
            if !gate.admit_scripts(found, path) || outcome.is_cut_short {
                return Ok(false);
            }
        }
        self.check_providers(&outcome)?;
        outcome.apply(&mut self.layers.merged);
        self.layers.sourced.extend(outcome.sourced);
        self.layers.warnings.extend(outcome.warnings);
        Ok(true)
    }

    /// A model may be added to a provider of this script, a lower layer or the catalog.
    fn check_providers(&self, outcome: &Outcome) -> Result<(), Failure> {
        // The provider may be in a file that was left out.
        if self.layers.gate.files.iter().any(|file| !file.is_trusted) {
            return Ok(());
        }
        let lower = self.layers.merged.object.get("providers").and_then(Value::as_object);
        let mut known: Vec<_> = lower.into_iter().flatten().map(|(id, _)| id.clone()).collect();
        known.extend(outcome.added_providers().map(str::to_owned));
        if outcome.extended_providers().any(|(id, _)| known.iter().all(|known| known != id)) {
            known.extend(self.catalog.providers().into_iter().map(|provider| provider.id));
        }
        let Some((id, origin)) = outcome.extended_providers().find(|(id, _)| known.iter().all(|known| known != id))
        else {
            return Ok(());
        };
        let advice = text::nearest(id, known.iter().map(String::as_str))
            .map_or_else(|| "add it first, with `provider add`".to_owned(), |near| format!("did you mean {near}?"));
        Err(Failure::new(format!("{origin}: model: there is no provider {id:?}")).hint(advice))
    }
}
