//! The async tasks of a workspace, which it waits for when it closes.

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// A handle to the workspace's tasks. Its clones share them.
#[derive(Clone, Default)]
pub(crate) struct Tasks {
    closing: CancellationToken,
    tracker: TaskTracker,
}

impl Tasks {
    /// Starts work that runs to its end, even if the workspace closes meanwhile.
    pub(crate) fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.tracker.spawn(work)
    }

    /// Starts work that is dropped when the workspace closes.
    pub(crate) fn spawn_until_closed(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tracker.spawn(self.closing.clone().run_until_cancelled_owned(work));
    }

    /// Returns a token that can be cancelled by itself, and is also cancelled when the workspace closes.
    pub(crate) fn cancellation_token(&self) -> CancellationToken {
        self.closing.child_token()
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.closing.is_cancelled()
    }

    /// Cancels every task, and waits until each has ended.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}
