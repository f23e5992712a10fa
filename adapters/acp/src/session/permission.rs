//! Asking the user about a call, or about a plan.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{
    self as acp, Error, PermissionOptionKind as Kind, RequestPermissionOutcome, SessionUpdate,
};
use crush_ports::protocol::{Command, Decision, PermissionRequest};

use super::tool_calls;
use crate::lock;
use crate::session::Session;

impl Session {
    /// The second future gives the id of the choice. Without one, the answer was a cancel or made no sense.
    async fn ask(
        self: &Arc<Self>,
        call: acp::ToolCallUpdate,
        options: Vec<(&'static str, String, Kind)>,
    ) -> impl Future<Output = Option<Arc<str>>> + use<> {
        let options = options.into_iter().map(|(id, name, kind)| acp::PermissionOption::new(id, name, kind)).collect();
        let request = acp::RequestPermissionRequest::new(self.id.0.clone(), call, options);
        let (session, answer) = (self.clone(), self.peer.ask("session/request_permission", request).await);
        async move {
            let acp::RequestPermissionResponse { outcome, .. } = answer.await?;
            let RequestPermissionOutcome::Selected(selected) = outcome else {
                session.cancel();
                return None;
            };
            Some(selected.option_id.0)
        }
    }

    pub(crate) async fn ask_permission(self: &Arc<Self>, request: PermissionRequest) {
        let (id, rules) = (lock(&self.state).translator.id_of(&request.call_id), request.rules.join(", "));
        let mut options = vec![("allow", "Allow".to_owned(), Kind::AllowOnce)];
        if !rules.is_empty() {
            options.push(("allow-session", format!("Allow {rules} for this session"), Kind::AllowAlways));
            options.push(("allow-always", format!("Always allow {rules} in this project"), Kind::AllowAlways));
        }
        options.push(("deny", "Deny".to_owned(), Kind::RejectOnce));
        let (session, choice) = (self.clone(), self.ask(tool_calls::asking(id, &request), options).await);
        tokio::spawn(async move {
            let decision = match choice.await.as_deref() {
                Some("allow") => Decision::AllowOnce,
                Some("allow-session") => Decision::AllowForSession,
                Some("allow-always") => Decision::AllowAlways,
                _ => Decision::Deny,
            };
            // It is late if the turn has been cancelled.
            session.command(Command::Decide { request: request.id, decision }).await
        });
    }

    /// Whether the user has accepted it, which ends plan mode.
    pub(crate) async fn offer_plan(self: &Arc<Self>) -> Result<bool, Error> {
        let id = format!("plan-{}", uuid::Uuid::new_v4());
        let call = acp::ToolCall::new(id.clone(), "Carry out this plan?").kind(acp::ToolKind::SwitchMode);
        self.tell([SessionUpdate::ToolCall(call.clone())]).await;
        let options = vec![
            ("accept", "Accept".to_owned(), Kind::AllowOnce),
            ("accept-edits", "Accept, and its edits too".to_owned(), Kind::AllowAlways),
            ("reject", "Keep planning".to_owned(), Kind::RejectOnce),
        ];
        let choice =
            self.ask(call.into(), options).await.await.filter(|choice| ["accept", "accept-edits"].contains(&&**choice));
        let status = if choice.is_some() { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed };
        self.tell([tool_calls::update(id, acp::ToolCallUpdateFields::new().status(status))]).await;
        let Some(choice) = choice else { return Ok(false) };
        let mode = lock(&self.state).mode.after_planning(&*choice == "accept-edits");
        self.set_mode(mode).await.map(|()| true)
    }
}
