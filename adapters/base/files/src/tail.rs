//! The end of a file that grows by lines, such as a log.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const BLOCK_BYTES: u64 = 64 * 1024;
/// A longer line is passed over.
const MAX_LINE_BYTES: u64 = 16 * 1024 * 1024;

pub struct Tail {
    path: PathBuf,
    file: File,
    /// Where the lines that have not been handed out begin.
    position: u64,
}

impl Tail {
    /// Refuses a link, as the file or as its folder: a cloned project can bring links to any of the user's files.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.is_symlink() || path.parent().is_some_and(Path::is_symlink) {
            return Err(io::Error::other("it is behind a symbolic link, which is not followed"));
        }
        let file = crate::careful_options(0).read(true).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        Ok(Self { path: path.to_owned(), file, position: 0 })
    }

    /// The last `count` lines that `parse` accepts, oldest first. It reads back no further than they reach.
    pub fn last<T>(&mut self, count: usize, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
        self.position = self.file.metadata()?.len();
        let (mut found, mut end) = (Vec::new(), self.position);
        let mut line_starts = LineStarts { file: &self.file, block: Vec::new(), offset: end };
        while found.len() < count {
            let start = line_starts.previous()?;
            let mut line = vec![0; if end - start > MAX_LINE_BYTES { 0 } else { (end - start) as usize }];
            read_at(&self.file, &mut line, start)?;
            match parse(&line) {
                Some(item) => found.push(item),
                // Its writer may be in the middle of it.
                None if end == self.position => self.position = start,
                None => {}
            }
            let Some(newline) = start.checked_sub(1) else { break };
            end = newline;
        }
        found.reverse();
        Ok(found)
    }

    /// The lines completed since the last call that `parse` accepts, also when the file was emptied or replaced.
    pub fn more<T>(&mut self, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
        let identity = |file: &File| same_file::Handle::from_file(file.try_clone()?);
        // Looked for first, so that the old file is complete by the time it is read.
        let named = Self::open(&self.path).ok();
        let mut found = self.read_to_end(&parse)?;
        if let Some(named) = named
            && identity(&named.file)? != identity(&self.file)?
        {
            *self = named;
            found.extend(self.read_to_end(&parse)?);
        }
        Ok(found)
    }

    fn read_to_end<T>(&mut self, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
        if self.file.metadata()?.len() < self.position {
            self.position = 0;
        }
        self.file.seek(SeekFrom::Start(self.position))?;
        let (mut reader, mut found) = (BufReader::new(&self.file), Vec::new());
        loop {
            let mut line = Vec::new();
            let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            match line.strip_suffix(b"\n") {
                Some(line) => found.extend(parse(line)),
                None if length < MAX_LINE_BYTES => return Ok(found),
                None => {}
            }
            self.position += length;
        }
    }
}

fn read_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes))
}

struct LineStarts<'a> {
    file: &'a File,
    /// What has been read and not yet searched.
    block: Vec<u8>,
    /// Where the block begins.
    offset: u64,
}

impl LineStarts<'_> {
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
