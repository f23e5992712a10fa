//! Runs one hook, of any kind, and reads its answer.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::extension::hook::{Exit, Hook, HookEvent, HookInvocation, HookKind, HookOutput, PromptHook};
use crush_domain::settings::Settings;
use crush_domain::{secret, text};
use crush_ports::config::{CredentialStore, TrustStore};
use crush_ports::hooks::{HookClient, HookRunner};
use parking_lot::Mutex;

use super::context::HookContext;

/// A hook's name or command is cut to this many characters in a warning.
const MAX_LABEL_CHARS: usize = 80;
/// A hook's status message is shown once it has run for this long, so that a quick hook adds nothing to the screen.
const SHOW_STATUS_AFTER: Duration = Duration::from_secs(1);

pub(super) struct HookExecutor {
    runner: Arc<dyn HookRunner>,
    client: Arc<dyn HookClient>,
    trust: Arc<dyn TrustStore>,
    credentials: Arc<dyn CredentialStore>,
    /// The hooks and the problems that the user has already been told of.
    reported: Mutex<HashSet<String>>,
}

impl HookExecutor {
    pub(super) fn new(
        runner: Arc<dyn HookRunner>,
        client: Arc<dyn HookClient>,
        trust: Arc<dyn TrustStore>,
        credentials: Arc<dyn CredentialStore>,
    ) -> Self {
        Self { runner, client, trust, credentials, reported: Mutex::default() }
    }

    pub(super) async fn run(&self, invocation: &HookInvocation, context: &HookContext<'_>) -> HookOutput {
        let hook = &invocation.hook;
        if hook.is_from_project
            && let Err(failure) = self.trust.check_scripts_of(hook)
        {
            let cause = failure.message;
            let reason = format!("The {} hook was not run: {cause}. Review it with `crush trust`.", hook.event);
            return HookOutput::of_withheld(hook.event, reason);
        }
        let mut answer = std::pin::pin!(self.answer(invocation, context));
        let result = match context.show_status {
            Some(show_status) if !hook.status_message.is_empty() => tokio::select! {
                biased;
                () = tokio::time::sleep(SHOW_STATUS_AFTER) => {
                    show_status(hook.status_message.clone());
                    answer.await
                }
                result = &mut answer => result,
            },
            _ => answer.await,
        };
        match result {
            Ok(output) => output,
            Err(problem) => self.report_broken(hook, &problem, &context.settings),
        }
    }

    /// Logs a warning. It returns the warning if the user has not been shown it yet, and otherwise an empty text.
    pub(super) fn warn_once(&self, warning: &str) -> String {
        tracing::warn!("{warning}");
        let is_first_report = self.reported.lock().insert(warning.to_owned());
        if is_first_report { warning.to_owned() } else { String::new() }
    }

    /// The error says how the hook broke.
    async fn answer(&self, invocation: &HookInvocation, context: &HookContext<'_>) -> Result<HookOutput, String> {
        let hook = &invocation.hook;
        let settings = &context.settings;
        match &hook.kind {
            HookKind::Command => HookOutput::read(hook, &self.runner.run(invocation, settings).await?),
            HookKind::Http(http) => {
                let endpoint = http.endpoint(&hook.env, &settings.env);
                let event = self.masked_event(invocation, context);
                let stdout = self.client.post(endpoint, event, hook.time_limit(), settings).await?;
                HookOutput::read(hook, &Exit { stdout, ..Exit::default() })
            }
            HookKind::Prompt(prompt) => self.ask_model(prompt, invocation, context).await,
        }
    }

    async fn ask_model(
        &self,
        prompt: &PromptHook,
        invocation: &HookInvocation,
        context: &HookContext<'_>,
    ) -> Result<HookOutput, String> {
        let hook = &invocation.hook;
        let model = context.model.ok_or("cannot ask a model at this event")?;
        // Whether the work is done cannot be told from the last answer alone.
        let conversation = if matches!(hook.event, HookEvent::Stop | HookEvent::SubagentStop) {
            Some(context.own_transcript(&Arc::new(context.masker(&*self.credentials))))
        } else {
            None
        };
        let event = self.masked_event(invocation, context);
        match tokio::time::timeout(hook.time_limit(), model.ask(prompt, &event, conversation)).await {
            Ok(Ok(answer)) => HookOutput::read_verdict(&answer),
            Ok(Err(failure)) => Err(format!("failed: {}", failure.message)),
            Err(_) => Err(format!("gave no answer within {} s", hook.time_limit().as_secs())),
        }
    }

    /// Returns the event's JSON for a hook that sends it away from this machine.
    fn masked_event(&self, invocation: &HookInvocation, context: &HookContext<'_>) -> String {
        let mut event = invocation.input.clone();
        context.masker(&*self.credentials).mask_json(&mut event);
        event.to_string()
    }

    /// A broken hook decides nothing, unless it is set to block on failure. The user is told of it once.
    fn report_broken(&self, hook: &Hook, problem: &str, settings: &Settings) -> HookOutput {
        let mut env = settings.own_env();
        for (name, value) in &hook.env {
            env.set(name, value);
        }
        let warning = format!("The {} hook {} {problem}", hook.event, text::one_line(hook.label(), MAX_LABEL_CHARS));
        let warning = secret::scrub(&warning, &env);
        tracing::warn!("{warning}");
        let mut output =
            if hook.blocks_on_failure { HookOutput::of_failure(warning.clone()) } else { HookOutput::default() };
        let identity = format!("{:?}", (&hook.command, &hook.args, &hook.env, &hook.kind));
        let is_first_report = self.reported.lock().insert(identity);
        if is_first_report {
            output.message = warning;
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use crush_domain::extension::hook::{HookInput, HookOrigin};
    use crush_domain::failure::Failure;
    use crush_domain::session::SessionId;

    use super::*;
    use crate::test_support::{FailingHooks, MockCredentials, MockTrust, settings};

    fn executor(trust: MockTrust) -> HookExecutor {
        let ports = Arc::new(FailingHooks);
        HookExecutor::new(ports.clone(), ports, Arc::new(trust), Arc::new(MockCredentials::new()))
    }

    async fn submit_prompt(executor: &HookExecutor, hook: Hook) -> HookOutput {
        let mut settings = settings();
        settings.hooks.push(hook);
        let session = SessionId("s".into());
        let context = HookContext::new(Arc::new(settings), HookOrigin::of_session(&session));
        let invocations = HookInput::Prompt { text: "hi" }.invocations(context.settings.for_hooks(), context.origin);
        executor.run(&invocations[0], &context).await
    }

    #[tokio::test]
    async fn a_broken_hook_is_reported_once_and_blocks_only_if_it_is_set_to() {
        let executor = executor(MockTrust::new());
        let hook = Hook::new(HookEvent::UserPromptSubmit, "check");

        let first = submit_prompt(&executor, hook.clone()).await;
        assert!(first.message.contains("timed out") && !first.blocks());
        let second = submit_prompt(&executor, Hook { blocks_on_failure: true, ..hook }).await;
        assert!(second.message.is_empty() && second.blocks());
    }

    #[tokio::test]
    async fn a_projects_hook_whose_script_is_not_trusted_blocks_without_running() {
        let mut trust = MockTrust::new();
        trust.expect_check_scripts_of().returning(|_| Err(Failure::new("check.sh has changed")));
        let hook = Hook { is_from_project: true, ..Hook::new(HookEvent::UserPromptSubmit, "sh check.sh") };

        let output = submit_prompt(&executor(trust), hook).await;
        assert!(output.blocks() && output.reason.contains("check.sh has changed"));
    }
}
