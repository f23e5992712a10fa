//! Runs the hooks that nothing waits for, and keeps what they say until the model can be told.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::extension::hook::{HookInvocation, HookOrigin, HookOutput};
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
use parking_lot::Mutex;

use super::context::HookContext;
use super::executor::HookExecutor;
use crate::tasks::Tasks;

/// A hook has this long to finish once the workspace closes. `crush run` closes straight after its `Stop` hooks start.
const CLOSING_GRACE: Duration = Duration::from_secs(3);

pub(super) struct BackgroundHooks {
    executor: Arc<HookExecutor>,
    tasks: Tasks,
    /// What each session's finished hooks have said since it last took their output.
    waiting: Arc<Mutex<HashMap<SessionId, HookOutput>>>,
}

impl BackgroundHooks {
    pub(super) fn new(executor: Arc<HookExecutor>, tasks: Tasks) -> Self {
        Self { executor, tasks, waiting: Arc::default() }
    }

    pub(super) fn start(&self, invocation: HookInvocation, settings: Arc<Settings>, session: SessionId) {
        let executor = self.executor.clone();
        let waiting = self.waiting.clone();
        let closing = self.tasks.cancellation_token();
        self.tasks.spawn(async move {
            let context = HookContext::new(settings, HookOrigin::of_session(&session));
            let grace_is_over = async {
                closing.cancelled().await;
                tokio::time::sleep(CLOSING_GRACE).await;
            };
            tokio::select! {
                output = executor.run(&invocation, &context) => {
                    waiting.lock().entry(session.clone()).or_default().add_late(&output);
                }
                () = grace_is_over => {}
            }
        });
    }

    pub(super) fn take_output(&self, session: &SessionId) -> HookOutput {
        self.waiting.lock().remove(session).unwrap_or_default()
    }
}
