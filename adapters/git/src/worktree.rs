//! Creates or reopens a worktree on a branch of its own, and removes it afterwards if no work would be lost.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::worktree;
use crush_files::Checkout;

use crate::command::{Git, git};
use crate::origin::Origin;
use crate::snapshot::Snapshot;
use crate::{ignored, location};

/// Returns the top folder of the repository that holds `cwd`. It must have a commit for a worktree to start from.
pub fn find_repository(cwd: &Path) -> Result<PathBuf, Failure> {
    let add_hint = |failure: Failure| failure.hint("a worktree needs a git repository with a commit");
    let top = git(cwd, &["rev-parse", "--show-toplevel"]).map_err(add_hint)?;
    git(cwd, &["rev-parse", "HEAD"]).map_err(|_| add_hint(Failure::new("this repository has no commit yet")))?;
    Ok(PathBuf::from(top))
}

/// A worktree that this process works in.
pub struct Worktree {
    name: String,
    /// The top folder of the main checkout.
    repository: PathBuf,
    path: PathBuf,
    /// Every process in the worktree holds a shared lock on this file, so that only the last one removes the worktree.
    lock: File,
}

/// A set-up that has begun.
#[derive(Clone, Copy)]
pub struct Setup {
    /// Whether the worktree held no work before it. If it did, nothing can be told apart from that work afterwards.
    is_untouched: bool,
}

/// A worktree that was left in place because it holds work or is still in use.
pub struct KeptWorktree {
    pub name: String,
    pub path: PathBuf,
    /// The branch is `None` if `HEAD` is detached or cannot be read.
    pub branch: Option<String>,
}

impl Worktree {
    /// Opens the worktree `name`. If it is missing, it is created from `files`, or else from `HEAD`. Git must already
    /// ignore `.crush` in `repository`, since the worktree may be put there.
    pub fn open(
        repository: PathBuf,
        name: String,
        files: Option<&Snapshot>,
        warn: impl Fn(String),
    ) -> Result<Self, Failure> {
        let cannot_make = |error: io::Error| Failure::new(format!("cannot make the worktree {name}: {error}"));
        let checkout = Checkout::containing(&repository).ok_or_else(|| Failure::new("cannot read the repository"))?;
        let lock = lock_shared(&checkout, &name).map_err(cannot_make)?;
        let turn = take_turn(&checkout).map_err(cannot_make)?;
        let path = location::prepare(&repository, &name).map_err(cannot_make)?;
        let worktree = Self { name, repository, path, lock };
        worktree.check_out(files, warn)?;
        drop(turn);
        if let Err(error) = location::link(&worktree.repository, &worktree.name, &worktree.path) {
            tracing::debug!(%error, "could not link to the worktree");
        }
        Ok(worktree)
    }

    /// Joins the existing worktree that holds `folder`. Returns `None` if Crush has made none there.
    pub fn containing(folder: &Path) -> Result<Option<Self>, Failure> {
        let (Some(top), Some(name)) = (worktree::top_of(folder), worktree::name_of(folder)) else { return Ok(None) };
        let repository = worktree::in_main_checkout(top);
        let Some(checkout) = Checkout::containing(&repository) else { return Ok(None) };
        let lock = lock_shared(&checkout, name)
            .map_err(|error| Failure::new(format!("cannot lock the worktree {name}: {error}")))?;
        Ok(Some(Self { name: name.to_owned(), repository, path: top.to_owned(), lock }))
    }

    /// If the worktree has not been made ready yet, this copies the files that `.worktreeinclude` names. The caller
    /// then runs the set-up command, and calls [`Self::finish_setup`].
    pub fn begin_setup(&self) -> Result<Option<Setup>, Failure> {
        let mut origin = self.origin();
        if !origin.needs_setup {
            return Ok(None);
        }
        let is_untouched = origin.head == Some(git(&self.path, &["rev-parse", "HEAD"])?)
            && self.has_its_first_files(&origin)?
            && ignored::fingerprint(&self.path)? == origin.ignored_files;
        let has_copied = ignored::copy_included(&self.repository, &self.path)?;
        if is_untouched && has_copied {
            origin.ignored_files = ignored::fingerprint(&self.path)?;
            origin.write(&self.repository, &self.name)?;
        }
        Ok(Some(Setup { is_untouched }))
    }

    /// Records that the worktree is ready. What the set-up command has made is no work, so it is neither applied nor a
    /// reason to keep the worktree.
    pub fn finish_setup(&self, setup: Setup, has_run_command: bool) -> Result<(), Failure> {
        let mut origin = self.origin();
        if setup.is_untouched && has_run_command {
            origin.before_setup = origin.base().map(str::to_owned);
            self.start_from(&Snapshot::of(&self.path)?, &mut origin)?;
            origin.ignored_files = ignored::fingerprint(&self.path)?;
        }
        origin.needs_setup = false;
        origin.write(&self.repository, &self.name)
    }

    /// Records that the work starts from these files.
    fn start_from(&self, files: &Snapshot, origin: &mut Origin) -> Result<(), Failure> {
        if files.tree == self.tree_of(origin.base().unwrap_or("HEAD"))? {
            return Ok(());
        }
        // Without a ref, git would prune the commit.
        let commit = origin.files.insert(files.commit(&self.repository)?);
        Git::without_hooks(&self.repository, &["update-ref", &self.base_ref(), commit]).text()?;
        Ok(())
    }

    fn tree_of(&self, commit: &str) -> Result<String, Failure> {
        git(&self.path, &["rev-parse", &format!("{commit}^{{tree}}")])
    }

    fn origin(&self) -> Origin {
        Origin::read(&self.repository, &self.name)
    }

    fn base_ref(&self) -> String {
        format!("refs/crush/bases/{}", self.name)
    }

    /// The folder of the worktree that corresponds to `folder` of the main checkout. It is created if git has not
    /// made it, so that a command meant for that folder never runs in another.
    pub fn counterpart_of(&self, folder: &Path) -> Result<PathBuf, Failure> {
        let relative = folder.strip_prefix(&self.repository).unwrap_or(Path::new(""));
        let counterpart: PathBuf = self.path.iter().chain(relative).collect();
        let is_behind_link = relative.ancestors().any(|above| self.path.join(above).is_symlink());
        if is_behind_link || fs::create_dir_all(&counterpart).is_err() {
            let failure = Failure::new(format!("{} is no folder in the worktree {}", relative.display(), self.name));
            return Err(failure.hint("commit the folder, or start from the top of the repository"));
        }
        Ok(counterpart)
    }

    /// Removes the worktree if it is unchanged and no other process uses it. Otherwise it says where the work is.
    ///
    /// Call this only once all commands that ran in the worktree have ended.
    pub fn close(&self) -> Option<KeptWorktree> {
        let is_last_user = self.lock.try_lock().is_ok();
        if is_last_user && self.is_unchanged().unwrap_or(false) && self.remove().is_ok() {
            return None;
        }
        // Whoever leaves next must be able to tell that they are the last.
        let _ = self.lock.unlock();
        let branch = git(&self.path, &["branch", "--show-current"]).ok().filter(|branch| !branch.is_empty());
        Some(KeptWorktree { name: self.name.clone(), path: self.path.clone(), branch })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn branch(&self) -> String {
        format!("crush/{}", self.name)
    }

    /// Makes sure that a working checkout is at `self.path`, by reusing, repairing or adding one.
    fn check_out(&self, files: Option<&Snapshot>, warn: impl Fn(String)) -> Result<(), Failure> {
        let listed = self.listed_path()?;
        if listed.as_ref() == Some(&self.path) && is_checkout_top(&self.path) {
            return Ok(());
        }
        if let Some(old) = &listed
            && is_left_behind(old)
            && !self.path.exists()
        {
            fs::rename(old, &self.path).map_err(|error| {
                Failure::new(format!("cannot move the worktree {}: {error}", old.display()))
                    .hint(format!("move it to {}", self.path.display()))
            })?;
        }
        if self.path.join(".git").is_file()
            && git(&self.repository, &["worktree", "repair", &self.path.to_string_lossy()]).is_ok()
        {
            return Ok(());
        }
        if let Some(old) = &listed {
            let fate = if old.exists() { "belongs to another copy of the project" } else { "was removed" };
            warn(format!("{} {fate}, so it is made again without what was not committed in it", old.display()));
        }
        let has_old_branch = listed.is_none() && files.is_none() && self.has_branch();
        if has_old_branch && !self.delete_spent_branch() {
            warn(format!("the branch {} exists already, so the worktree starts from it", self.branch()));
        }
        self.add(listed.as_deref(), files)
    }

    fn has_branch(&self) -> bool {
        git(&self.repository, &["rev-parse", "--verify", &format!("refs/heads/{}", self.branch())]).is_ok()
    }

    /// Deletes the branch that an earlier worktree of this name has left, unless it holds work. Returns whether it did.
    fn delete_spent_branch(&self) -> bool {
        let origin = self.origin();
        if origin.head.is_none() || origin.has_users_branch || !self.is_merged(&self.branch()) {
            return false;
        }
        git(&self.repository, &["branch", "-D", &self.branch()]).is_ok()
    }

    /// The path at which git believes the worktree to be, if it knows one of this name.
    fn listed_path(&self) -> Result<Option<PathBuf>, Failure> {
        let listing = git(&self.repository, &["worktree", "list", "--porcelain"])?;
        let mut paths = listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(Path::new);
        Ok(paths.find(|path| worktree::name_of(path) == Some(&self.name)).map(Path::to_owned))
    }

    /// Runs `git worktree add`, and creates the branch if it does not exist.
    fn add(&self, listed_path: Option<&Path>, files: Option<&Snapshot>) -> Result<(), Failure> {
        let path = self.path.to_string_lossy();
        let branch = self.branch();
        let mut origin = Origin { needs_setup: true, ..Origin::default() };
        let added = if let Some(files) = files {
            origin.head = Some(files.head.clone());
            self.add_with_files(files, &mut origin)
        } else if !self.has_branch() {
            let head = origin.head.insert(git(&self.repository, &["rev-parse", "HEAD"])?);
            git(&self.repository, &["worktree", "add", "-b", &branch, &path, head])
        } else if listed_path.is_some() {
            // The files that were not committed have gone with the old folder.
            origin = Origin { files: None, needs_setup: true, applies: Vec::new(), ..self.origin() };
            // Git still remembers the old worktree, and would refuse to check its branch out twice.
            git(&self.repository, &["worktree", "add", "--force", &path, &branch])
        } else {
            origin.has_users_branch = true;
            git(&self.repository, &["worktree", "add", &path, &branch])
        };
        added.map_err(|failure| failure.hint("choose another name for the worktree"))?;
        origin.write(&self.repository, &self.name)
    }

    /// Adds a worktree in which the snapshot's changes are uncommitted, as they are in the checkout that it is of. A
    /// model may have asked for it and changed the repository's hooks, so none of them runs.
    fn add_with_files(&self, files: &Snapshot, origin: &mut Origin) -> Result<String, Failure> {
        let path = self.path.to_string_lossy();
        let add = ["worktree", "add", "--no-checkout", "-b", &self.branch(), &path, &files.head];
        Git::without_hooks(&self.repository, &add).text()?;
        Git::without_hooks(&self.path, &["read-tree", "--no-recurse-submodules", "--reset", "-u", &files.tree])
            .text()?;
        self.start_from(files, origin)?;
        Git::without_hooks(&self.path, &["read-tree", "--no-recurse-submodules", "--reset", "HEAD"]).text()
    }

    fn remove(&self) -> Result<(), Failure> {
        let origin = self.origin();
        let path = self.path.to_string_lossy();
        let checkout = Checkout::containing(&self.repository);
        let _turn = checkout.and_then(|checkout| take_turn(&checkout).ok());
        if origin.files.is_some() {
            // Git takes the files that the work started from for changes.
            git(&self.repository, &["worktree", "remove", "--force", &path])?;
            let _ = Git::without_hooks(&self.repository, &["update-ref", "-d", &self.base_ref()]).text();
        } else {
            git(&self.repository, &["worktree", "remove", &path])?;
        }
        location::clean_up(&self.repository, &self.name);
        Origin::remove(&self.repository, &self.name);
        if !origin.has_users_branch {
            // If this fails, the branch holds no work and is used again next time.
            let _ = git(&self.repository, &["branch", "-D", &self.branch()]);
        }
        Ok(())
    }

    /// Whether removing the worktree would lose nothing. An ignored file that is new or has changed since the set-up
    /// counts as a change, since it may be work too.
    fn is_unchanged(&self) -> Result<bool, Failure> {
        let origin = self.origin();
        let head = git(&self.path, &["rev-parse", "HEAD"])?;
        if !self.has_its_first_files(&origin)? || git(&self.path, &["branch", "--show-current"])? != self.branch() {
            return Ok(false);
        }
        if origin.head.as_ref() != Some(&head) && !self.is_merged(&head) {
            return Ok(false);
        }
        // Taking back work that has been applied is work too.
        if let Some(applied) = origin.applies.last()
            && applied.version != Snapshot::of(&self.path)?.tree
        {
            return Ok(false);
        }
        if ignored::fingerprint(&self.path)?.is_some_and(|hash| origin.ignored_files != Some(hash)) {
            return Ok(false);
        }
        Ok(!self.has_hidden_files()? && !self.has_detached_commits()?)
    }

    /// Whether the files that git does not ignore are those that the work started from, or else those of `HEAD`.
    fn has_its_first_files(&self, origin: &Origin) -> Result<bool, Failure> {
        let Some(base) = &origin.files else {
            // Submodules are not entered, since looking into a nested repository would run what its config names.
            let arguments = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];
            return Ok(git(&self.path, &arguments)?.is_empty());
        };
        let now = Snapshot::of(&self.path)?;
        let has_submodules = self.path.join(git(&self.path, &["rev-parse", "--git-path", "modules"])?).exists();
        let has_staged = !git(&self.path, &["diff-index", "--cached", "--name-only", "HEAD"])?.is_empty();
        Ok(now.tree == self.tree_of(base)? && now.nested_repositories.is_empty() && !has_submodules && !has_staged)
    }

    /// Whether the main checkout already contains `commit`.
    fn is_merged(&self, commit: &str) -> bool {
        git(&self.repository, &["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok()
    }

    /// Whether a file is marked so that `git status` does not report its changes.
    fn has_hidden_files(&self) -> Result<bool, Failure> {
        let listing = git(&self.path, &["ls-files", "-v", "-z"])?;
        let mut entries = listing.split('\0').filter_map(|entry| entry.split_once(' '));
        // A sparse checkout also marks the files that it leaves out, so only files that exist count.
        Ok(entries.any(|(mark, file)| mark != "H" && self.path.join(file).exists()))
    }

    /// Whether a commit was left behind on a detached `HEAD`, so that only this worktree's reflog holds it.
    fn has_detached_commits(&self) -> Result<bool, Failure> {
        let reflog = git(&self.path, &["reflog", "--format=%gs"])?;
        let mut arguments = vec!["rev-list", "--max-count=1"];
        arguments.extend(reflog.lines().filter_map(commit_left_by));
        arguments.extend(["--not", "--branches", "--tags", "--remotes"]);
        Ok(!git(&self.path, &arguments)?.is_empty())
    }
}

/// Takes the worktree's lock. It lies in the git directory, because `git clean` would remove it from a checkout.
fn lock_shared(checkout: &Checkout, name: &str) -> io::Result<File> {
    let folder = checkout.our_folder().join("worktree-locks");
    crush_files::create_private_dir(&folder)?;
    let lock = File::options().create(true).append(true).open(folder.join(format!("{name}.lock")))?;
    lock.lock_shared()?;
    Ok(lock)
}

/// Waits until no other process or thread is adding or removing a worktree. Git fails if it meets a half-made one.
fn take_turn(checkout: &Checkout) -> io::Result<File> {
    let lock = File::options().create(true).append(true).open(checkout.our_folder().join("worktree-locks/.all"))?;
    lock.lock()?;
    Ok(lock)
}

fn is_checkout_top(path: &Path) -> bool {
    Checkout::containing(path).is_some_and(|checkout| checkout.top == path)
}

/// Whether `path` is a worktree whose pointer to the repository is stale, because the project was renamed or moved.
fn is_left_behind(path: &Path) -> bool {
    path.join(".git").is_file() && Checkout::containing(path).is_none()
}

/// The commit that a reflog entry moves away from, if `HEAD` was detached. Otherwise the entry names a branch.
fn commit_left_by(reflog_entry: &str) -> Option<&str> {
    let origin = reflog_entry.strip_prefix("checkout: moving from ")?.split(' ').next()?;
    let is_hash = origin.len() >= 40 && origin.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then_some(origin)
}
