//! Reads and writes the small text files that hold configuration.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_files::Visibility;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::json;

/// The size limit of a config file.
pub(crate) const MAX_BYTES: u64 = 8 << 20;
/// The size of the first buffer. Most files fit, and so take one read.
const INITIAL_BUFFER_BYTES: u64 = 8 << 10;

/// Reads a whole config file. It is `None` if no regular file is there.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Failure> {
    if is_larger_than(path, MAX_BYTES) {
        let problem = format!("{} is over {} MiB", path.display(), MAX_BYTES >> 20);
        return Err(Failure::new(problem).hint("shorten or remove it"));
    }
    read_start(path, MAX_BYTES).map_err(|error| {
        let failure = Failure::new(format!("cannot read {}: {error}", path.display()));
        if error.kind() == io::ErrorKind::InvalidData { failure } else { failure.hint("check its permissions") }
    })
}

/// Reads the first `max_bytes` of a file as text, whatever its byte order mark and line endings. It is `None` if no
/// regular file is there. Invalid bytes are an error, since guessing their encoding could change the text.
pub(crate) fn read_start(path: &Path, max_bytes: u64) -> io::Result<Option<String>> {
    let Some(decoded) = decode_start(path, max_bytes)? else { return Ok(None) };
    if decoded.has_bad_bytes {
        return Err(not_utf8());
    }
    Ok(Some(decoded.text))
}

/// Reads the start of a file that is only searched or shown. The text is empty if the file cannot be read.
pub(crate) fn read_lossy(path: &Path, max_bytes: u64) -> String {
    match decode_start(path, max_bytes) {
        Ok(Some(decoded)) => decoded.text,
        _ => String::new(),
    }
}

pub(crate) fn not_utf8() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is not valid UTF-8; save it as UTF-8")
}

/// A file's text, in which invalid bytes have become replacement characters.
struct Decoded {
    text: String,
    has_bad_bytes: bool,
}

fn decode_start(path: &Path, max_bytes: u64) -> io::Result<Option<Decoded>> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => {}
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
        _ => return Ok(None),
    }
    let mut bytes = Vec::with_capacity(max_bytes.min(INITIAL_BUFFER_BYTES) as usize);
    std::fs::File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;

    // A character that the limit cuts in two must not count as invalid.
    let is_whole_file = (bytes.len() as u64) < max_bytes;
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let (_, _, has_bad_bytes) = decoder.decode_to_string(&bytes, &mut text, is_whole_file);

    // A lone carriage return ends a line only in a file without any line feed.
    let line_ending = if text.contains('\n') { "\r\n" } else { "\r" };
    Ok(Some(Decoded { text: text.replace(line_ending, "\n"), has_bad_bytes }))
}

/// Reads a JSON file. A missing or blank file gives the default value.
pub(crate) fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Failure> {
    match read(path)? {
        Some(text) => json::parse(path, &text),
        None => Ok(T::default()),
    }
}

/// Changes a JSON file under a lock, because other processes change it too. A file that cannot be parsed is left as
/// it is. Returns the new content.
pub(crate) fn update_json<T>(path: &Path, change: impl FnOnce(&mut T)) -> Result<T, Failure>
where
    T: Serialize + DeserializeOwned + Default,
{
    let failed = |error: io::Error| {
        Failure::new(format!("cannot write {}: {error}", path.display()))
            .hint("check its permissions and the free space")
    };
    if let Some(folder) = path.parent() {
        crush_files::create_private_dir(folder).map_err(failed)?;
    }
    let _lock = crush_files::lock(path).map_err(failed)?;
    let mut content = read_json(path)?;
    change(&mut content);
    let bytes = serde_json::to_vec_pretty(&content).map_err(|error| failed(error.into()))?;
    crush_files::replace(path, &bytes, Visibility::OwnerOnly).map_err(failed)?;
    Ok(content)
}

/// Runs a write off the runtime's thread, because it may wait for another process's lock.
pub(crate) async fn write_in_background<T: Send + 'static>(
    write: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(write).await.map_err(|error| Failure::new(error.to_string()))?
}

/// The paths in a folder, in no particular order. There are none if the folder cannot be read.
pub(crate) fn list(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

pub(crate) fn is_larger_than(path: &Path, bytes: u64) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.len() > bytes)
}

pub(crate) fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

/// Whether the file is named like `.env` or `.env.local`, and so is likely to hold secrets.
pub(crate) fn is_dotenv(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
}
