//! Notifications by the system.

use crush_domain::failure::Failure;
use crush_ports::desktop::Notifier;

use crate::program::Programs;
use crate::system::System;

pub(crate) struct SystemNotifier(pub Programs);

impl Notifier for SystemNotifier {
    fn notify(&self, title: &str, body: &str) -> Result<(), Failure> {
        let (words, input) =
            System::THIS.notification(title, body).ok_or_else(|| Failure::new("this system has no notifications"))?;
        self.0
            .run(&words, input.as_bytes())
            .map(drop)
            .map_err(|error| Failure::new(format!("cannot run {}: {error}", words[0])))
    }
}

#[cfg(all(test, not(target_os = "macos")))]
mod tests {
    use super::*;
    use crate::program::stand_ins;

    #[test]
    fn the_text_stays_text_and_a_missing_service_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        assert!(SystemNotifier(stand_ins(dir.path(), &[], &[])).notify("a", "b").is_err());
        SystemNotifier(stand_ins(dir.path(), &[("notify-send", "echo \"$@\" > sent")], &[]))
            .notify("-t", "<b>$x")
            .unwrap();
        assert_eq!(std::fs::read_to_string(dir.path().join("sent")).unwrap(), "--app-name Crush -- -t &lt;b&gt;$x\n");
    }
}
