//! Waiting, before a script's turn ends, for the commands that were moved to the background for being slow.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::WriteScope;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::turn::{Turn, slow_command};
use crush_ports::protocol::ClientKind;
use crush_ports::store::Change;
use crush_ports::tool::ToolContext;

use super::Agent;
use crate::new_id;

impl Agent {
    /// In the interface a job goes on after the turn, so only a script has to wait.
    pub(super) fn must_wait_for_commands(&self) -> bool {
        self.patron.client_kind() == ClientKind::Script && self.shared.jobs.has_slow_commands(&self.live.id)
    }

    pub(super) async fn wait_for_commands(&self, turn: &mut Turn) -> Result<(), Failure> {
        let minutes = slow_command::WAIT_LIMIT.as_secs() / 60;
        self.root().notice(format!("A command is still in the background. Waiting up to {minutes} minutes for it."));
        let context =
            ToolContext { cancel: self.cancel.clone(), ..ToolContext::new(self.settings(), self.live.id.clone()) };
        let masker = self.masker();
        let mut parts = Vec::new();
        let step = self.begin_checkpoint(&new_id(), "background commands", WriteScope::WORKSPACE, Vec::new()).await;
        let commands = self.shared.jobs.finish_slow_commands(slow_command::WAIT_LIMIT, &context).await;
        self.finish_checkpoint(step, None).await;
        for mut ended in commands {
            masker.mask_in_place(&mut ended.output);
            parts.push(Part::Attachment(slow_command::report(&ended)));
        }
        if parts.is_empty() {
            return Ok(());
        }
        self.root().state().is_unverified = true;
        turn.retry_request();
        let message = Message::new(MessageId(new_id()), Role::User, parts, self.live.now());
        self.live.commit(vec![Change::Message(Arc::new(message))]).await
    }
}
