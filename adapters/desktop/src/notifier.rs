//! Shows notifications through the operating system, as opposed to through the terminal.

use crush_domain::failure::Failure;
use crush_ports::desktop::Notifier;

use crate::program::ProgramRunner;
use crate::system::System;

pub(crate) struct SystemNotifier {
    pub runner: ProgramRunner,
}

impl Notifier for SystemNotifier {
    fn notify(&self, title: &str, body: &str) -> Result<(), Failure> {
        let Some(command) = System::CURRENT.notify_command(title, body) else {
            return Err(Failure::new("this system has no notifications"));
        };
        match self.runner.run(&command.argv, command.stdin.as_bytes()) {
            Ok(_) => Ok(()),
            Err(error) => Err(Failure::new(format!("cannot run {}: {error}", command.argv[0]))),
        }
    }
}

#[cfg(all(test, not(target_os = "macos")))]
mod tests {
    use super::*;

    #[test]
    fn the_text_stays_text_and_a_missing_service_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        let without_service = SystemNotifier { runner: ProgramRunner::with_fakes(dir.path(), &[], &[]) };
        assert!(without_service.notify("a", "b").is_err());

        let scripts = [("notify-send", "echo \"$@\" > sent")];
        let notifier = SystemNotifier { runner: ProgramRunner::with_fakes(dir.path(), &scripts, &[]) };
        notifier.notify("-t", "<b>$x").unwrap();
        assert_eq!(std::fs::read_to_string(dir.path().join("sent")).unwrap(), "--app-name Crush -- -t &lt;b&gt;$x\n");
    }
}
