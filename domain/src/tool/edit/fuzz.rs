//! The fuzz target for edits and patches.

use serde_json::Map;

use super::patch::{self, Operation};
use super::{Edit, Match, apply};

/// Splits `data` at `~` into a file, the old text and the new, and applies them as an edit. The old text is tried as a
/// patch too. In an ASCII file, an exact edit must do what `str::replace` does.
pub fn edits(data: &[u8]) {
    let [content, old, new] = data.splitn(3, |byte| *byte == b'~').collect::<Vec<_>>()[..] else { return };
    let old = String::from_utf8_lossy(old);
    let new = String::from_utf8_lossy(new);
    for replace_all in [false, true] {
        match (apply(content, Edit { old: &old, new: &new, replace_all }), str::from_utf8(content)) {
            (Ok(applied), Ok(text)) if applied.matched == Match::Exact && data.is_ascii() && !data.contains(&b'\r') => {
                assert_eq!(applied.content, text.replace(&*old, &new).as_bytes());
            }
            (Ok(applied), Ok(_)) => assert!(str::from_utf8(&applied.content).is_ok()),
            (Ok(_), Err(_)) => {}
            (Err(error), _) => assert!(!error.to_string().is_empty()),
        }
    }
    for file in patch::of_call(&Map::from_iter([("input".to_owned(), old.into())])).unwrap_or_default() {
        if let Operation::Update { hunks, .. } = &file.operation {
            match patch::apply(content, hunks) {
                Ok(patched) => assert!(str::from_utf8(content).is_err() || str::from_utf8(&patched).is_ok()),
                Err(mismatch) => assert!(!mismatch.to_string().is_empty()),
            }
        }
    }
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("edits", edits);
}
