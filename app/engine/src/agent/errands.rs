//! Turns that the user starts for something other than a prompt.

use std::sync::Arc;

use crush_domain::extension::hook::HookInput;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::turn::{Outcome, Step, Turn};
use crush_ports::protocol::Activity;
use crush_ports::store::Change;
use crush_ports::tool::ToolContext;

use super::Agent;
use crate::new_id;

pub(crate) enum Errand {
    Shell(String),
    Summary { focus: String },
}

impl Errand {
    pub(super) fn activity(&self) -> Activity {
        match self {
            Self::Shell(command) => Activity::RunningShell { command: command.clone() },
            Self::Summary { .. } => Activity::Summarizing,
        }
    }
}

impl Agent {
    pub(super) async fn run_errand(&self, errand: Errand) -> Result<Outcome, Failure> {
        match errand {
            Errand::Shell(command) => {
                // It needs no model, so it works before one is set up.
                let plain = ToolContext::new(self.settings(), self.live.id.clone());
                let context = ToolContext { cancel: self.cancel.clone(), progress: self.progress_of(""), ..plain };
                let mut ran = self.shared.jobs.run(&command, &context).await?;
                self.masker().mask_in_place(&mut ran.output);
                let parts = vec![Part::ShellCommand(ran)];
                let message = Message::new(MessageId(new_id()), Role::User, parts, self.live.now());
                self.live.commit(vec![Change::Message(Arc::new(message))]).await?;
            }
            Errand::Summary { focus } => {
                let mut turn = Turn::default();
                if self.may_summarize(&mut turn, HookInput::BeforeFocusedSummary { focus: &focus }).await {
                    self.summarize(&mut turn, &focus).await?;
                }
                if let Step::Stop(outcome) = turn.next_step(self.situation()?) {
                    return Ok(outcome);
                }
            }
        }
        Ok(if self.cancel.is_cancelled() { Outcome::Cancelled } else { Outcome::Done })
    }
}
