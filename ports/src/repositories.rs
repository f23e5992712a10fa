//! The port that downloads the files of a git repository, from which plugins are installed.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crush_domain::failure::Failure;

/// Downloads repositories that nobody has vetted, and so runs nothing that they hold or name.
#[async_trait]
pub trait Repositories: Send + Sync {
    /// Downloads the commit that `reference` names, or else the newest one of the default branch.
    async fn fetch(&self, url: &str, reference: Option<&str>) -> Result<Box<dyn Commit>, Failure>;
}

/// A commit that has been downloaded. Dropping it removes the download.
#[async_trait]
pub trait Commit: Send + Sync {
    /// The commit's full hash.
    fn id(&self) -> &str;

    /// The files below `folder`, without those of submodules. An empty path stands for the top of the repository.
    async fn files(&self, folder: &Path, limits: TreeLimits) -> Result<Vec<TreeFile>, Failure>;
}

/// A file of a folder or a commit, held in memory.
#[derive(Debug, Clone)]
pub struct TreeFile {
    /// The path from the folder that was read. A commit can hold any path, so it must be checked before it is written.
    pub path: PathBuf,
    pub kind: TreeFileKind,
    /// The file's bytes, or the target of a link.
    pub content: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TreeFileKind {
    Plain,
    Executable,
    Link,
}

/// How much of a folder or a commit may be read.
#[derive(Debug, Clone, Copy)]
pub struct TreeLimits {
    pub files: usize,
    pub bytes: u64,
}

impl TreeLimits {
    /// Fails if this many files, with this many bytes in all, are past a limit.
    pub fn check(self, files: usize, bytes: u64) -> Result<(), Failure> {
        if files <= self.files && bytes <= self.bytes {
            return Ok(());
        }
        let problem = format!("the plugin has over {} files or over {} MiB", self.files, self.bytes >> 20);
        Err(Failure::new(problem).hint("give it a folder that holds only what it needs"))
    }
}
