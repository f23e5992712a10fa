//! Whose turn it is, and everything that ends with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crush_domain::extension::agent_definition::{AgentDefinition, Permissions};
use crush_domain::extension::subagent::{self, SubagentSpec};
use crush_domain::failure::Failure;
use crush_domain::model::family::Extensions;
use crush_domain::model::retry::ErrorKind;
use crush_domain::permission::{Mode, Rule};
use crush_domain::secret::{self, Secret};
use crush_domain::settings::Settings;
use crush_domain::tool::builtin;
use crush_domain::tool::masking::Masker;
use crush_ports::config::{CredentialStore, SettingsStore};
use crush_ports::protocol::SessionEvent;
use crush_ports::store::Change;
use crush_ports::tool::{Progress, ToolContext, ToolError};
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::background_subagents::BackgroundSubagents;
use crate::client::ClientContext;
use crate::models::ResolvedModel;
use crate::session::active::ActiveSession;
use crate::tools::{recall, registry};

/// One turn, of the main agent or of a sub-agent. Most of what differs between the two is decided here.
pub(crate) struct TurnState {
    session: Arc<ActiveSession>,
    client: Arc<ClientContext>,
    cancel: CancellationToken,
    subagent: Option<Subagent>,
    background: BackgroundSubagents,
    approvals: Arc<SharedApprovals>,
    files: Arc<SharedFiles>,
    /// The kind of the provider's latest error that was not retried.
    provider_error: parking_lot::Mutex<Option<ErrorKind>>,
}

struct Subagent {
    parent: Arc<ActiveSession>,
    link: SubagentLink,
}

/// What ties a sub-agent to the call that starts it.
pub(super) struct SubagentLink {
    pub spec: SubagentSpec,
    /// The id of the parent's call.
    pub call_id: String,
    pub cancel: CancellationToken,
    pub show_steps: ShowSteps,
    /// The settings of the sub-agent's own workspace, if it works in a worktree.
    pub own_settings: Option<Arc<dyn SettingsStore>>,
}

/// Shows the user the calls that a sub-agent has made so far.
type ShowSteps = Box<dyn Fn(&[subagent::Step]) + Send + Sync>;

/// What a turn and its sub-agents share because they ask one user.
#[derive(Default)]
struct SharedApprovals {
    is_denied: AtomicBool,
    user_prompt_lock: Mutex<()>,
}

/// What a turn shares with those of its sub-agents that work on the same files.
#[derive(Default)]
struct SharedFiles {
    has_unverified_changes: AtomicBool,
    write_lock: Mutex<()>,
}

impl TurnState {
    pub(crate) fn new(session: Arc<ActiveSession>, client: Arc<ClientContext>, cancel: CancellationToken) -> Self {
        Self {
            background: BackgroundSubagents::new(session.clone(), &cancel),
            session,
            client,
            cancel,
            subagent: None,
            approvals: Arc::default(),
            files: Arc::default(),
            provider_error: Default::default(),
        }
    }

    /// The state of a sub-agent that a call of this turn starts in `session`.
    pub(super) fn for_subagent(&self, session: Arc<ActiveSession>, link: SubagentLink) -> Self {
        let mut state = Self::new(session, self.client.clone(), link.cancel.clone());
        state.approvals = self.approvals.clone();
        if !link.spec.is_isolated {
            state.files = self.files.clone();
        }
        state.subagent = Some(Subagent { parent: self.session.clone(), link });
        state
    }

    /// The sub-agents that this turn has started in the background.
    pub(super) fn background(&self) -> &BackgroundSubagents {
        &self.background
    }

    /// The session that holds this turn's messages.
    pub(crate) fn session(&self) -> &Arc<ActiveSession> {
        &self.session
    }

    /// The session that the user is looking at, in which they are asked and told things. For a sub-agent, that is its
    /// parent's.
    pub(super) fn visible_session(&self) -> &Arc<ActiveSession> {
        self.subagent.as_ref().map_or(&self.session, |subagent| &subagent.parent)
    }

    /// For a sub-agent, the id of the call that started it. The user sees all that it does under that call.
    pub(super) fn parent_call_id(&self) -> Option<&str> {
        self.subagent.as_ref().map(|subagent| subagent.link.call_id.as_str())
    }

    pub(crate) fn subagent(&self) -> Option<&SubagentSpec> {
        self.subagent.as_ref().map(|subagent| &subagent.link.spec)
    }

    pub(crate) fn client(&self) -> &Arc<ClientContext> {
        &self.client
    }

    /// For a sub-agent that the user has defined, its definition.
    pub(super) fn definition(&self) -> Option<&AgentDefinition> {
        self.subagent()?.definition.as_ref()
    }

    pub(super) fn permissions(&self) -> Permissions {
        self.definition().map_or(Permissions::AsParent, |definition| definition.permissions)
    }

    pub(super) fn omits_context_files(&self) -> bool {
        self.definition().is_some_and(|definition| definition.omits_context_files)
    }

    /// The mode in which this agent's calls are judged.
    pub(super) fn mode(&self) -> Mode {
        let mut mode = self.client.mode();
        mode.plan |= self.permissions() == Permissions::Plan;
        mode
    }

    /// The settings, with the rules and variables of the client that started the turn, and the deny rules of the
    /// command or skill that is in use.
    pub(crate) fn settings(&self) -> Arc<Settings> {
        let settings = match self.subagent.as_ref().and_then(|subagent| subagent.link.own_settings.as_ref()) {
            Some(own) => self.client.settings_from(own.settings()),
            None => self.client.settings(),
        };
        self.visible_session().terms().restrict(settings)
    }

    pub(crate) fn cancel_token(&self) -> &CancellationToken {
        &self.cancel
    }

    pub(super) fn ensure_not_cancelled(&self) -> Result<(), ToolError> {
        if self.cancel.is_cancelled() {
            return Err("Not run: the user cancelled the turn.".into());
        }
        Ok(())
    }

    /// Whether this agent has the tool at all. Rules may still refuse a call to it.
    pub(super) fn has_tool(&self, name: &str) -> bool {
        match self.subagent() {
            Some(spec) => spec.may_use(name) && self.settings().custom_tools.iter().all(|tool| tool.name != name),
            None => registry::is_for_main_agent(name, self.client.behavior().can_answer_questions),
        }
    }

    pub(super) fn can_recall(&self) -> bool {
        self.has_tool(builtin::RECALL) && recall::is_enabled(&self.settings())
    }

    /// The rules that the user has allowed for this session, by invoking a command, or by approving the call that
    /// started this sub-agent.
    pub(super) fn grants(&self) -> Vec<Rule> {
        let mut grants = self.visible_session().state().interactions.grants().to_vec();
        grants.extend(self.visible_session().terms().allowed());
        if let Some(spec) = self.subagent() {
            grants.extend_from_slice(&spec.grants);
        }
        grants
    }

    /// Stores a step. A sub-agent's requests are added to its parent's too.
    pub(super) async fn commit(&self, changes: Vec<Change>) -> Result<(), Failure> {
        let Some(subagent) = &self.subagent else { return self.session.commit(changes).await };
        let costs: Vec<_> = changes.iter().filter(|change| matches!(change, Change::Request(_))).cloned().collect();
        self.session.commit(changes).await?;
        let steps = subagent::steps(self.session.state().history.messages().iter().map(|message| &**message));
        (subagent.link.show_steps)(&steps);
        if costs.is_empty() {
            return Ok(());
        }
        subagent.parent.commit(costs).await
    }

    /// The extensions for a request that stands alone. Only the one that saves writing a cache is of use to it.
    pub(super) fn extensions_for_one_off(&self, model: &ResolvedModel) -> Extensions {
        let is_refused = self.session.state().context.refused(&model.name).extensions;
        let cache_options = !is_refused && Extensions::of(&model.endpoint, &model.model.id).cache_options;
        Extensions { cache_options, ..Extensions::default() }
    }

    /// A context for running a command that is not a call of the model's.
    pub(super) fn command_context(&self) -> ToolContext {
        ToolContext {
            cancel: self.cancel.clone(),
            visible_session: self.visible_session().id().clone(),
            ..ToolContext::new(self.command_settings(), self.session.id().clone())
        }
    }

    /// The settings, with the variables that the session's hooks have exported.
    fn command_settings(&self) -> Arc<Settings> {
        let mut settings = self.settings();
        for (name, value) in &self.visible_session().state().hook_variables {
            Arc::make_mut(&mut settings).env.set(name, value);
        }
        settings
    }

    /// Shows the output of a running call to clients.
    pub(super) fn progress_of(&self, call_id: &str) -> Progress {
        let session = self.session.clone();
        let call_id = call_id.to_owned();
        Progress::new(move |tail| session.emit(SessionEvent::Output { call: call_id.clone(), tail }))
    }

    /// Builds a masker for the credentials that are known now.
    pub(super) fn masker(&self, store: &dyn CredentialStore) -> Masker {
        let mut credentials = store.credentials();
        credentials.extend(self.own_credentials());
        Masker::new(&credentials, self.session.id())
    }

    /// The credentials among the variables of the client and of the session's hooks, which the workspace does not know.
    pub(super) fn own_credentials(&self) -> Vec<Secret> {
        let mut credentials: Vec<_> = self.client.credentials().collect();
        for (name, value) in &self.visible_session().state().hook_variables {
            if secret::is_secret_name(name) {
                credentials.push(Secret::new(value));
            }
        }
        credentials
    }

    pub(super) fn provider_error(&self) -> Option<ErrorKind> {
        *self.provider_error.lock()
    }

    pub(super) fn record_provider_error(&self, kind: ErrorKind) {
        *self.provider_error.lock() = Some(kind);
    }

    /// Whether the user has refused a call of this turn, which ends it along with its sub-agents.
    pub(super) fn is_denied(&self) -> bool {
        self.approvals.is_denied.load(Ordering::Relaxed)
    }

    pub(super) fn mark_denied(&self) {
        self.approvals.is_denied.store(true, Ordering::Relaxed);
    }

    /// Whether files may have changed since the project's check last passed.
    pub(super) fn has_unverified_changes(&self) -> bool {
        self.files.has_unverified_changes.load(Ordering::Relaxed)
    }

    pub(super) fn mark_files_changed(&self) {
        self.files.has_unverified_changes.store(true, Ordering::Relaxed);
    }

    pub(super) fn mark_verified(&self) {
        self.files.has_unverified_changes.store(false, Ordering::Relaxed);
    }

    /// Waits until no other call of this turn is asking the user something.
    pub(super) async fn lock_approval_dialog(&self) -> MutexGuard<'_, ()> {
        self.approvals.user_prompt_lock.lock().await
    }

    /// Waits until no other agent of this turn is writing, so that no two change one file at once or share a
    /// checkpoint.
    pub(super) async fn lock_writing(&self) -> MutexGuard<'_, ()> {
        self.files.write_lock.lock().await
    }
}

#[cfg(test)]
mod tests {
    use crush_ports::protocol::ClientKind;

    use super::*;
    use crate::test_support::{MockStore, session_on, turn_state};

    fn with_subagent() -> (TurnState, TurnState) {
        let parent = turn_state(ClientKind::Person.into());
        let link = SubagentLink {
            spec: SubagentSpec::exploring(),
            call_id: "call-1".into(),
            cancel: parent.cancel_token().child_token(),
            show_steps: Box::new(|_| {}),
            own_settings: None,
        };
        let child = parent.for_subagent(session_on(MockStore::new(), Arc::default()), link);
        (parent, child)
    }

    #[test]
    fn a_subagent_shares_refusals_and_changes_with_its_parent() {
        let (parent, child) = with_subagent();
        child.mark_denied();
        child.mark_files_changed();
        assert!(parent.is_denied() && parent.has_unverified_changes());
        assert!(Arc::ptr_eq(child.visible_session(), parent.session()));
    }

    #[test]
    fn cancelling_reaches_a_subagent_and_not_its_parent() {
        let (parent, child) = with_subagent();
        child.cancel_token().cancel();
        assert!(parent.ensure_not_cancelled().is_ok());

        let (parent, child) = with_subagent();
        parent.cancel_token().cancel();
        assert!(child.ensure_not_cancelled().is_err());
    }
}
