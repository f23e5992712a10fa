//! Notifications by the system.

use crush_domain::failure::Failure;
use crush_ports::desktop::Notifier;

use crate::program::Programs;

const APPLE_SCRIPT: &str = "on run words\ndisplay notification (item 2 of words) with title (item 1 of words)\nend run";

pub(crate) struct SystemNotifier(pub Programs);

impl Notifier for SystemNotifier {
    fn notify(&self, title: &str, body: &str) -> Result<(), Failure> {
        // Notification servers read the body as markup.
        let plain = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\");
        let words = if cfg!(target_os = "macos") {
            ["osascript", "-e", APPLE_SCRIPT, "--", title, body]
        } else {
            ["notify-send", "--app-name", "Crush", "--", title, &plain]
        };
        self.0.run(&words, b"").map(drop).map_err(|error| Failure::new(format!("cannot run {}: {error}", words[0])))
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
