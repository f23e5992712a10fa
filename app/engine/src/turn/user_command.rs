//! Runs a command that the user typed after `!`. It needs no approval, and no model, so it works before one is set up.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::Part;
use crush_ports::config::CredentialStore;
use crush_ports::jobs::Jobs;

use super::state::TurnState;

pub(super) struct UserCommand {
    pub state: Arc<TurnState>,
    pub jobs: Arc<dyn Jobs>,
    pub credentials: Arc<dyn CredentialStore>,
}

impl UserCommand {
    /// Stores the command and its output as a message, which the model sees with the next prompt.
    pub(super) async fn run(&self, command: &str) -> Result<(), Failure> {
        let mut context = self.state.command_context();
        // Clients know the output of the user's own command by its empty call id.
        context.progress = self.state.progress_of("");
        context.masker = Arc::new(self.state.masker(&*self.credentials));
        let mut finished = self.jobs.run(command, &context).await?;
        self.state.masker(&*self.credentials).mask_in_place(&mut finished.output);
        self.state.session().add_user_message(vec![Part::ShellCommand(finished)]).await
    }
}
