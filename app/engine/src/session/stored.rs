//! Renaming and deleting sessions in the store. The command line uses this without opening a workspace.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::output::OutputStore;
use crush_ports::recall::Recall;
use crush_ports::store::{Change, Claim, SessionStore};

pub struct StoredSessions {
    store: Arc<dyn SessionStore>,
    checkpoints: Arc<dyn Checkpoints>,
    recall: Arc<dyn Recall>,
    outputs: Arc<dyn OutputStore>,
}

impl StoredSessions {
    pub fn new(
        store: Arc<dyn SessionStore>,
        checkpoints: Arc<dyn Checkpoints>,
        recall: Arc<dyn Recall>,
        outputs: Arc<dyn OutputStore>,
    ) -> Self {
        Self { store, checkpoints, recall, outputs }
    }

    /// Gives a session exactly this title, since a script may expect to read it back.
    pub async fn rename(&self, session: &SessionId, title: &str) -> Result<(), Failure> {
        self.store.commit(session, vec![Change::Title(title.to_owned())]).await
    }

    /// Deletes a session with its checkpoints, its saved output and its entries in the recall index. The claim proves
    /// that no turn is running in it. The session is gone even if some of its traces are not, and their failures are
    /// returned.
    pub async fn delete(&self, session: &SessionId, _claim: &Claim) -> Result<Vec<Failure>, Failure> {
        self.store.delete(session).await?;
        let results = [
            self.checkpoints.forget(session).await,
            self.recall.forget(session).await,
            self.outputs.forget(session).await,
        ];
        Ok(results.into_iter().filter_map(Result::err).collect())
    }
}
