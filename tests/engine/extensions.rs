//! A mock of the port for skills, custom commands and project initialisation.

use std::path::Path;

use crush_domain::context::init::Project;
use crush_domain::extension::claude_command::ClaudeCommand;
use crush_domain::extension::invocable::Invocable;
use crush_ports::extensions::Extensions;

use super::*;

mockall::mock! {
    Extensions {}
    #[async_trait]
    impl Extensions for Extensions {
        fn commands(&self) -> Vec<Invocable>;
        fn command_template(&self, file: &Path) -> Result<String, Failure>;
        fn claude_command(&self, invocable: &Invocable) -> Result<ClaudeCommand, Failure>;
        fn skill_text(&self, file: &Path) -> Result<String, Failure>;
        async fn survey(&self) -> Project;
        fn mark_asked(&self) -> Result<(), Failure>;
    }
}

/// Returns a mock that expects no calls, so a test fails if a plain prompt looks up commands.
pub(super) fn none() -> Arc<dyn Extensions> {
    Arc::new(MockExtensions::new())
}
