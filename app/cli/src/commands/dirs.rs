//! `crush dirs`.

use std::path::PathBuf;

use crush_config::{Config, Dirs};
use crush_domain::failure::Failure;

use super::output;
use crate::args::{Global, Start};
use crate::status::Status;
use crate::{console, wiring};

const ORDER: &str = "Settings merge from System, Config and Data, then from each Project folder; the later wins.";

pub(crate) async fn main(global: &Global) -> Result<Status, Failure> {
    let launch = wiring::launch(global, &Start::default())?;
    let places = Dirs::find(&launch)?;
    // Someone whose config is broken needs these folders most.
    let files = wiring::config(global, &Start::default()).await.map(|config| config_files(&config));
    let files = files.inspect_err(|failure| console::note(&format!("warning: {failure}"))).unwrap_or_default();

    let mut rows = vec![("Config:", &*places.config), ("Data:", &*places.data)];
    for file in &files {
        let label = if launch.system_file.as_ref() == Some(file) { "System:" } else { "Project:" };
        let unlisted = file.parent().filter(|folder| rows.iter().all(|(_, listed)| listed != folder));
        rows.extend(unlisted.map(|folder| (label, folder)));
    }
    let text = if output::is_terminal() {
        let rows = rows.iter().map(|(label, folder)| format!("{label:<9}{}", folder.display()));
        output::lines(rows.chain([String::new(), ORDER.into()]))
    } else {
        output::lines(rows.iter().map(|(_, folder)| folder.to_string_lossy()))
    };
    output::page(&text).await
}

/// Those in force, then those that wait for trust.
fn config_files(config: &Config) -> Vec<PathBuf> {
    let waiting =
        config.trust_store().untrusted_config().into_iter().flat_map(|request| request.files).map(|file| file.path);
    let is_config = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| matches!(name.to_string_lossy().trim_start_matches('.'), "crushrc" | "crush.json"))
    };
    config.settings().paths.config_files.iter().cloned().chain(waiting.filter(is_config)).collect()
}
