//! Running the project's own check before a turn that changed files ends.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::WriteScope;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::turn::{Outcome, Turn, verification};
use crush_ports::protocol::Activity;
use crush_ports::store::Change;
use crush_ports::tool::ToolContext;

use super::Agent;
use crate::new_id;

impl Agent {
    /// Whether the check has kept the turn from ending well.
    pub(super) async fn fails_check(&self, turn: &mut Turn) -> Result<bool, Failure> {
        let settings = self.settings();
        let Some(command) = settings.verify_command.clone().filter(|_| self.live.state().is_unverified) else {
            return Ok(false);
        };
        self.live.report(Activity::Verifying { command: command.clone() });
        let context = ToolContext {
            cancel: self.cancel.clone(),
            max_output_bytes: self.window()?.result_bytes_among(1),
            ..ToolContext::new(settings, self.live.id.clone())
        };
        // A check may format or generate files.
        let step = self.begin_checkpoint(verification::NAME, &command, WriteScope::WORKSPACE, Vec::new()).await;
        let context = self.context_in_step(&context, step.as_ref());
        let ran = self.shared.jobs.check(&command, &context).await;
        self.finish_checkpoint(step, None).await;
        let mut ran = ran?;
        self.masker().mask_in_place(&mut ran.output);
        if self.cancel.is_cancelled() {
            turn.end(Outcome::Cancelled);
        } else if ran.exit_code == 0 {
            self.live.state().is_unverified = false;
            return Ok(false);
        } else if turn.failed_check(&ran) {
            let parts = vec![Part::Attachment(verification::feedback(&ran))];
            let feedback = Message::new(MessageId(new_id()), Role::User, parts, self.live.now());
            self.live.commit(vec![Change::Message(Arc::new(feedback))]).await?;
        }
        Ok(true)
    }
}
