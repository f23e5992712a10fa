//! Which servers a workspace has: those configured, and well-known ones that are installed.

use std::path::Path;
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_domain::settings::Settings;
use crush_domain::settings::integration::{LspServer, Program, Verbatim};
use globset::Glob;

use crate::known::{self, Known};

const MAX_ENTRIES: usize = 5000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Definition {
    pub name: String,
    pub config: LspServer,
    /// Nobody configured it, so it waits for trust.
    pub is_found: bool,
    fits_workspace: bool,
}

impl Definition {
    pub(crate) fn takes(&self, path: &Path) -> bool {
        let (name, language) = (path.to_string_lossy().to_lowercase(), known::language(path));
        let is_its = |kind: &String| {
            let kind = kind.trim_start_matches(['*', '.']).to_lowercase();
            kind == language || name.strip_suffix(&kind).is_some_and(|rest| rest.ends_with(['.', '/']))
        };
        let LspServer { disabled, filetypes, .. } = &self.config;
        !disabled && self.fits_workspace && (filetypes.is_empty() || filetypes.iter().any(is_its))
    }
}

pub(crate) fn of(settings: &Settings) -> Vec<Definition> {
    let entries = settings.cwd.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    let names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    let is_present = |marker: &str| match marker.split_once('*') {
        // Compiling a glob takes longer than all the rest.
        Some((start, end)) if !marker.contains(['?', '[', '{', '/']) && !end.contains('*') => {
            names.iter().any(|name| name.starts_with(start) && name.ends_with(end))
        }
        _ if marker.contains(['*', '?', '[', '{']) => {
            Glob::new(marker).is_ok_and(|glob| names.iter().any(|name| glob.compile_matcher().is_match(name)))
        }
        _ if marker.contains('/') => settings.cwd.join(marker).exists(),
        _ => names.iter().any(|name| name == marker),
    };

    let configured = |(name, config): (&String, &LspServer)| Definition {
        name: name.clone(),
        fits_workspace: config.root_markers.is_empty() || config.root_markers.iter().any(|it| is_present(it)),
        config: completed(name, config.clone()),
        is_found: false,
    };
    let mut all: Vec<_> = settings.integrations.lsp.iter().map(configured).collect();
    let path = settings.env.path("PATH").filter(|_| settings.integrations.auto_lsp).unwrap_or_default();
    // A relative folder would find the project's own programs.
    let is_installed = |program| crush_process::find_program(program, &path, Path::new("/nonexistent")).is_some();
    for known in known::SERVERS {
        let languages = || known.languages.split(' ');
        let rivals = |it: &Definition| {
            it.name == known.name
                || it.config.filetypes.iter().any(|kind| languages().any(|own| own == known::language(Path::new(kind))))
        };
        if known.markers.split(' ').any(is_present) && !all.iter().any(rivals) && is_installed(program(known)) {
            let config = completed(known.name, blank());
            all.push(Definition { name: known.name.into(), config, is_found: true, fits_workspace: true });
        }
    }
    all
}

fn program(known: &Known) -> &'static str {
    known.command.split(' ').next().unwrap_or_default()
}

/// Fills the gaps from the known server with its name or its program.
fn completed(name: &str, mut config: LspServer) -> LspServer {
    let command = Path::new(&config.program.command).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_named = |known: &&Known| [known.name, program(known)].contains(&name);
    let by_program = known::SERVERS.iter().find(|known| program(known) == command);
    let Some(known) = by_program.or(known::SERVERS.iter().find(is_named)) else { return config };
    if config.program.args.is_empty() && (command.is_empty() || by_program.is_some()) {
        config.program.args = known.command.split(' ').skip(1).map(Secret::new).collect();
    }
    if command.is_empty() {
        config.program.command = program(known).into();
    }
    if config.filetypes.is_empty() {
        config.filetypes = known.languages.split(' ').map(str::to_owned).collect();
    }
    config
}

fn blank() -> LspServer {
    LspServer {
        program: Program::default(),
        disabled: false,
        filetypes: Vec::new(),
        root_markers: Vec::new(),
        init_options: Verbatim::default(),
        options: Verbatim::default(),
        timeout: Duration::from_secs(30),
    }
}
