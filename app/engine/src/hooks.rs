//! Running the user's hooks and combining their answers.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::extension::hook::{Hook, HookDecision, HookInput, HookInvocation, HookOutput, HookResults};
use crush_domain::permission::Call;
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
use crush_domain::{secret, text};
use crush_ports::config::TrustStore;
use crush_ports::hooks::HookRunner;
use futures_util::future::join_all;
use parking_lot::Mutex;

/// A hook's name or command is cut to this many characters in a warning.
const MAX_LABEL_CHARS: usize = 80;

pub(crate) struct HookDispatcher {
    runner: Arc<dyn HookRunner>,
    trust: Arc<dyn TrustStore>,
    /// The commands of the hooks that the user has already been told are broken.
    reported_as_broken: Mutex<HashSet<String>>,
}

impl HookDispatcher {
    pub(crate) fn new(runner: Arc<dyn HookRunner>, trust: Arc<dyn TrustStore>) -> Self {
        Self { runner, trust, reported_as_broken: Mutex::default() }
    }

    /// Runs all the hooks that match `input`, at the same time. For an event about a tool, `planned` says what the
    /// call will do, which a hook's condition may depend on.
    pub(crate) async fn run_hooks(
        &self,
        settings: &Settings,
        session: &SessionId,
        input: HookInput<'_>,
        planned: Option<Call<'_>>,
    ) -> HookResults {
        let invocations = input.invocations(settings.for_hooks(), session, planned);
        let outputs = join_all(invocations.iter().map(|invocation| self.run_hook(invocation, settings))).await;
        let mut results = HookResults::default();
        for (invocation, output) in invocations.iter().zip(outputs) {
            results.add(invocation.hook, output);
        }
        results
    }

    async fn run_hook(&self, invocation: &HookInvocation<'_>, settings: &Settings) -> HookOutput {
        let hook = invocation.hook;
        if hook.is_from_project
            && let Err(failure) = self.trust.check_scripts_of(hook)
        {
            let cause = failure.message;
            let reason = format!("The {} hook was not run: {cause}. Review it with `crush trust`.", hook.event);
            return HookOutput::of_withheld(hook.event, reason);
        }
        let exit = self.runner.run(invocation, settings).await;
        let mut output = match exit.and_then(|exit| HookOutput::read(hook, &exit)) {
            Ok(output) => output,
            Err(problem) => self.report_broken(hook, &problem, settings),
        };
        if output.decision == HookDecision::Allow && !invocation.may_allow {
            output.decision = HookDecision::None;
        }
        output
    }

    /// A broken hook decides nothing, unless it is set to block on failure. The user is told of it once.
    fn report_broken(&self, hook: &Hook, problem: &str, settings: &Settings) -> HookOutput {
        let warning = format!("The {} hook {} {problem}", hook.event, text::one_line(hook.label(), MAX_LABEL_CHARS));
        let warning = secret::scrub(&warning, &settings.own_env());
        tracing::warn!("{warning}");
        let mut output =
            if hook.blocks_on_failure { HookOutput::of_failure(warning.clone()) } else { HookOutput::default() };
        let is_first_report = self.reported_as_broken.lock().insert(format!("{} {:?}", hook.command, hook.args));
        if is_first_report {
            output.message = warning;
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use crush_domain::extension::hook::HookEvent;
    use crush_domain::failure::Failure;

    use super::*;
    use crate::test_support::{FailingRunner, MockTrust, settings};

    async fn submit_prompt(dispatcher: &HookDispatcher, hook: Hook) -> HookOutput {
        let mut settings = settings();
        settings.hooks.push(hook);
        let input = HookInput::Prompt { text: "hi" };
        dispatcher.run_hooks(&settings, &SessionId("s".into()), input, None).await.combined
    }

    #[tokio::test]
    async fn a_broken_hook_is_reported_once_and_blocks_only_if_it_is_set_to() {
        let dispatcher = HookDispatcher::new(Arc::new(FailingRunner), Arc::new(MockTrust::new()));
        let hook = Hook::new(HookEvent::UserPromptSubmit, "check");

        let first = submit_prompt(&dispatcher, hook.clone()).await;
        assert!(first.message.contains("timed out") && !first.blocks());
        let second = submit_prompt(&dispatcher, Hook { blocks_on_failure: true, ..hook }).await;
        assert!(second.message.is_empty() && second.blocks());
    }

    #[tokio::test]
    async fn a_projects_hook_whose_script_is_not_trusted_blocks_without_running() {
        let mut trust = MockTrust::new();
        trust.expect_check_scripts_of().returning(|_| Err(Failure::new("check.sh has changed")));
        let dispatcher = HookDispatcher::new(Arc::new(FailingRunner), Arc::new(trust));
        let hook = Hook { is_from_project: true, ..Hook::new(HookEvent::UserPromptSubmit, "sh check.sh") };

        let output = submit_prompt(&dispatcher, hook).await;
        assert!(output.blocks() && output.reason.contains("check.sh has changed"));
    }
}
