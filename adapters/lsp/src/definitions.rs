//! Decides which servers a workspace has: those that are configured, and well-known ones that are installed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_domain::settings::Settings;
use crush_domain::tool::integration::{LspServer, Program, Verbatim};
use globset::Glob;

use crate::known::{self, KnownServer};
use crate::typescript;

/// How many entries of the workspace's top folder are compared with root markers.
const MAX_ROOT_ENTRIES: usize = 5000;
const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(30);

/// How to run a server, and which files it is for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Definition {
    pub name: String,
    pub config: LspServer,
    /// Whether the server was found on this machine and not configured. Such a server waits for the user's trust.
    pub is_auto_detected: bool,
    /// Whether the workspace has one of the server's root markers, or the server needs none.
    fits_workspace: bool,
}

impl Definition {
    /// Whether the server is for this file. A server without `filetypes` is for every file.
    pub(crate) fn handles(&self, path: &Path) -> bool {
        if self.config.disabled || !self.fits_workspace {
            return false;
        }
        let lowercase_path = path.to_string_lossy().to_lowercase();
        let language = known::language(path);
        let filetypes = &self.config.filetypes;
        filetypes.is_empty() || filetypes.iter().any(|filetype| matches_filetype(filetype, &lowercase_path, &language))
    }

    /// Whether this server makes a well-known one needless, by having its name or one of its languages.
    fn replaces(&self, known: &KnownServer) -> bool {
        let mut languages = self.config.filetypes.iter().map(|filetype| known::language(Path::new(filetype)));
        self.name == known.name || languages.any(|language| known.languages().any(|other| other == language))
    }
}

/// A filetype may be a language's id, an extension such as `rs` or `*.rs`, or a whole file name.
fn matches_filetype(filetype: &str, lowercase_path: &str, language: &str) -> bool {
    let filetype = filetype.trim_start_matches(['*', '.']).to_lowercase();
    filetype == language || lowercase_path.strip_suffix(&filetype).is_some_and(|rest| rest.ends_with(['.', '/']))
}

/// Returns the configured servers, and then the well-known ones that are installed and have work in this workspace.
pub(crate) fn for_workspace(settings: &Settings) -> Vec<Definition> {
    let root = WorkspaceRoot::read(&settings.cwd);
    let mut definitions = Vec::new();
    for (name, config) in &settings.integrations.lsp {
        let markers = &config.root_markers;
        definitions.push(Definition {
            name: name.clone(),
            config: with_known_defaults(name, config.clone()),
            is_auto_detected: false,
            fits_workspace: markers.is_empty() || markers.iter().any(|marker| root.has_marker(marker)),
        });
    }
    if !settings.integrations.auto_lsp {
        return definitions;
    }

    let search_path = settings.env.path("PATH").unwrap_or_default();
    for known in known::SERVERS {
        let is_needed = known.markers().any(|marker| root.has_marker(marker))
            && !definitions.iter().any(|definition| definition.replaces(known));
        if !is_needed {
            continue;
        }
        let Some(command) = find_command(known, &settings.cwd, &search_path) else { continue };
        let mut config = with_known_defaults(known.name, empty_config());
        config.program.command = command;
        definitions.push(Definition { name: known.name.into(), config, is_auto_detected: true, fits_workspace: true });
    }
    definitions
}

/// Returns the command that starts a well-known server, or `None` if it is not to be had in this workspace.
fn find_command(known: &KnownServer, cwd: &Path, search_path: &Path) -> Option<String> {
    let installed = find_installed(known.program(), search_path);
    if known.name != known::TYPESCRIPT_COMPILER {
        return installed.and(Some(known.program().into()));
    }
    if let Some(own) = typescript::in_project(cwd) {
        if own.has_server {
            return Some(own.command);
        }
        // The other servers use the project's older version, so their errors are the ones that its build gives.
        let mut others =
            known::SERVERS.iter().filter(|other| other.name != known.name && other.languages().eq(known.languages()));
        if others.any(|other| find_installed(other.program(), search_path).is_some()) {
            return None;
        }
    }
    typescript::has_server(&installed?).then(|| known.program().into())
}

/// The search starts from a folder that does not exist, or a relative entry of `PATH` would find the project's files.
fn find_installed(program: &str, search_path: &Path) -> Option<PathBuf> {
    crush_process::find_program(program, search_path, Path::new("/nonexistent"))
}

/// The workspace's top folder, in which root markers such as `Cargo.toml` are looked for.
struct WorkspaceRoot<'a> {
    path: &'a Path,
    entry_names: Vec<String>,
}

impl<'a> WorkspaceRoot<'a> {
    fn read(path: &'a Path) -> Self {
        let mut entry_names = Vec::new();
        if let Ok(entries) = path.read_dir() {
            for entry in entries.flatten().take(MAX_ROOT_ENTRIES) {
                entry_names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Self { path, entry_names }
    }

    /// Whether the folder has `marker`, which is a name, a glob or a relative path.
    fn has_marker(&self, marker: &str) -> bool {
        let mut names = self.entry_names.iter();
        // A single `*` is matched by hand, because compiling a glob takes longer than all the rest of the search.
        if let Some((prefix, suffix)) = marker.split_once('*')
            && !suffix.contains('*')
            && !marker.contains(['?', '[', '{', '/'])
        {
            return names.any(|name| name.starts_with(prefix) && name.ends_with(suffix));
        }
        if marker.contains(['*', '?', '[', '{']) {
            let Ok(glob) = Glob::new(marker) else { return false };
            let matcher = glob.compile_matcher();
            return names.any(|name| matcher.is_match(name));
        }
        if marker.contains('/') {
            return self.path.join(marker).exists();
        }
        names.any(|name| name == marker)
    }
}

/// Fills what `config` leaves out from the well-known server that has its program or, failing that, its `name`.
fn with_known_defaults(name: &str, mut config: LspServer) -> LspServer {
    let program = Path::new(&config.program.command).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let by_program = known::SERVERS.iter().find(|known| known.program() == program);
    let by_name = known::SERVERS.iter().find(|known| known.name == name || known.program() == name);
    let Some(known) = by_program.or(by_name) else { return config };

    // The known arguments are of no use to another program that merely has the server's name.
    let runs_known_program = program.is_empty() || by_program.is_some();
    if config.program.args.is_empty() && runs_known_program {
        config.program.args = known.arguments().map(Secret::new).collect();
    }
    if program.is_empty() {
        config.program.command = known.program().into();
    }
    if config.filetypes.is_empty() {
        config.filetypes = known.languages().map(str::to_owned).collect();
    }
    config
}

fn empty_config() -> LspServer {
    LspServer {
        program: Program::default(),
        disabled: false,
        filetypes: Vec::new(),
        root_markers: Vec::new(),
        init_options: Verbatim::default(),
        options: Verbatim::default(),
        timeout: DEFAULT_START_TIMEOUT,
    }
}
