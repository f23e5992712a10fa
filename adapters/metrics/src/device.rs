//! An id for this machine that cannot be matched with the id that any other program reports.

use std::process::Command;

use ring::hmac;

/// The files in which Linux keeps the machine's id.
const MACHINE_ID_FILES: [&str; 2] = ["/etc/machine-id", "/var/lib/dbus/machine-id"];

/// Returns the id, or `unknown`. It blocks, because it reads files and may run a program.
pub(crate) fn id() -> String {
    match machine_id() {
        Some(machine_id) => hash(&machine_id),
        None => "unknown".into(),
    }
}

fn machine_id() -> Option<String> {
    for file in MACHINE_ID_FILES {
        if let Ok(id) = std::fs::read_to_string(file)
            && !id.trim().is_empty()
        {
            return Some(id);
        }
    }
    if cfg!(target_os = "macos") { macos_platform_uuid() } else { None }
}

/// Finds the line `"IOPlatformUUID" = "..."` in the output of `ioreg`.
fn macos_platform_uuid() -> Option<String> {
    let output = Command::new("/usr/sbin/ioreg").args(["-rd1", "-cIOPlatformExpertDevice"]).output().ok()?;
    let listing = String::from_utf8(output.stdout).ok()?;
    let (_, after_key) = listing.split_once("\"IOPlatformUUID\"")?;
    let uuid = after_key.split('"').nth(1)?;
    Some(uuid.to_owned())
}

/// Signs our name with the machine's id, so that the result is stable and does not reveal that id.
fn hash(machine_id: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, machine_id.trim().as_bytes());
    let tag = hmac::sign(&key, b"crush-rs metrics");
    tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_id_is_our_name_signed_with_the_machine_id() {
        assert_eq!(
            super::hash("0123456789abcdef\n"),
            "d9f02a03c552ae27c2e2b3c1fc9ed3fa8b5621f93016471085ddf2627e2a098c"
        );
    }
}
