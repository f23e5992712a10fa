//! Remembers the models to which sessions have been switched.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::session::model_choice::ModelChoice;

use crate::dirs::Dirs;
use crate::file;

/// The oldest choice is forgotten past this number, since the file is read whenever a session is opened.
const MAX_SESSIONS: usize = 1000;

/// The content of the file, by the id of the session.
type Entries = BTreeMap<String, ModelChoice>;

/// The file `session-models.json` in the user's data folder.
#[derive(Clone)]
pub(crate) struct SessionModels {
    path: PathBuf,
}

impl SessionModels {
    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { path: dirs.data.join("crush-rs/session-models.json") }
    }

    pub(crate) fn get(&self, session: &SessionId) -> Option<ModelChoice> {
        file::read_json::<Entries>(&self.path).ok()?.remove(&session.0)
    }

    pub(crate) fn save(&self, session: SessionId, choice: ModelChoice) -> Result<(), Failure> {
        file::update_json(&self.path, |entries: &mut Entries| {
            entries.insert(session.0, choice);
            if entries.len() > MAX_SESSIONS
                && let Some((oldest, _)) = entries.iter().min_by_key(|(_, choice)| choice.at)
            {
                entries.remove(&oldest.clone());
            }
        })?;
        Ok(())
    }
}
