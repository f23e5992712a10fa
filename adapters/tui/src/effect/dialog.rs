//! The effects that dialogs ask for, and their results. Each belongs to one kind of dialog, and no other sees it.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::extension::command::Listed;
use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::session::SessionId;
use crush_ports::desktop::{LocalEntry, Pixels};
use crush_ports::protocol::{Command, FileDiff, JobView, ModelList, SessionList};
use crush_ports::recall::Found;

use crate::widgets::listing::Listing;

/// Work whose result goes to a dialog.
pub(crate) enum DialogEffect {
    ListSessions,
    /// Looks for this text in the messages of the project's sessions.
    SearchSessions(String),
    ListCommands,
    ListModels,
    /// Sends the choice that was made on the welcome screen, which stays open until the engine has replied.
    SelectFirstModel(Command),
    ListJobs,
    /// Compares the files of the race's entry at this position.
    DescribeEntry {
        entry: usize,
        files: Arc<[FileDiff]>,
    },
    ListFolder(PathBuf),
    MakeThumbnail {
        path: PathBuf,
        width: u32,
        height: u32,
    },
}

/// What came of a [`DialogEffect`], or of a dialog's timer.
pub(crate) enum DialogResult {
    Sessions(SessionList),
    SessionSearchDue(String),
    SessionsFound { text: String, found: Found },
    Commands(Vec<Listed>),
    Models { usable: Result<ModelList, Failure>, keyless: Result<Vec<Provider>, Failure> },
    FirstModelSelected(Result<(), Failure>),
    KeySpinnerDue,
    Jobs(Result<Vec<JobView>, Failure>),
    JobsPollDue,
    EntryDescribed { entry: usize, listing: Listing },
    Folder { path: PathBuf, result: Result<Vec<LocalEntry>, Failure> },
    Thumbnail { path: PathBuf, pixels: Option<Pixels> },
}

/// A model that the user has picked. It may have to wait for a key or a sign-in before it can be selected.
#[derive(Clone)]
pub(crate) struct ModelChoice {
    pub slot: Slot,
    pub model: ModelRef,
    /// The name that the user saw in the list.
    pub name: String,
}

impl ModelChoice {
    /// Returns the command that selects the model for the workspace and for `session`.
    pub(crate) fn select_command(&self, session: Option<SessionId>) -> Command {
        Command::SelectModel { slot: self.slot, model: self.model.clone(), session, remember: true }
    }
}
