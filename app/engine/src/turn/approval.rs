//! Approval of a tool call. The policy decides first, and the user is asked only about what it leaves open.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::extension::agent_definition::Permissions;
use crush_domain::extension::hook::HookDecision;
use crush_domain::permission::{Access, Call, CallContext, Mode, Policy, REFUSED_WITH_MESSAGE, Rule, Verdict};
use crush_domain::session::question::{Questions, Response};
use crush_ports::config::{SettingsStore, TrustStore};
use crush_ports::protocol::{Account, Decision, PermissionRequest, Preview, QuestionRequest, RequestId, SignInStep};
use crush_ports::tool::{Caller, Invocation, ToolContext, ToolError};
use serde_json::{Map, Value};

use super::state::TurnState;
use crate::accounts::Accounts;
use crate::new_id;
use crate::session::hooks::SessionHooks;

/// `Notification` hooks are told of a request that is still open after this long. A front end with nobody to ask
/// answers sooner, and so sets off no notification.
const NOTIFY_AFTER: Duration = Duration::from_millis(300);

/// What the policy and the user are told of a call, besides its effects.
#[derive(Clone)]
pub(super) struct CallDetails {
    pub id: String,
    pub tool: String,
    pub action: &'static str,
    /// The arguments, as hooks have rewritten them.
    pub input: Arc<Map<String, Value>>,
    /// What the hooks that ran before the call decided, and why.
    pub hook_decision: HookDecision,
    pub hook_reason: String,
}

impl CallDetails {
    fn with_access<'a>(&'a self, access: &'a Access) -> Call<'a> {
        Call { tool: &self.tool, action: self.action, access }
    }
}

/// Proof that a call may run.
#[derive(Debug, Default)]
pub(super) struct Approval {
    /// The trusted config files that the call changes. The user has seen the change, so they stay trusted.
    reviewed_config_files: Vec<PathBuf>,
}

#[derive(Clone)]
pub(super) struct Approver {
    pub state: Arc<TurnState>,
    pub settings: Arc<dyn SettingsStore>,
    pub trust: Arc<dyn TrustStore>,
    pub session_hooks: Arc<SessionHooks>,
}

impl Approver {
    /// Picks up the restrictions that the user has saved since the turn began. If they cannot be read, no call runs.
    pub(super) async fn refresh_rules(&self) -> Result<(), ToolError> {
        let refreshed = self.settings.tighten_if_changed().await;
        refreshed
            .map_err(|failure| format!("Not run, since the user's config cannot be read: {}", failure.message).into())
    }

    /// Returns what a call will do. If the verdict may depend on it, the tool first looks more closely, for example
    /// at which files a search would show.
    pub(super) async fn inspect(
        &self,
        call: &CallDetails,
        invocation: &mut dyn Invocation,
        context: &ToolContext,
    ) -> Result<Access, ToolError> {
        let policy = Policy { settings: context.settings.for_permissions(), grants: &[], mode: self.state.mode() };
        if policy.needs_inspection(call.with_access(&invocation.access())) {
            self.state.cancel_token().run_until_cancelled(invocation.inspect(context)).await;
            self.state.ensure_not_cancelled()?;
        }
        Ok(invocation.access())
    }

    /// Fails if a project's custom tool would now run a script that is not trusted.
    fn check_custom_tool(&self, name: &str) -> Result<(), ToolError> {
        let settings = self.state.settings();
        let tools = settings.custom_tools.iter().filter(|tool| tool.name == name && tool.is_from_project);
        for command in tools.flat_map(|tool| tool.commands()) {
            if let Err(failure) = self.trust.check_scripts_in(command) {
                return Err(format!("Not run: {}. The user can review it with `crush trust`.", failure.message).into());
            }
        }
        Ok(())
    }

    /// Whether the user would be asked about the call.
    pub(super) fn would_ask(&self, call: &CallDetails, access: &Access) -> bool {
        matches!(self.judge(call, access, self.state.client().mode()), Verdict::Ask { .. })
    }

    /// Fails, with the text for the model, unless the policy or the user allows the call. `preview` is awaited only
    /// if the user is asked.
    pub(super) async fn approve(
        &self,
        call: &CallDetails,
        access: &Access,
        preview: impl Future<Output = Result<Preview, ToolError>>,
    ) -> Result<Approval, ToolError> {
        if let Access::Custom { .. } = access {
            self.check_custom_tool(&call.tool)?;
        }
        if self.judge(call, access, self.state.mode()) == Verdict::Allow {
            return Ok(Approval::default());
        }
        // Calls that run together ask one after another. An earlier answer may settle this call, so it is judged again.
        let _dialog = self.state.lock_approval_dialog().await;
        let mode = self.state.mode();
        let (reason, rules) = match self.judge(call, access, mode) {
            Verdict::Allow => return Ok(Approval::default()),
            Verdict::Deny(rule) => return Err(format!("Refused by the user's deny rule {rule}.").into()),
            Verdict::Refuse(reason) => return Err(format!("Refused: {reason}.").into()),
            Verdict::Ask { reason, rules } => (reason, rules),
        };
        if self.state.is_denied() {
            return Err("Not run: the user refused another call.".into());
        }
        let request = PermissionRequest {
            id: RequestId(new_id()),
            call_id: self.state.parent_call_id().unwrap_or(&call.id).to_owned(),
            tool: call.tool.clone(),
            action: call.action.to_owned(),
            input: Map::clone(&call.input).into(),
            reason: reason.clone(),
            preview: if *access == Access::None { preview_of_arguments(call) } else { preview.await? },
            rules: rules.iter().map(Rule::to_string).collect(),
            yolo_would_allow: self.judge(call, access, Mode { yolo: true, ..mode }) == Verdict::Allow,
        };
        let decision = self.ask_user(request).await;
        self.state.ensure_not_cancelled()?;
        self.apply_decision(decision.unwrap_or(Decision::Deny), &reason, rules).await?;
        let written = access.written().map(|path| path.real.clone());
        Ok(Approval { reviewed_config_files: written.filter(|path| self.trust.is_trusted(path)).collect() })
    }

    /// Records trust in the new content of the config files that an approved call has changed.
    pub(super) async fn renew_trust(&self, approval: Approval) {
        for path in approval.reviewed_config_files {
            if let Err(failure) = self.trust.renew_trust(path).await {
                tracing::warn!(error = %failure.message, "could not record trust in a changed file");
            }
        }
    }

    pub(super) fn judge(&self, call: &CallDetails, access: &Access, mode: Mode) -> Verdict {
        let settings = self.state.settings();
        let policy = Policy { settings: settings.for_permissions(), grants: &self.state.grants(), mode };
        let call_context =
            CallContext { input: Some(&call.input), hook_decision: call.hook_decision, hook_reason: &call.hook_reason };
        policy.judge_in(call.with_access(access), call_context)
    }

    async fn ask_user(&self, request: PermissionRequest) -> Option<Decision> {
        if self.state.permissions() == Permissions::NeverAsk {
            return Some(Decision::Unattended);
        }
        let session = self.state.visible_session();
        let notification = format!("Crush needs your permission to use {}", request.tool);
        let mut decision = std::pin::pin!(session.ask_approval(request, self.state.cancel_token()));
        if let Ok(decision) = tokio::time::timeout(NOTIFY_AFTER, &mut decision).await {
            return decision;
        }
        self.session_hooks.notify(session, "permission_prompt", notification);
        decision.await
    }

    /// `reason` is why the user was asked, and `rules` are those that would allow the call from now on.
    async fn apply_decision(&self, decision: Decision, reason: &str, rules: Vec<Rule>) -> Result<(), ToolError> {
        let session = self.state.visible_session();
        match decision {
            Decision::AllowOnce => {}
            Decision::AllowForSession => session.state().interactions.grant(rules),
            Decision::AllowAlways => {
                if let Err(failure) = self.settings.always_allow(&rules).await {
                    session.notice(format!("The rule holds for this session only: {}", failure.message));
                    session.state().interactions.grant(rules);
                }
            }
            Decision::Deny => {
                self.state.mark_denied();
                return Err("The user refused this call.".into());
            }
            Decision::DenyWith { message } => {
                return Err(format!("{REFUSED_WITH_MESSAGE}{message}").into());
            }
            Decision::Unattended => {
                return Err(format!(
                    "Refused: this call {reason}, which needs approval, and nobody is there to give it. \
                     Do what you can without it, and say what is left."
                )
                .into());
            }
        }
        Ok(())
    }
}

/// A call that touches nothing asks only because of an ask rule or a hook, so its tool has no preview for it.
fn preview_of_arguments(call: &CallDetails) -> Preview {
    Preview::Request { subject: call.tool.clone(), detail: format!("{:#}", Value::from(Map::clone(&call.input))) }
}

/// A running call's way back to the user, for what it learns only as it runs.
pub(super) struct RunningCall {
    pub approver: Approver,
    pub accounts: Arc<Accounts>,
    pub details: CallDetails,
}

#[async_trait]
impl Caller for RunningCall {
    async fn permit(&self, access: Access, preview: Preview) -> Result<(), ToolError> {
        // A hook's approval does not cover a redirect, since the hook saw only the call's own address. If a hook had
        // the user asked, they have already agreed.
        let is_approved_by_hook =
            self.details.hook_decision == HookDecision::Allow && !matches!(access, Access::Fetch(_));
        let hook_decision = if is_approved_by_hook { HookDecision::Allow } else { HookDecision::None };
        let details = CallDetails { hook_decision, ..self.details.clone() };
        self.approver.approve(&details, &access, async { Ok(preview) }).await?;
        Ok(())
    }

    fn is_attended(&self) -> bool {
        self.approver.state.client().behavior().can_answer_questions
    }

    async fn ask(&self, questions: Questions) -> Option<Vec<Response>> {
        if !self.is_attended() {
            return None;
        }
        let state = &self.approver.state;
        let _dialog = state.lock_approval_dialog().await;
        let request = QuestionRequest { id: RequestId(new_id()), call_id: self.details.id.clone(), questions };
        state.visible_session().ask_questions(request, state.cancel_token()).await
    }

    async fn sign_in(&self, account: Account) -> bool {
        if !self.is_attended() {
            return false;
        }
        self.accounts.sign_in(account).await == SignInStep::Done
    }
}

#[cfg(test)]
mod tests {
    use crush_domain::permission::ResolvedPath;
    use crush_ports::protocol::ClientKind;

    use super::*;
    use crate::test_support::{MockTrust, fixed_settings, session_hooks, settings, turn_state};

    fn approver() -> Approver {
        let mut trust = MockTrust::new();
        trust.expect_is_trusted().return_const(false);
        Approver {
            state: Arc::new(turn_state(ClientKind::Person.into())),
            settings: fixed_settings(settings()),
            trust: Arc::new(trust),
            session_hooks: session_hooks(),
        }
    }

    /// Tries to edit a file. The user gives `decision` if they are asked. It returns the result and whether they were.
    async fn edit(approver: &Approver, decision: Decision) -> (Result<Approval, ToolError>, bool) {
        let call = CallDetails {
            id: "c".into(),
            tool: "edit".into(),
            action: "write",
            input: Arc::default(),
            hook_decision: HookDecision::None,
            hook_reason: String::new(),
        };
        let access = Access::Write(ResolvedPath::at("/app/a.rs"));
        let preview = async { Ok(Preview::Read { path: "a.rs".into() }) };
        let answer = async {
            let session = approver.state.session();
            let request = session.state().interactions.pending_approval();
            request.is_some_and(|request| session.answer_approval(&request.id, &decision))
        };
        tokio::join!(biased; approver.approve(&call, &access, preview), answer)
    }

    #[tokio::test]
    async fn allowing_for_the_session_settles_the_next_call() {
        let approver = approver();
        assert!(matches!(edit(&approver, Decision::AllowForSession).await, (Ok(_), true)));
        assert!(matches!(edit(&approver, Decision::Deny).await, (Ok(_), false)));
    }

    #[tokio::test]
    async fn after_a_refusal_the_user_is_not_asked_again_in_that_turn() {
        let approver = approver();
        assert!(matches!(edit(&approver, Decision::Deny).await, (Err(_), true)));
        assert!(matches!(edit(&approver, Decision::AllowOnce).await, (Err(_), false)));
    }
}
