//! Running the user's hooks and combining their answers.
//!
//! [`HookDispatcher`] chooses the hooks for an event and gives them their files. [`executor`] runs one of them, and
//! [`background`] those that nothing waits for.

mod background;
mod context;
mod executor;

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::extension::hook::{HookEvent, HookInput, HookInvocation, HookKind, HookOutput, HookResults};
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
use crush_ports::config::CredentialStore;
use crush_ports::hooks::{HookFiles, HookRunner};
use futures_util::future::join_all;

use self::background::BackgroundHooks;
pub(crate) use self::context::{HookContext, HookModel};
use self::executor::HookExecutor;
use crate::services::Services;
use crate::tasks::Tasks;

pub(crate) struct HookDispatcher {
    executor: Arc<HookExecutor>,
    background: BackgroundHooks,
    runner: Arc<dyn HookRunner>,
    files: Arc<dyn HookFiles>,
    credentials: Arc<dyn CredentialStore>,
}

impl HookDispatcher {
    pub(crate) fn new(services: &Services, tasks: Tasks) -> Self {
        let executor = HookExecutor::new(
            services.hooks.clone(),
            services.hook_client.clone(),
            services.trust.clone(),
            services.credentials.clone(),
        );
        let executor = Arc::new(executor);
        Self {
            background: BackgroundHooks::new(executor.clone(), tasks),
            executor,
            runner: services.hooks.clone(),
            files: services.hook_files.clone(),
            credentials: services.credentials.clone(),
        }
    }

    /// Creates a dispatcher for settings that have no hook, so that no port is ever called.
    #[cfg(test)]
    pub(crate) fn unused() -> Self {
        use crate::test_support::{FailingHooks, MockCredentials, MockTrust};

        let ports = Arc::new(FailingHooks);
        let credentials = Arc::new(MockCredentials::new());
        let executor = HookExecutor::new(ports.clone(), ports.clone(), Arc::new(MockTrust::new()), credentials.clone());
        let executor = Arc::new(executor);
        let background = BackgroundHooks::new(executor.clone(), Tasks::default());
        Self { executor, background, runner: ports.clone(), files: ports, credentials }
    }

    /// Runs all the hooks that match `input`, at the same time.
    pub(crate) async fn run_hooks(&self, input: HookInput<'_>, context: &HookContext<'_>) -> HookResults {
        let settings = &context.settings;
        let mut invocations = input.invocations(settings.for_hooks(), context.origin);
        let mut results = HookResults::default();
        let env_file = self.provide_files(&mut invocations, context, &mut results).await;

        // Nothing could run once the session has ended, so its last hooks are all waited for.
        let is_in_background =
            |invocation: &HookInvocation| invocation.hook.is_async && invocation.hook.event != HookEvent::SessionEnd;
        let (in_background, awaited): (Vec<_>, Vec<_>) = invocations.into_iter().partition(is_in_background);
        for invocation in in_background {
            self.background.start(invocation, settings.clone(), context.origin.session.clone());
        }
        let outputs = join_all(awaited.iter().map(|invocation| self.executor.run(invocation, context))).await;
        for (invocation, mut output) in awaited.iter().zip(outputs) {
            invocation.settle(&mut output, input);
            results.add(&invocation.hook, output);
        }

        if let Some(file) = env_file {
            match self.runner.read_exports(&file, settings).await {
                Ok(variables) => results.variables = variables,
                Err(problem) => results.add_note(HookOutput::of_message(format!("CLAUDE_ENV_FILE {problem}"))),
            }
        }
        let reaches_model = matches!(input.event(), HookEvent::PostToolUse | HookEvent::UserPromptSubmit);
        if reaches_model && context.origin.subagent.is_none() {
            results.add_note(self.background.take_output(context.origin.session));
        }
        results
    }

    /// Removes what is kept for the hooks of a session or a sub-agent that has ended.
    pub(crate) async fn forget(&self, session: &SessionId) {
        self.background.take_output(session);
        self.files.remove(session).await;
    }

    /// Removes the hooks' files, as the workspace closes.
    pub(crate) async fn close(&self) {
        self.files.remove_all().await;
    }

    /// Writes the files that hooks in Claude Code's form expect, and tells the hooks of them. It returns the file in
    /// which they can export variables, if they get one. A hook runs even without its files, since it may be a guard.
    async fn provide_files(
        &self,
        invocations: &mut [HookInvocation],
        context: &HookContext<'_>,
        results: &mut HookResults,
    ) -> Option<PathBuf> {
        let mut readers: Vec<_> = invocations.iter_mut().filter(|invocation| reads_files(invocation)).collect();
        if readers.is_empty() {
            return None;
        }
        match self.write_files(&mut readers, context).await {
            Ok(env_file) => env_file,
            Err(problem) => {
                let warning = format!("The transcript for hooks could not be written: {problem}");
                results.add_note(HookOutput::of_message(self.executor.warn_once(&warning)));
                None
            }
        }
    }

    async fn write_files(
        &self,
        readers: &mut [&mut HookInvocation],
        context: &HookContext<'_>,
    ) -> Result<Option<PathBuf>, String> {
        let event = readers[0].hook.event;
        let masker = Arc::new(context.masker(&*self.credentials));
        let mut paths = vec![("transcript_path", self.files.write_transcript(context.transcript(&masker)).await?)];
        if event == HookEvent::SubagentStop {
            paths.push(("agent_transcript_path", self.files.write_transcript(context.own_transcript(&masker)).await?));
        }
        for reader in readers.iter_mut() {
            for (key, path) in &paths {
                reader.input[key] = path.to_string_lossy().into();
            }
        }
        if event != HookEvent::SessionStart {
            return Ok(None);
        }
        let env_file = self.files.create_env_file(context.origin.session).await?;
        for reader in readers {
            reader.env.push(("CLAUDE_ENV_FILE".into(), env_file.to_string_lossy().into_owned()));
        }
        Ok(Some(env_file))
    }
}

/// Whether any hook runs at `event`.
pub(crate) fn has_hooks(settings: &Settings, event: HookEvent) -> bool {
    settings.hooks.iter().any(|hook| hook.event == event)
}

fn reads_files(invocation: &HookInvocation) -> bool {
    invocation.hook.is_for_claude_code && !matches!(invocation.hook.kind, HookKind::Prompt(_))
}
