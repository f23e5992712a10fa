//! Reading that neither hangs nor outlasts a cancel.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

/// How much of a file's start decides whether it is text.
pub(crate) const SNIFF_BYTES: usize = 8192;

/// Opens a regular file, and nothing else.
pub(crate) fn open(path: &Path) -> io::Result<(File, Metadata)> {
    // Checked before, since merely opening a device can act on it, and after, in case of a swap.
    regular(path.metadata()?)?;
    open_listed(path)
}

/// Opens what a walk has just seen to be a regular file.
pub(crate) fn open_listed(path: &Path) -> io::Result<(File, Metadata)> {
    // Closing it would drop this process's locks on our own database, and another could then delete its log.
    if path.extension().is_some_and(|ending| ending == "db-shm") {
        return Err(io::Error::other("it is SQLite's shared memory, not text"));
    }
    let file = crush_files::careful_options(0).read(true).open(path)?;
    let metadata = regular(file.metadata()?)?;
    Ok((file, metadata))
}

fn regular(metadata: Metadata) -> io::Result<Metadata> {
    match metadata {
        metadata if metadata.is_file() => Ok(metadata),
        metadata if metadata.is_dir() => Err(io::Error::other("it is a folder. Name a file, or list it with ls")),
        _ => Err(io::Error::other("it is a pipe, socket or device, not a file. Use a shell command")),
    }
}

/// Up to `limit` bytes from the start of a file.
pub(crate) fn read_start(file: &File, metadata: &Metadata, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).map_or(limit, |length| length.min(limit)));
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// What a file that starts so is, if it is not text that the tools can work on.
pub(crate) fn non_text_kind(start: &[u8]) -> Option<&'static str> {
    match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16 text. Convert it to UTF-8 first, such as with iconv"),
        _ if start[..start.len().min(SNIFF_BYTES)].contains(&0) => Some("a binary file. Use a shell command"),
        _ => None,
    }
}

/// Fails a long read once `should_stop` says so.
pub(crate) struct CancellableReader<R, F> {
    pub(crate) reader: R,
    pub(crate) should_stop: F,
}

impl<R: Read, F: Fn() -> bool> Read for CancellableReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if (self.should_stop)() { Err(io::Error::other("canceled")) } else { self.reader.read(buffer) }
    }
}
