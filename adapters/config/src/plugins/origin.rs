//! A folder or a downloaded commit, from which files are taken.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_ports::repositories::{Commit, Repositories, TreeFile};

use super::source::{Repository, Source};
use crate::sources::plugins::{names, tree};

/// These folders hold the state of a checkout, and are no part of a plugin.
const SKIPPED: [&str; 2] = [".git", ".crush"];

pub(super) enum Origin {
    /// The real path of a folder.
    Folder(PathBuf),
    Commit(Box<dyn Commit>),
}

impl Origin {
    pub(super) async fn open(source: &Source, repositories: &dyn Repositories) -> Result<Self, Failure> {
        match source {
            Source::Folder(folder) => Ok(Self::Folder(folder.clone())),
            Source::Git(repository) => Self::download(repository, repositories).await,
            Source::Listed { .. } => Err(Failure::new(format!("{source} names a plugin, and not a marketplace"))
                .hint("name a folder, a git URL or OWNER/REPO[@REF]")),
        }
    }

    pub(super) async fn download(repository: &Repository, repositories: &dyn Repositories) -> Result<Self, Failure> {
        repositories.fetch(&repository.url(), repository.reference.as_deref()).await.map(Self::Commit)
    }

    pub(super) fn commit(&self) -> Option<String> {
        match self {
            Self::Folder(_) => None,
            Self::Commit(commit) => Some(commit.id().to_owned()),
        }
    }

    /// The files below a folder of this origin. There are none if it has no such folder.
    pub(super) async fn files(&self, folder: &Path) -> Result<Vec<TreeFile>, Failure> {
        let mut files = match self {
            Self::Commit(commit) => commit.files(folder, tree::LIMITS).await?,
            Self::Folder(root) => {
                let path = names::locate_in(root, folder)?;
                if path.is_dir() { tree::read(&path, &SKIPPED)? } else { Vec::new() }
            }
        };
        files.retain(|file| !file.path.iter().any(|name| SKIPPED.iter().any(|known| name.eq_ignore_ascii_case(known))));
        Ok(files)
    }
}
