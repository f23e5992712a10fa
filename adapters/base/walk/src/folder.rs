//! Listing folders, several at a time.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fs, io, thread};

use crate::scope::{MARKERS, Scope};
use crate::{Entry, Walker};

/// With fewer, starting a thread takes longer than it saves.
const FOLDERS_PER_THREAD: usize = 16;
/// Asking reads several files.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(8)));

pub(crate) struct Folder {
    pub path: PathBuf,
    pub relative: PathBuf,
    pub depth: usize,
    /// The rules around it. Those of a walk's first folder include its own.
    pub scope: Arc<Scope>,
}

/// What a folder shows, by name, and the rules within it.
type Listing = io::Result<(Vec<Entry>, Arc<Scope>)>;

impl Folder {
    pub(crate) fn list(&self, walker: &Walker<'_>) -> Listing {
        let found = fs::read_dir(&self.path)?.map_while(Result::ok).enumerate();
        let found = found.take_while(|(count, _)| count % 1024 != 0 || !(walker.should_stop)());
        let mut names: Vec<_> =
            found.filter_map(|(_, entry)| Some((entry.file_name(), entry.file_type().ok()?))).collect();
        names.sort_unstable_by(|a, b| a.0.cmp(&b.0));

        let mut scope = Arc::clone(&self.scope);
        let holds = |name: &str| names.binary_search_by(|(other, _)| other.as_os_str().cmp(name.as_ref())).is_ok();
        if self.depth > 0 && MARKERS.into_iter().any(holds) {
            Arc::make_mut(&mut scope).enter(&self.path);
        }
        let entries = names.into_iter().map(|(name, kind)| Entry {
            path: self.path.join(&name),
            relative: self.relative.join(name),
            kind,
            depth: self.depth + 1,
        });
        let entries = entries.filter(|entry| !scope.hides(&entry.path, entry.kind.is_dir(), walker)).collect();
        Ok((entries, scope))
    }
}

/// In the order of `folders`.
pub(crate) fn list_all(folders: &[Folder], walker: &Walker<'_>) -> Vec<Listing> {
    let next = AtomicUsize::new(0);
    let work = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.map_while(|at| Some((at, folders.get(at)?.list(walker)))).collect::<Vec<_>>()
    };
    let mut listings = thread::scope(|scope| {
        let helpers = (1..folders.len() / FOLDERS_PER_THREAD).take_while(|helper| *helper < *THREADS);
        let helpers: Vec<_> = helpers.flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        let mut listings = work();
        for helper in helpers {
            listings.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        listings
    });
    listings.sort_unstable_by_key(|(at, _)| *at);
    listings.into_iter().map(|(_, listing)| listing).collect()
}
