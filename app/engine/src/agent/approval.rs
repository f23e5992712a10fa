//! Getting a verdict on a call, from the policy or else from the user.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::extension::hook::HookDecision;
use crush_domain::permission::{Access, Call, Circumstances, Mode, Policy, Rule, Verdict};
use crush_domain::session::question::{Questions, Response};
use crush_ports::protocol::{Account, Decision, PermissionRequest, Preview, QuestionRequest, RequestId, SignInStep};
use crush_ports::tool::{Caller, Invocation, ToolContext, ToolError};
use serde_json::{Map, Value};

use super::Agent;
use crate::new_id;

/// A front end with nobody to ask answers sooner than this, and so sets off no notification.
const UNANSWERED_AFTER: Duration = Duration::from_millis(300);

/// One call's line to the policy and the user.
#[derive(Clone)]
pub(super) struct Petitioner {
    pub agent: Agent,
    pub call_id: String,
    pub tool: String,
    pub action: &'static str,
    pub input: Arc<Map<String, Value>>,
    /// What the hooks that ran before the call made of it.
    pub hook_decision: HookDecision,
    pub hook_reason: String,
}

impl Petitioner {
    /// What the call will do. Its tool first looks into that more closely, if the verdict may depend on it.
    pub(super) async fn inspect(
        &self,
        invocation: &mut dyn Invocation,
        context: &ToolContext,
    ) -> Result<Access, ToolError> {
        let policy = Policy { settings: context.settings.for_permissions(), grants: &[], mode: self.agent.mode() };
        if policy.needs_inspection(Call { tool: &self.tool, action: self.action, access: &invocation.access() }) {
            self.agent.cancel.run_until_cancelled(invocation.inspect(context)).await;
            self.agent.unless_cancelled()?;
        }
        Ok(invocation.access())
    }

    /// Returns the trusted files whose change the user has seen, and so need not be asked about again.
    pub(super) async fn approve(
        &self,
        access: &Access,
        preview: impl Future<Output = Result<Preview, ToolError>>,
    ) -> Result<Vec<PathBuf>, ToolError> {
        let (Agent { shared, cancel, child, .. }, root) = (&self.agent, self.agent.root());
        let mode = || self.agent.mode();
        if self.judge(access, mode()) == Verdict::Allow {
            return Ok(Vec::new());
        }
        // Calls that run together ask in turn, and an earlier answer may settle a later call.
        let _turn = root.prompting.lock().await;
        let (reason, rules) = match self.judge(access, mode()) {
            Verdict::Allow => return Ok(Vec::new()),
            Verdict::Deny(rule) => return Err(format!("Refused by the user's deny rule {rule}.").into()),
            Verdict::Refuse(reason) => return Err(format!("Refused: {reason}.").into()),
            _ if root.state().is_denied => return Err("Not run: the user refused another call.".into()),
            Verdict::Ask { reason, rules } => (reason, rules),
        };
        let request = PermissionRequest {
            id: RequestId(new_id()),
            call_id: child.as_ref().map_or(&self.call_id, |child| &child.call).clone(),
            tool: self.tool.clone(),
            action: self.action.to_owned(),
            input: Map::clone(&self.input).into(),
            reason: reason.clone(),
            preview: if *access == Access::None { self.show_arguments() } else { preview.await? },
            rules: rules.iter().map(Rule::to_string).collect(),
            yolo_would_allow: self.judge(access, Mode { yolo: true, ..mode() }) == Verdict::Allow,
        };
        let call_the_user = async {
            tokio::time::sleep(UNANSWERED_AFTER).await;
            shared.notify(root, "permission_prompt", format!("Crush needs your permission to use {}", self.tool));
            std::future::pending().await
        };
        let decision = tokio::select! {
            decision = root.ask(request, cancel) => decision,
            never = call_the_user => never,
        };
        self.agent.unless_cancelled()?;
        self.follow(decision.unwrap_or(Decision::Deny), &reason, rules).await?;
        let written = access.written().map(|place| place.real.clone());
        Ok(written.filter(|path| shared.trust.is_trusted(path)).collect())
    }

    /// A call that touches nothing asks only for an ask rule or a hook, so its tool has no preview for it.
    fn show_arguments(&self) -> Preview {
        Preview::Request { subject: self.tool.clone(), detail: format!("{:#}", Value::from(Map::clone(&self.input))) }
    }

    fn judge(&self, access: &Access, mode: Mode) -> Verdict {
        let mut grants = self.agent.root().state().grants.clone();
        grants.extend(self.agent.child.iter().flat_map(|child| child.mission.grants.clone()));
        let settings = self.agent.settings();
        let policy = Policy { settings: settings.for_permissions(), grants: &grants, mode };
        let call = Call { tool: &self.tool, action: self.action, access };
        let circumstances = Circumstances {
            input: Some(&self.input),
            hook_decision: self.hook_decision,
            hook_reason: &self.hook_reason,
        };
        policy.judge_in(call, circumstances)
    }

    async fn follow(&self, decision: Decision, reason: &str, rules: Vec<Rule>) -> Result<(), ToolError> {
        let root = self.agent.root();
        match decision {
            Decision::AllowOnce => {}
            Decision::AllowForSession => root.state().grants.extend(rules),
            Decision::AllowAlways => {
                if let Err(failure) = self.agent.shared.settings.always_allow(&rules).await {
                    root.notice(format!("The rule holds for this session only: {}", failure.message));
                    root.state().grants.extend(rules);
                }
            }
            Decision::Deny => {
                root.state().is_denied = true;
                return Err("The user refused this call.".into());
            }
            Decision::DenyWith { message } => {
                return Err(format!("The user refused this call, and says: {message}").into());
            }
            Decision::Unattended => {
                let advice = "Do what you can without it, and say what is left.";
                let refusal = format!("this call {reason}, which needs approval, and nobody is there to give it");
                return Err(format!("Refused: {refusal}. {advice}").into());
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Caller for Petitioner {
    async fn permit(&self, access: Access, preview: Preview) -> Result<(), ToolError> {
        // A hook has seen the call's own address, and not where that leads. If it had the user asked, they have agreed.
        let is_vouched = self.hook_decision == HookDecision::Allow && !matches!(access, Access::Fetch(_));
        let hook_decision = if is_vouched { HookDecision::Allow } else { HookDecision::None };
        Self { hook_decision, ..self.clone() }.approve(&access, async { Ok(preview) }).await.map(drop)
    }

    fn is_attended(&self) -> bool {
        self.agent.patron.is_attended()
    }

    async fn ask(&self, questions: Questions) -> Option<Vec<Response>> {
        let root = Some(self.agent.root()).filter(|_| self.is_attended())?;
        let _turn = root.prompting.lock().await;
        root.put_questions(
            QuestionRequest { id: RequestId(new_id()), call_id: self.call_id.clone(), questions },
            &self.agent.cancel,
        )
        .await
    }

    async fn sign_in(&self, account: Account) -> bool {
        self.is_attended() && self.agent.shared.sign_in(account).await == SignInStep::Done
    }
}

impl Agent {
    pub(super) async fn keep_trusting(&self, files: Vec<PathBuf>) {
        for path in files {
            if let Err(failure) = self.shared.trust.renew_trust(path).await {
                tracing::warn!(error = %failure.message, "could not record trust in a changed file");
            }
        }
    }
}
