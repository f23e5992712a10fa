//! Reads the end of a file that grows by lines, such as a log, and follows it as `tail -F` does.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// How much is read at a time when reading backwards.
const BLOCK_BYTES: u64 = 64 * 1024;
/// The length of the longest line that is held in memory. A longer line is skipped.
const MAX_LINE_BYTES: u64 = 16 * 1024 * 1024;

/// A reader that remembers how much of a growing file it has returned.
pub struct Tail {
    path: PathBuf,
    file: File,
    /// The offset of the first line that has not been returned.
    position: u64,
}

impl Tail {
    /// Opens a regular file. Neither the file nor its folder may be a link, because a cloned project can bring links to
    /// any of the user's files.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.is_symlink() || path.parent().is_some_and(Path::is_symlink) {
            return Err(io::Error::other("it is behind a symbolic link, which is not followed"));
        }
        let file = crate::no_follow_options(0).read(true).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        Ok(Self { path: path.to_owned(), file, position: 0 })
    }

    /// Returns the last `count` lines that `parse` accepts, oldest first. It reads back no further than they reach.
    pub fn last<T>(&mut self, count: usize, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
        self.position = self.file.metadata()?.len();
        let mut found = Vec::new();
        let mut end = self.position;
        let mut line_starts = LineStarts { file: &self.file, block: Vec::new(), offset: end };
        while found.len() < count {
            let start = line_starts.previous()?;
            // A line that is too long is treated as an empty one.
            let length = if end - start > MAX_LINE_BYTES { 0 } else { end - start };
            let mut line = vec![0; length as usize];
            read_at(&self.file, &mut line, start)?;
            match parse(&line) {
                Some(item) => found.push(item),
                // The file's last line may still be being written, so `more` reads it again.
                None if end == self.position => self.position = start,
                None => {}
            }
            let Some(newline) = start.checked_sub(1) else { break };
            end = newline;
        }
        found.reverse();
        Ok(found)
    }

    /// Returns the lines that were completed since the last call and that `parse` accepts. It carries on when the file
    /// has been emptied or replaced.
    pub fn more<T>(&mut self, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
        // The path is opened first, so that a replaced file is complete by the time it is read.
        let reopened = Self::open(&self.path).ok();
        let mut found = self.read_to_end(&parse)?;
        if let Some(reopened) = reopened
            && identity(&reopened.file)? != identity(&self.file)?
        {
            *self = reopened;
            found.extend(self.read_to_end(&parse)?);
        }
        Ok(found)
    }

    /// Parses the complete lines from `position` on, and moves `position` past them.
    fn read_to_end<T>(&mut self, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
        if self.file.metadata()?.len() < self.position {
            self.position = 0;
        }
        self.file.seek(SeekFrom::Start(self.position))?;
        let mut reader = BufReader::new(&self.file);
        let mut found = Vec::new();
        loop {
            let mut line = Vec::new();
            let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            if let Some(line) = line.strip_suffix(b"\n") {
                if let Some(item) = parse(line) {
                    found.push(item);
                }
            } else if length < MAX_LINE_BYTES {
                // The file ends here, perhaps in the middle of a line that the next call reads again.
                return Ok(found);
            }
            self.position += length;
        }
    }
}

fn identity(file: &File) -> io::Result<same_file::Handle> {
    same_file::Handle::from_file(file.try_clone()?)
}

fn read_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}

/// Finds where a file's lines start, from the last line to the first.
struct LineStarts<'a> {
    file: &'a File,
    /// The bytes that have been read and not yet searched.
    block: Vec<u8>,
    /// The offset in the file at which `block` begins.
    offset: u64,
}

impl LineStarts<'_> {
    /// Returns the offset of the line before the one that was returned last, or 0 at the start of the file.
    fn previous(&mut self) -> io::Result<u64> {
        loop {
            if let Some(newline) = self.block.iter().rposition(|&byte| byte == b'\n') {
                self.block.truncate(newline);
                return Ok(self.offset + newline as u64 + 1);
            }
            if self.offset == 0 {
                return Ok(0);
            }
            let length = self.offset.min(BLOCK_BYTES);
            self.offset -= length;
            self.block.resize(length as usize, 0);
            read_at(self.file, &mut self.block, self.offset)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn sentence(line: &[u8]) -> Option<String> {
        Some(std::str::from_utf8(line).ok()?.strip_suffix('.')?.to_owned())
    }

    #[test]
    fn the_last_lines_are_found_across_blocks() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("log");
        let block = BLOCK_BYTES as usize;
        let lines = [1, block - 2, 0, block - 1, 3, block, 2 * block + 1, 5].map(|length| "x".repeat(length));
        for ending in ["", "\n", "\n\nnoise\n"] {
            fs::write(&path, lines.join(".\n") + "." + ending).unwrap();
            for count in 0..lines.len() + 2 {
                let found = Tail::open(&path).unwrap().last(count, sentence).unwrap();
                assert!(found == lines[lines.len().saturating_sub(count)..], "{count} {ending:?}");
            }
        }
    }

    #[test]
    fn following_outlasts_half_lines_rotation_and_emptying() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("log");
        let mut writer = File::create(&path).unwrap();
        writer.write_all(b"one.\ntw").unwrap();
        let mut tail = Tail::open(&path).unwrap();
        assert_eq!(tail.last(9, sentence).unwrap(), ["one"]);

        writer.write_all(b"o.\nthr").unwrap();
        fs::rename(&path, temp.path().join("old")).unwrap();
        assert_eq!(tail.more(sentence).unwrap(), ["two"]);

        writer.write_all(b"ee.\n").unwrap();
        fs::write(&path, "four.\n").unwrap();
        assert_eq!(tail.more(sentence).unwrap(), ["three", "four"]);

        fs::write(&path, "5.\n").unwrap();
        assert_eq!(tail.more(sentence).unwrap(), ["5"]);
    }
}
