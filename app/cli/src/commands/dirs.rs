//! `crush dirs` prints the folders that hold config and state.

use std::path::{Path, PathBuf};

use crush_config::{Config, Dirs};
use crush_domain::failure::Failure;

use crate::args::GlobalArgs;
use crate::output::{self, Status};
use crate::wiring;

const MERGE_ORDER: &str = "Settings merge from System, Config and Data, then from each Project folder; the later wins.";

pub(crate) async fn main(global: &GlobalArgs) -> Result<Status, Failure> {
    let launch = wiring::config::launch(global)?;
    let dirs = Dirs::find(&launch)?;
    let files = match wiring::config::load(global).await {
        Ok(config) => config_files(&config),
        Err(failure) => {
            // Someone whose config is broken needs these folders most, so the command goes on.
            output::warn(failure);
            Vec::new()
        }
    };

    let mut rows = vec![("Config:", &*dirs.config), ("Data:", &*dirs.data)];
    for file in &files {
        let Some(folder) = file.parent() else { continue };
        if rows.iter().all(|(_, listed)| *listed != folder) {
            let label = if launch.system_file.as_ref() == Some(file) { "System:" } else { "Project:" };
            rows.push((label, folder));
        }
    }
    if !output::is_terminal() {
        return output::page(&output::lines(rows.iter().map(|(_, folder)| folder.to_string_lossy()))).await;
    }
    let mut lines: Vec<_> = rows.iter().map(|(label, folder)| format!("{label:<9}{}", folder.display())).collect();
    lines.push(String::new());
    lines.push(MERGE_ORDER.to_owned());
    output::page(&output::lines(lines)).await
}

/// Lists the config files that are loaded, and then those that wait for trust.
fn config_files(config: &Config) -> Vec<PathBuf> {
    let mut files = config.settings().paths.config_files.to_vec();
    if let Some(request) = config.trust_store().untrusted_config() {
        files.extend(request.files.into_iter().map(|file| file.path).filter(|path| is_config_file(path)));
    }
    files
}

fn is_config_file(path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    matches!(name.to_string_lossy().trim_start_matches('.'), "crushrc" | "crush.json")
}
