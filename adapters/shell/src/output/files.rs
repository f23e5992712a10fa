//! The files that keep long output. Each project has a folder, and each of its sessions has one inside that.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::long_output::{self, Excerpt, Room, Saved};
use crush_ports::output::OutputStore;
use crush_ports::tool::ToolContext;

use super::sweep;

const MAX_FILE_BYTES: usize = 64 << 20;

/// One project's saved output.
#[derive(Clone)]
pub struct OutputFiles {
    /// This is `None` if the user has no folder for it.
    folder: Option<PathBuf>,
}

impl OutputFiles {
    pub fn new(settings: &Settings) -> Self {
        Self { folder: settings.paths.saved_output.clone() }
    }

    /// Returns the folders of the other projects, which this project's sandbox must hide.
    pub(crate) fn of_other_projects(&self) -> Vec<PathBuf> {
        let Some(own) = &self.folder else { return Vec::new() };
        let mut folders = own.parent().map(sweep::subfolders).unwrap_or_default();
        folders.retain(|folder| folder != own);
        folders
    }

    /// Creates a file for `session` that starts with `text`, which must be masked.
    pub(super) fn create(&self, session: &SessionId, text: &str) -> io::Result<OutputFile> {
        let project = self.folder.as_deref().ok_or_else(|| io::Error::other("there is no home folder"))?;
        let folder = long_output::session_folder(project, session);
        crush_files::create_private_dir(&folder)?;
        let root = project.parent().unwrap_or(project).to_owned();
        hide_from_git(&root)?;
        // Only its owner can read a file that is made this way.
        let (file, path) = tempfile::Builder::new().prefix("").suffix(sweep::SUFFIX).tempfile_in(folder)?.keep()?;
        tokio::task::spawn_blocking(move || sweep::remove_old_files(&root));

        let mut file = OutputFile { file: Some(file), path, bytes: 0, newlines: 0, ends_inside_line: false };
        file.append(text);
        Ok(file)
    }
}

/// The folder may lie in a work tree, as it does if the home folder is one.
fn hide_from_git(root: &Path) -> io::Result<()> {
    match File::create_new(root.join(".gitignore")) {
        Ok(mut file) => file.write_all(b"*\n"),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

#[async_trait]
impl OutputStore for OutputFiles {
    async fn save_and_shorten(&self, mut text: String, context: &ToolContext) -> String {
        context.masker.mask_in_place(&mut text);
        let saved = match self.create(&context.visible_session, &text) {
            Ok(file) => file.saved(),
            Err(error) => Saved::Nowhere { reason: error.to_string() },
        };
        let mut excerpt = Excerpt::default();
        excerpt.push(&text);
        let brief_bytes = Room::within(context.max_output_bytes).brief.min(text.len());
        excerpt.brief(brief_bytes, 0, &saved)
    }

    async fn forget(&self, session: &SessionId) -> Result<(), Failure> {
        let Some(project) = &self.folder else { return Ok(()) };
        let folder = long_output::session_folder(project, session);
        match fs::remove_dir_all(&folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Failure::new(format!("cannot remove {}: {error}", folder.display())).hint("remove it by hand"))
            }
            _ => Ok(()),
        }
    }
}

/// The file of one output.
pub(super) struct OutputFile {
    /// This is `None` once the file is full or a write has failed.
    file: Option<File>,
    path: PathBuf,
    bytes: usize,
    newlines: u64,
    ends_inside_line: bool,
}

impl OutputFile {
    pub(super) fn append(&mut self, text: &str) {
        let Some(file) = &mut self.file else { return };
        let fitting = text::head(text, MAX_FILE_BYTES - self.bytes);
        let written = file.write_all(fitting.as_bytes());
        if written.is_ok() && !fitting.is_empty() {
            self.bytes += fitting.len();
            self.newlines += long_output::count_newlines(fitting);
            self.ends_inside_line = !fitting.ends_with('\n');
        }
        if written.is_err() || fitting.len() < text.len() {
            self.file = None;
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn saved(&self) -> Saved {
        let path = self.path.clone();
        if self.file.is_none() {
            return Saved::Start { path, lines: self.newlines };
        }
        Saved::Whole { path, lines: self.newlines + u64::from(self.ends_inside_line) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_file_stops_at_its_limit_and_says_so() {
        let root = tempfile::tempdir().unwrap();
        let files = OutputFiles { folder: Some(root.path().join("project")) };
        let mut file = files.create(&SessionId("../s".into()), "one\n").unwrap();
        file.bytes = MAX_FILE_BYTES - 5;
        file.append("two\nthree\n");
        file.append("four\n");
        assert!(matches!(file.saved(), Saved::Start { lines: 2, .. }));
        assert!(file.path().starts_with(root.path().join("project")));
        assert_eq!(fs::read_to_string(file.path()).unwrap(), "one\ntwo\nt");
    }
}
