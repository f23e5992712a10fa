//! The steps that are under way.

mod commands;
mod file_tools;
mod leases;
mod operands;
mod relocation;
mod scanning;
mod worktrees;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{Retention, Step, StepId, WriteScope};
use crush_domain::session::SessionId;
use crush_domain::settings::{Settings, Storage};
use crush_files::Checkout;
use crush_ports::checkpoints::{CallReport, Coverage, NewStep};
use crush_process::ProcessRecord;

use self::leases::Leases;
use self::operands::Operand;
use self::scanning::Scanner;
use crate::error::Error;
use crate::lock;
use crate::vault::{self, SharedVault, Vault};

type ShouldStop<'a> = &'a (dyn Fn() -> bool + Sync);

pub(crate) struct Recorder {
    pub settings: Arc<Settings>,
    pub vault: SharedVault,
    /// The project's folder beside its vault, for locks and for the files that undo replaces.
    pub folder: PathBuf,
    /// With links resolved.
    data_dir: PathBuf,
    /// The data directory after which the vault is named.
    vault_key: PathBuf,
    left_out: Vec<PathBuf>,
    leases: Leases,
    scanner: Mutex<Scanner>,
    running: Mutex<Vec<Running>>,
    has_pruned: AtomicBool,
    /// The sessions that have been looked for in the vaults of other projects.
    searched: Mutex<Vec<SessionId>>,
}

/// A step that this process has begun.
struct Running {
    id: StepId,
    row: i64,
    /// That of the vault which holds the row.
    generation: u64,
    work: Work,
}

enum Work {
    Command(Vec<Operand>),
    /// Steps from this id on may be writing at the same time.
    FileTool {
        first_concurrent: i64,
    },
}

/// Sessions that start in a subfolder can have a data directory of their own. They still work on the same files as
/// the rest of the checkout, so all use one vault and see each other's steps.
fn vault_key(data_dir: &Path) -> PathBuf {
    Checkout::containing(data_dir).map_or_else(|| data_dir.to_owned(), |checkout| checkout.top.join(".crush"))
}

fn vault_name(data_dir: &Path) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(data_dir.as_os_str().as_encoded_bytes()))
}

impl Recorder {
    pub(crate) fn new(settings: Arc<Settings>, checkpoints: &Path, own_folders: &[PathBuf]) -> Self {
        let data_dir = crush_files::resolve(&settings.data_dir).unwrap_or_else(|_| settings.data_dir.clone());
        let vault_key = vault_key(&data_dir);
        let folder = checkpoints.join(vault_name(&vault_key));
        let is_on_disk = settings.storage != Storage::Memory;
        let mut left_out: Vec<_> = own_folders.iter().filter_map(|own| crush_files::resolve(own).ok()).collect();
        left_out.push(data_dir.clone());
        let file = is_on_disk.then(|| folder.with_extension("db"));
        Self {
            vault: SharedVault::new(file, settings.checkpoints.unwrap_or_default()),
            leases: Leases::new(is_on_disk.then(|| folder.join("running"))),
            settings,
            folder,
            data_dir,
            vault_key,
            left_out,
            scanner: Mutex::default(),
            running: Mutex::default(),
            has_pruned: AtomicBool::new(false),
            searched: Mutex::default(),
        }
    }

    pub(crate) fn retention(&self) -> Retention {
        self.settings.checkpoints.unwrap_or_default()
    }

    pub(crate) fn begin(&self, step: &NewStep, should_stop: ShouldStop<'_>) -> Result<Coverage, Error> {
        match self.try_to_begin(step, should_stop) {
            Err(error) if error.is_damage() => {
                let failure = self.handle_error(error);
                self.try_to_begin(step, should_stop)?;
                Ok(Coverage::Partial(failure))
            }
            outcome => outcome,
        }
    }

    fn try_to_begin(&self, step: &NewStep, should_stop: ShouldStop<'_>) -> Result<Coverage, Error> {
        let generation = self.vault.generation()?;
        let (row, work, coverage) = match &step.reach {
            WriteScope::Workspace { moved } => self.begin_command(step, moved, should_stop)?,
            WriteScope::Files(files) => {
                let (row, work) = self.begin_file_tool(step, files)?;
                (row, work, Coverage::Whole)
            }
        };
        lock(&self.running).push(Running { id: step.id.clone(), row, generation, work });
        Ok(coverage)
    }

    pub(crate) fn add_process(&self, id: &StepId, process: u32) {
        if let Some(step) = lock(&self.running).iter().find(|step| step.id == *id) {
            self.leases.add_process(step.row, ProcessRecord::of(process));
        }
    }

    pub(crate) fn finish(&self, id: &StepId, report: &CallReport) -> Result<bool, Error> {
        let Some(step) = lock(&self.running).extract_if(.., |step| step.id == *id).next() else { return Ok(true) };
        let outcome = self.record_changes(&step, report);
        // If that has failed, the step is still open, and the next scan closes it as it would after a crash.
        self.leases.abandon(step.row);
        let has_changed = outcome?;
        self.prune_if_due()?;
        Ok(has_changed)
    }

    fn record_changes(&self, step: &Running, report: &CallReport) -> Result<bool, Error> {
        if step.generation != self.vault.generation()? {
            return Ok(true);
        }
        match &step.work {
            Work::Command(operands) => self.finish_command(step, operands, report)?,
            Work::FileTool { first_concurrent } => self.finish_file_tool(step.row, *first_concurrent, report)?,
        }
        self.vault.with(|vault| vault.has_alterations(step.row))
    }

    /// Pruning is left for a later step while a scan is running, so that a file tool never waits for one.
    fn prune_if_due(&self) -> Result<(), Error> {
        let is_first = !self.has_pruned.load(Ordering::Relaxed);
        if !is_first && !self.vault.with(Vault::is_over_limit)? {
            return Ok(());
        }
        let Some(_scan_lock) = self.try_lock_scans()? else { return Ok(()) };
        self.has_pruned.store(true, Ordering::Relaxed);
        self.vault.transaction(Vault::prune)?;
        if is_first && let Some(file) = &self.vault.file {
            for removed in vault::remove_expired_beside(file, self.retention()) {
                crate::restore::remove_all_but_overwritten(&removed.with_extension(""));
            }
        }
        Ok(())
    }

    pub(crate) fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Error> {
        self.import_relocated(session)?;
        if !self.vault.exists() {
            return Ok(Vec::new());
        }
        self.close_abandoned_file_tools()?;
        self.update_unattended_commands(session)?;
        self.vault.transaction(|vault| vault.steps(session, &self.settings.cwd))
    }

    pub(crate) fn adopt(&self, steps: &[Step]) -> Result<(), Error> {
        if steps.is_empty() {
            return Ok(());
        }
        self.vault.transaction(|vault| {
            for step in steps {
                vault.adopt(step, &self.settings.cwd)?;
            }
            Ok(())
        })
    }

    pub(crate) fn forget(&self, session: &SessionId) -> Result<(), Error> {
        self.import_relocated(session)?;
        if !self.vault.exists() {
            return Ok(());
        }
        let _scan_lock = self.lock_scans(&|| false)?;
        self.vault.transaction(|vault| {
            vault.disown(session)?;
            vault.forget_unowned()
        })
    }

    /// Puts an error into words, and drops the vault if it is damaged.
    pub(crate) fn handle_error(&self, error: Error) -> Failure {
        let place = self.vault.file.as_deref().map_or("a temporary file".into(), Path::to_string_lossy);
        match error {
            Error::Explained(failure) => failure,
            Error::Cancelled => Failure::new("the checkpoint was cancelled"),
            Error::TooLarge => Failure::new(format!(
                "the workspace is too large to checkpoint, with over {} files, so undo covers file tools and not \
                 commands",
                self.retention().max_entries()
            ))
            .hint("work in a smaller folder, list folders in .crushignore, or raise options.checkpoint_megabytes"),
            error if error.is_damage() => {
                self.vault.discard();
                Failure::new(format!("the checkpoints in {place} were damaged and have been dropped"))
                    .hint("new ones are kept from now on")
            }
            Error::Database(cause) => Failure::new(format!("cannot use the checkpoints in {place}: {cause}"))
                .hint("check the folder's permissions and free space"),
        }
    }
}
