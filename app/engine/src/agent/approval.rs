//! Getting a verdict on a call, from the policy or else from the user.

use std::path::PathBuf;

use crush_domain::message::ToolCall;
use crush_domain::permission::{Access, Call, Policy, Rule, Verdict};
use crush_ports::protocol::{Decision, PermissionRequest, RequestId, SessionEvent};
use crush_ports::tool::{Invocation, ToolContext, ToolSpec};

use super::Agent;
use super::calls::Refusal;
use crate::new_id;

/// What remains to be done once an approved call has run.
#[derive(Default)]
pub(super) struct Approval {
    /// A trusted file whose change the user has seen, and so need not be asked about again.
    still_trusted: Option<PathBuf>,
}

impl Agent {
    pub(super) async fn approve(
        &self,
        call: &ToolCall,
        spec: &ToolSpec,
        invocation: &dyn Invocation,
        access: &Access,
        context: &ToolContext,
    ) -> Result<Approval, Refusal> {
        let judge = |yolo| {
            let policy = Policy { settings: &self.shared.config.settings(), grants: &self.live.state().grants, yolo };
            policy.judge(Call { tool: &spec.name, action: spec.action, access })
        };
        let (reason, rules) = match judge(self.shared.yolo) {
            Verdict::Allow => return Ok(Approval::default()),
            Verdict::Deny(rule) => return Err(format!("Refused by the user's deny rule {rule}.").into()),
            Verdict::Ask { reason, rules } => (reason, rules),
        };
        let request = PermissionRequest {
            id: RequestId(new_id()),
            call_id: call.id.clone(),
            tool: spec.name.clone(),
            reason: reason.to_owned(),
            preview: invocation.preview(context).await?,
            rules: rules.iter().map(Rule::to_string).collect(),
            yolo_would_allow: judge(true) == Verdict::Allow,
        };
        let decision = self.live.ask(request, &self.cancel).await;
        self.unless_cancelled()?;
        match decision.unwrap_or(Decision::Deny) {
            Decision::AllowOnce => {}
            Decision::AllowForSession => self.live.state().grants.extend(rules),
            Decision::AllowAlways => self.allow_always(rules).await,
            Decision::Deny => return Err(Refusal::Denied),
            Decision::DenyWith { message } => {
                return Err(format!("The user refused this call, and says: {message}").into());
            }
            Decision::Unattended => {
                let advice = "Do what you can without it, and say what is left.";
                return Err(format!(
                    "Refused: this call {reason}, which needs approval, and nobody is there to give it. {advice}"
                )
                .into());
            }
        }
        let written = if let Access::Write(place) = access { Some(&place.real) } else { None };
        Ok(Approval { still_trusted: written.filter(|path| self.shared.config.vouches_for(path)).cloned() })
    }

    async fn allow_always(&self, rules: Vec<Rule>) {
        if let Err(failure) = self.shared.config.always_allow(&rules).await {
            self.live.emit(SessionEvent::Notice(format!("The rule holds for this session only: {}", failure.message)));
            self.live.state().grants.extend(rules);
        }
    }

    pub(super) async fn settle(&self, approval: Approval) {
        let Some(path) = approval.still_trusted else { return };
        if let Err(failure) = self.shared.config.renew_trust(path).await {
            tracing::warn!(error = %failure.message, "could not record trust in a changed file");
        }
    }
}
