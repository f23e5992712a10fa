//! Gets the text of a PDF from a second copy of the binary. A damaged file can make the parser loop, overflow its stack
//! or fill memory, and only a process of its own can be stopped in all of those cases.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;
use std::{process, thread};

use crush_domain::text;
use crush_ports::tool::CancellationToken;
use pdf_extract::{Document, PlainTextOutput};

/// The first argument with which the binary must hand over to [`pdf_main`].
pub const PDF_ROLE: &str = "--internal-pdf";

const MAX_FILE_BYTES: u64 = 100 << 20;
const MAX_TEXT_BYTES: u64 = 16 << 20;
#[cfg(unix)]
const MAX_MEMORY_BYTES: u64 = 1 << 30;
const TIMEOUT: Duration = Duration::from_secs(30);
/// How often the wait for the reader checks for its end and for a cancel.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

// The reader's exit codes. Any other failure means that the file is damaged.
const ENCRYPTED: u8 = 10;
const NO_TEXT: u8 = 11;
const TIMED_OUT: u8 = 12;

pub(super) fn is_pdf(start: &[u8]) -> bool {
    start.starts_with(b"%PDF-")
}

/// Returns the text of each page after a line with its number. `reader` is the program that has [`PDF_ROLE`].
/// The error continues a sentence that begins with the file's name.
pub(super) fn read_text(file: File, length: u64, reader: &Path, cancel: &CancellationToken) -> Result<Vec<u8>, String> {
    if length > MAX_FILE_BYTES {
        return Err(format!("is a PDF of over {} MiB. Use a shell command, such as pdftotext.", MAX_FILE_BYTES >> 20));
    }
    let (status, mut text) = run_reader(file, reader, cancel).map_err(|error| format!("cannot be read: {error}."))?;
    let problem = match status.code().and_then(|code| u8::try_from(code).ok()) {
        Some(0) if (text.len() as u64) < MAX_TEXT_BYTES => return Ok(text),
        Some(ENCRYPTED) => return Err("is a PDF that needs a password. Ask the user for a copy without one.".into()),
        Some(NO_TEXT) => {
            let advice = "Run OCR on it, or turn its pages into images, such as with pdftoppm, and view those.";
            return Err(format!("is a PDF with no text, such as a scan. {advice}"));
        }
        Some(TIMED_OUT) => format!("takes over {TIMEOUT:?} to read"),
        _ if text.len() as u64 == MAX_TEXT_BYTES => format!("has over {} MiB of text", MAX_TEXT_BYTES >> 20),
        _ => "is damaged, or needs too much memory".to_owned(),
    };
    let explanation = format!("{problem}. Try a shell command, such as pdftotext.");
    if text.is_empty() {
        return Err(format!("is a PDF that {explanation}"));
    }
    text.extend(format!("[The rest is missing, because the PDF {explanation}]").bytes());
    Ok(text)
}

fn run_reader(mut file: File, reader: &Path, cancel: &CancellationToken) -> io::Result<(ExitStatus, Vec<u8>)> {
    file.rewind()?;
    let mut child =
        Command::new(reader).arg(PDF_ROLE).stdin(file).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let mut text = Vec::new();
    let status = thread::scope(|scope| {
        // The pipe is closed at the limit, which ends the reader.
        scope.spawn(|| stdout.take(MAX_TEXT_BYTES).read_to_end(&mut text));
        wait_unless_canceled(&mut child, cancel)
    })?;
    Ok((status, text))
}

fn wait_unless_canceled(child: &mut Child, cancel: &CancellationToken) -> io::Result<ExitStatus> {
    while !cancel.is_cancelled() {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        thread::sleep(POLL_INTERVAL);
    }
    child.kill()?;
    child.wait()?;
    Err(io::Error::other("canceled"))
}

/// Prints the text of the PDF on stdin. It limits the time and memory of the whole process, so call it only in a child
/// that was started for this purpose.
pub fn pdf_main() -> ExitCode {
    #[cfg(unix)]
    limit_resources();
    // The reader keeps its own time, so that it also ends if its parent has been killed.
    thread::spawn(|| {
        thread::sleep(TIMEOUT);
        process::exit(TIMED_OUT.into());
    });
    print_pages().unwrap_or(ExitCode::FAILURE)
}

#[cfg(unix)]
fn limit_resources() {
    use rustix::process::{Resource, Rlimit, setrlimit};

    for (resource, limit) in [(Resource::Data, MAX_MEMORY_BYTES), (Resource::Core, 0)] {
        // This fails if the limit is lower already, or if the system does not support it.
        let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
}

fn print_pages() -> io::Result<ExitCode> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    // Loading decrypts a file whose password is empty, as it is when only printing or copying is restricted.
    let document = Document::load_mem(&bytes).map_err(io::Error::other)?;
    if document.is_encrypted() {
        return Ok(ENCRYPTED.into());
    }
    let pages = document.get_pages();
    let mut stdout = io::stdout();
    // Pages are held back until one has text, so that a file without any prints nothing.
    let mut unprinted = String::new();
    let mut has_text = false;
    let mut is_damaged = pages.is_empty();
    for &number in pages.keys() {
        unprinted += &format!("[page {number} of {}]\n", pages.len());
        match page_text(&document, number) {
            Some(page) if page.is_empty() => unprinted += "[This page has no text.]\n",
            Some(page) => {
                has_text = true;
                unprinted += &page;
            }
            None => {
                is_damaged = true;
                unprinted += "[The text of this page cannot be read.]\n";
            }
        }
        if has_text {
            stdout.write_all(unprinted.as_bytes())?;
            unprinted.clear();
        }
    }
    Ok(match (has_text, is_damaged) {
        (true, _) => ExitCode::SUCCESS,
        (false, true) => ExitCode::FAILURE,
        (false, false) => NO_TEXT.into(),
    })
}

/// Returns the lines of a page that are not blank, or `None` if the parser fails or panics on it.
fn page_text(document: &Document, number: u32) -> Option<String> {
    let mut page = String::new();
    let extract = || pdf_extract::output_doc_page(document, &mut PlainTextOutput::new(&mut page), number);
    panic::catch_unwind(AssertUnwindSafe(extract)).ok()?.ok()?;
    let mut lines = String::new();
    for line in text::printable(&page).lines().filter(|line| !line.trim().is_empty()) {
        lines.extend([line.trim_end(), "\n"]);
    }
    Some(lines)
}
