//! Writes files that came from elsewhere to a new folder, so that none of them lands or leads outside it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use crush_domain::failure::Failure;
use crush_ports::repositories::{TreeFile, TreeFileKind};
use tempfile::TempDir;

use crate::dirs::real_path;
use crate::sources::plugins::{names, tree};

const MAX_DEPTH: usize = 64;

/// A hidden folder that is removed when this is dropped.
pub(super) struct Scratch {
    /// The folder's real path.
    pub path: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub(super) fn inside(parent: &Path) -> Result<Self, Failure> {
        let folder = tempfile::tempdir_in(parent).map_err(|error| cannot_write(parent, &error))?;
        Ok(Self { path: real_path(folder.path()), _folder: folder })
    }

    /// Makes a folder that holds `files`. Its name is random, so a link that leaves it cannot lead back in, and the
    /// links that pass here stay inside wherever the folder is moved.
    pub(super) fn with_files(parent: &Path, files: &[TreeFile]) -> Result<Self, Failure> {
        let scratch = Self::inside(parent)?;
        // Every folder is made before the first link, so that nothing is written through a link.
        for file in files {
            check_path(&file.path)?;
            let folder = scratch.path.join(file.path.parent().unwrap_or(Path::new("")));
            fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, &error))?;
        }
        for file in files {
            let path = scratch.path.join(&file.path);
            write(&path, file).map_err(|error| cannot_write(&path, &error))?;
        }
        tree::check_links(&scratch.path, files)?;
        Ok(scratch)
    }
}

fn check_path(path: &Path) -> Result<(), Failure> {
    if !path.components().all(|component| matches!(component, Component::Normal(_))) {
        return Err(names::leads_outside(&path.to_string_lossy()));
    }
    if path.components().count() > MAX_DEPTH {
        return Err(Failure::new(format!("the plugin has over {MAX_DEPTH} folders inside each other"))
            .hint("tell the plugin's author"));
    }
    Ok(())
}

fn write(path: &Path, file: &TreeFile) -> io::Result<()> {
    if file.kind == TreeFileKind::Link {
        return crush_files::symlink(&crush_files::path_of(file.content.clone()), path);
    }
    File::create_new(path)?.write_all(&file.content)?;
    crush_files::set_mode(path, if file.kind == TreeFileKind::Executable { 0o755 } else { 0o644 })
}

pub(super) fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot write {}: {error}", path.display())).hint("check its permissions and the free space")
}
