//! Opens and reads files in a way that cannot hang on a pipe or a device, and that stops on a cancel.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

/// How many bytes at the start of a file decide whether it is text.
pub(crate) const SNIFF_BYTES: usize = 8192;

/// The mark with which some editors begin a UTF-8 file. It is never shown to the model.
pub(crate) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Opens a regular file, and refuses anything else.
pub(crate) fn open(path: &Path) -> io::Result<(File, Metadata)> {
    // The type is checked first because merely opening a device can act on it. `open_listed` checks it again,
    // in case the file is swapped in between.
    check_regular(&path.metadata()?)?;
    open_listed(path)
}

/// Opens a path that a walk has just seen to be a regular file, which saves one system call.
pub(crate) fn open_listed(path: &Path) -> io::Result<(File, Metadata)> {
    // Closing such a file would drop this process's locks on our own database, and another process could then
    // delete the database's write-ahead log.
    if path.extension().is_some_and(|extension| extension == "db-shm") {
        return Err(io::Error::other("it is SQLite's shared memory, not text"));
    }
    let file = crush_files::no_follow_options(0).read(true).open(path)?;
    let metadata = file.metadata()?;
    check_regular(&metadata)?;
    Ok((file, metadata))
}

fn check_regular(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        Ok(())
    } else if metadata.is_dir() {
        Err(io::Error::other("it is a folder. Name a file, or list it with ls"))
    } else {
        Err(io::Error::other("it is a pipe, socket or device, not a file. Use a shell command"))
    }
}

/// Reads up to `limit` bytes from a file that has just been opened.
pub(crate) fn read_start(file: &File, metadata: &Metadata, limit: usize) -> io::Result<Vec<u8>> {
    let length = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
    let mut bytes = Vec::with_capacity(length.min(limit));
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Opens a regular file and reads up to `limit` bytes of it.
pub(crate) fn read_up_to(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let (file, metadata) = open(path)?;
    read_start(&file, &metadata, limit)
}

/// Says what kind of file begins with these bytes, and what to do instead, unless it is text that the tools can use.
pub(crate) fn non_text_kind(start: &[u8]) -> Option<&'static str> {
    if matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Some("UTF-16 text. Convert it to UTF-8 first, such as with iconv");
    }
    if start[..start.len().min(SNIFF_BYTES)].contains(&0) {
        return Some("a binary file. Use a shell command");
    }
    None
}

/// A reader that fails once `should_stop` returns true, so that a huge file does not delay a cancel.
pub(crate) struct CancellableReader<R, F> {
    pub(crate) reader: R,
    pub(crate) should_stop: F,
}

impl<R: Read, F: Fn() -> bool> Read for CancellableReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if (self.should_stop)() {
            return Err(io::Error::other("canceled"));
        }
        self.reader.read(buffer)
    }
}
