//! A name for this machine that means nothing to any other program.

use ring::hmac;

/// This blocks.
pub(crate) fn id() -> String {
    let stored = |file| std::fs::read_to_string(file).ok().filter(|id| !id.trim().is_empty());
    let machine = ["/etc/machine-id", "/var/lib/dbus/machine-id"].into_iter().find_map(stored).or_else(platform_uuid);
    machine.map_or_else(|| "unknown".into(), |machine| hash(&machine))
}

fn platform_uuid() -> Option<String> {
    if !cfg!(target_os = "macos") {
        return None;
    }
    let listing = std::process::Command::new("/usr/sbin/ioreg").args(["-rd1", "-cIOPlatformExpertDevice"]).output();
    let listing = String::from_utf8(listing.ok()?.stdout).ok()?;
    Some(listing.split_once("\"IOPlatformUUID\"")?.1.split('"').nth(1)?.to_owned())
}

fn hash(machine: &str) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, machine.trim().as_bytes()), b"crush-rs metrics");
    tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_id_is_our_name_signed_with_the_machines() {
        assert_eq!(
            super::hash("0123456789abcdef\n"),
            "d9f02a03c552ae27c2e2b3c1fc9ed3fa8b5621f93016471085ddf2627e2a098c"
        );
    }
}
