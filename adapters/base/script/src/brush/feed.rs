//! Passes a text that the host has read to the interpreter, which can source only paths.

use std::io::{self, Write};

use brush_core::ExecutionParameters;

/// Returns a path from which `text` can be read, and a guard to keep until that is done. The text goes through a pipe,
/// whose descriptor depends on the file's `number`.
#[cfg(unix)]
pub(crate) fn expose_as_path(
    text: String,
    number: usize,
    params: &mut ExecutionParameters,
) -> io::Result<(String, impl Send + use<>)> {
    const FIRST_DESCRIPTOR: usize = 100;
    let descriptor = FIRST_DESCRIPTOR + number;
    let (reader, mut writer) = io::pipe()?;
    // A pipe holds only so much, so another thread writes while the interpreter reads.
    let writing = std::thread::Builder::new().spawn(move || writer.write_all(text.as_bytes()))?;
    params.set_fd(descriptor.try_into().map_err(io::Error::other)?, reader.into());
    Ok((format!("/dev/fd/{descriptor}"), writing))
}

/// Does the same with a temporary file, because Windows has no `/dev/fd`. The file may hold keys, so the system removes
/// it however this process ends.
#[cfg(windows)]
pub(crate) fn expose_as_path(
    text: String,
    _number: usize,
    _: &mut ExecutionParameters,
) -> io::Result<(String, impl Send + use<>)> {
    use std::os::windows::fs::OpenOptionsExt;
    const DELETE_ON_CLOSE: u32 = 0x0400_0000;
    let mut options = std::fs::File::options();
    options.write(true).create_new(true).custom_flags(DELETE_ON_CLOSE);
    let mut file = tempfile::Builder::new().make(|path| options.open(path))?;
    file.write_all(text.as_bytes())?;
    Ok((file.path().to_string_lossy().into_owned(), file))
}
