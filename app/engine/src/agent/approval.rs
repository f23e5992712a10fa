//! Getting a verdict on a call, from the policy or else from the user.

use std::path::PathBuf;
use std::time::Duration;

use crush_domain::hook::Stance;
use crush_domain::permission::{Access, Call, Mode, Policy, Rule, Verdict};
use crush_domain::turn::Outcome;
use crush_ports::protocol::{Decision, PermissionRequest, RequestId, SessionEvent};
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolSpec};

use super::Agent;
use super::calls::Passage;
use crate::new_id;

/// A front end with nobody to ask answers sooner than this, and so sets off no notification.
const UNANSWERED_AFTER: Duration = Duration::from_millis(300);

/// What remains to be done once an approved call has run.
#[derive(Default)]
pub(super) struct Approval {
    /// A trusted file whose change the user has seen, and so need not be asked about again.
    still_trusted: Option<PathBuf>,
}

impl Agent {
    pub(super) async fn approve(
        &self,
        passage: &mut Passage<'_>,
        spec: &ToolSpec,
        invocation: &dyn Invocation,
        access: &Access,
        context: &ToolContext,
    ) -> Result<Approval, ToolError> {
        let mode = *crate::lock(&self.shared.mode);
        let judge = |mode| {
            let policy = Policy { settings: &self.shared.config.settings(), grants: &self.live.state().grants, mode };
            let call = Call { tool: &spec.name, action: spec.action, access };
            if passage.ruling.combined.stance == Stance::Allow {
                policy.judge_vouched(call)
            } else {
                policy.judge(call)
            }
        };
        let (reason, rules) = match judge(mode) {
            Verdict::Allow => return Ok(Approval::default()),
            Verdict::Deny(rule) => return Err(format!("Refused by the user's deny rule {rule}.").into()),
            Verdict::Ask { reason, rules } => (reason, rules),
        };
        let request = PermissionRequest {
            id: RequestId(new_id()),
            call_id: passage.call.id.clone(),
            tool: spec.name.clone(),
            reason: reason.to_owned(),
            preview: invocation.preview(context).await?,
            rules: rules.iter().map(Rule::to_string).collect(),
            yolo_would_allow: judge(Mode { yolo: true, ..mode }) == Verdict::Allow,
        };
        let call_the_user = async {
            tokio::time::sleep(UNANSWERED_AFTER).await;
            self.shared.notify(
                &self.live,
                "permission_prompt",
                format!("Crush needs your permission to use {}", spec.name),
            );
            std::future::pending().await
        };
        let decision = tokio::select! {
            decision = self.live.ask(request, &self.cancel) => decision,
            never = call_the_user => never,
        };
        self.unless_cancelled()?;
        match decision.unwrap_or(Decision::Deny) {
            Decision::AllowOnce => {}
            Decision::AllowForSession => self.live.state().grants.extend(rules),
            Decision::AllowAlways => self.allow_always(rules).await,
            Decision::Deny => {
                passage.ending = Some(Outcome::Denied);
                return Err("The user refused this call.".into());
            }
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
