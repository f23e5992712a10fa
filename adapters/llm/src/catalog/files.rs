//! Reads and writes the catalog's files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crush_files::Visibility;

const MAX_BYTES: u64 = 32 << 20;

/// Reads a file of limited size. A byte order mark decides the encoding, which is otherwise UTF-8.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB", MAX_BYTES >> 20)));
    }
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Replaces a file in one step, and creates its folder if need be. Only the user can read either.
pub(super) fn write_text(path: &Path, text: &str) -> Result<(), String> {
    let cannot_write = |error: io::Error| format!("cannot write {}: {error}", path.display());
    if let Some(folder) = path.parent() {
        crush_files::create_private_dir(folder).map_err(cannot_write)?;
    }
    crush_files::replace(path, text.as_bytes(), Visibility::OwnerOnly).map_err(cannot_write)
}
