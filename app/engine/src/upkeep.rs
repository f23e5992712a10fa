//! What a workspace does in the background, and nothing waits for.

use std::sync::Arc;
use std::time::Duration;

use crate::workspace::Shared;

/// Lets the first frame and the first request go first.
const HEAD_START: Duration = Duration::from_millis(100);

impl Shared {
    /// It ends with the workspace.
    pub(crate) fn in_background<F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.tasks.spawn(self.closing.clone().run_until_cancelled_owned(work(self.clone())));
    }

    pub(crate) fn keep_up(self: &Arc<Self>) {
        self.in_background(async |shared| {
            tokio::time::sleep(HEAD_START).await;
            shared.mcp.start();
            let catalog = async { shared.catalog.update_catalog().await.then(|| shared.announce()) };
            tokio::join!(catalog, shared.discover_models(), shared.count_credits());
        });
    }

    pub(crate) async fn discover_models(&self) {
        if self.catalog.discover_models().await {
            self.announce();
        }
    }
}
