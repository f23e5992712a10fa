//! The SHA-256 hashes by which trusted content is recognised. They are written in hexadecimal.

use std::fs::File;
use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::file;

/// The fingerprint of a file as it is now.
pub(crate) fn of_file(path: &Path) -> String {
    match file::read(path) {
        Ok(Some(text)) => of_text(path, &text),
        _ => of_raw_file(path),
    }
}

/// The fingerprint of a file that has been read as `text`. Hashing the very text that will be used leaves no time in
/// which the file could be swapped. The file is read again only if decoding may have lost some of it.
pub(crate) fn of_text(path: &Path, text: &str) -> String {
    if text.contains(char::REPLACEMENT_CHARACTER) { of_raw_file(path) } else { of_bytes(text.as_bytes()) }
}

/// The fingerprint of a path itself, not of what is there.
pub(crate) fn of_path(path: &Path) -> String {
    of_bytes(path.as_os_str().as_encoded_bytes())
}

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn of_raw_file(path: &Path) -> String {
    let mut hasher = Sha256::new();
    match File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher)) {
        Ok(_) => format!("{:x}", hasher.finalize()),
        Err(_) => "unreadable".into(),
    }
}
