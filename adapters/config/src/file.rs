//! Reading and writing the small text files of configuration.

use std::io::{self, Read};
use std::path::Path;

use crush_domain::failure::Failure;
use crush_files::Visibility;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const MAX_BYTES: u64 = 8 << 20;
/// Most files fit, and so take one read.
const USUAL_BYTES: u64 = 8 << 10;

/// The first `max_bytes` of a file as text, whatever its byte order mark and line endings. `None` if no regular file
/// is there. Bytes that are not valid are an error, since guessing their encoding could change the text.
pub(crate) fn read_start(path: &Path, max_bytes: u64) -> io::Result<Option<String>> {
    match decode_start(path, max_bytes)? {
        Some(Decoded { has_bad_bytes: true, .. }) => Err(not_utf8()),
        decoded => Ok(decoded.map(|decoded| decoded.text)),
    }
}

/// The start of another program's file, to be searched or shown but not used. It is empty if it cannot be read.
pub(crate) fn read_lossy(path: &Path, max_bytes: u64) -> String {
    decode_start(path, max_bytes).ok().flatten().map(|decoded| decoded.text).unwrap_or_default()
}

pub(crate) fn not_utf8() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is not valid UTF-8; save it as UTF-8")
}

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
    let mut bytes = Vec::with_capacity(max_bytes.min(USUAL_BYTES) as usize);
    std::fs::File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;
    // A character that the limit cuts in two is no fault of the file's.
    let is_whole = (bytes.len() as u64) < max_bytes;
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let (_, _, has_bad_bytes) = decoder.decode_to_string(&bytes, &mut text, is_whole);
    let text = text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n");
    Ok(Some(Decoded { text, has_bad_bytes }))
}

pub(crate) fn read(path: &Path) -> Result<Option<String>, Failure> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        return Err(
            Failure::new(format!("{} is over {} MiB", path.display(), MAX_BYTES >> 20)).hint("shorten or remove it")
        );
    }
    read_start(path, MAX_BYTES).map_err(|error| {
        let failure = Failure::new(format!("cannot read {}: {error}", path.display()));
        if error.kind() == io::ErrorKind::InvalidData { failure } else { failure.hint("check its permissions") }
    })
}

/// A missing or blank file gives the default.
pub(crate) fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Failure> {
    read(path)?.map_or_else(|| Ok(T::default()), |text| crate::json::parse(path, &text))
}

/// Changes a JSON file that other processes change too. One that cannot be parsed is left as it is.
pub(crate) fn update_json<T>(path: &Path, change: impl FnOnce(&mut T)) -> Result<T, Failure>
where
    T: Serialize + DeserializeOwned + Default,
{
    let failed = |error: io::Error| {
        Failure::new(format!("cannot write {}: {error}", path.display()))
            .hint("check its permissions and the free space")
    };
    path.parent().map_or(Ok(()), crush_files::create_private_dir).map_err(failed)?;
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
