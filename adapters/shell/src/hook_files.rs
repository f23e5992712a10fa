//! Keeps the transcripts and the files of variables that hooks in Claude Code's form expect.
//!
//! Each workspace has a private folder, which is made when the first file is needed. It holds a lock there, so that the
//! next workspace can tell a folder that a crash has left behind, and remove it.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::hook::Transcript;
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_files::Visibility;
use crush_ports::hooks::HookFiles;
use parking_lot::Mutex;
use tempfile::TempDir;

/// A transcript that would grow past this is written anew, with the latest messages that fit in half of it.
const MAX_TRANSCRIPT_BYTES: usize = 16 << 20;
const LOCK_NAME: &str = "lock";

/// The files of one workspace's hooks.
pub struct DiskHookFiles(Arc<Mutex<Files>>);

struct Files {
    /// The folder that holds every workspace's folder.
    parent: PathBuf,
    /// This workspace's lock and folder. The lock comes first, so that it is closed before the folder is removed.
    folder: Option<(File, TempDir)>,
    transcripts: HashMap<SessionId, Written>,
}

/// How far a transcript has been written.
struct Written {
    message_count: usize,
    last_message: Option<MessageId>,
    bytes: usize,
}

impl DiskHookFiles {
    /// `parent` must be a folder that sandboxed commands cannot write, since the files of variables in it are run.
    pub fn new(parent: PathBuf) -> Self {
        Self(Arc::new(Mutex::new(Files { parent, folder: None, transcripts: HashMap::new() })))
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Files) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let files = self.0.clone();
        let result = tokio::task::spawn_blocking(move || work(&mut files.lock())).await;
        result.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
    }
}

#[async_trait]
impl HookFiles for DiskHookFiles {
    async fn write_transcript(&self, transcript: Transcript) -> Result<PathBuf, String> {
        self.on_disk(move |files| files.write_transcript(&transcript, MAX_TRANSCRIPT_BYTES)).await
    }

    async fn create_env_file(&self, session: &SessionId) -> Result<PathBuf, String> {
        let name = env_file_name(session);
        let create = move |files: &mut Files| {
            let path = files.folder()?.join(name);
            crush_files::replace(&path, b"", Visibility::OwnerOnly)?;
            Ok(path)
        };
        self.on_disk(create).await
    }

    async fn remove(&self, session: &SessionId) {
        let mut files = self.0.lock();
        files.transcripts.remove(session);
        let Some((_, folder)) = &files.folder else { return };
        for name in [transcript_name(session), env_file_name(session)] {
            // A session may have neither file, and whatever stays is removed with the folder.
            let _ = fs::remove_file(folder.path().join(name));
        }
    }

    async fn remove_all(&self) {
        let mut files = self.0.lock();
        files.transcripts.clear();
        files.folder = None;
    }
}

impl Files {
    fn folder(&mut self) -> io::Result<PathBuf> {
        if let Some((_, folder)) = &self.folder {
            return Ok(folder.path().to_owned());
        }
        fs::create_dir_all(&self.parent)?;
        // Another workspace must not take the new folder for an abandoned one before it has its lock.
        let _creating = crush_files::lock_folder(&self.parent)?;
        remove_abandoned(&self.parent)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix("");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.tempdir_in(&self.parent)?;
        let lock = crush_files::try_lock(&folder.path().join(LOCK_NAME))?.map_err(io::Error::other)?;
        let path = folder.path().to_owned();
        self.folder = Some((lock, folder));
        Ok(path)
    }

    fn write_transcript(&mut self, transcript: &Transcript, max_bytes: usize) -> io::Result<PathBuf> {
        let path = self.folder()?.join(transcript_name(&transcript.session));
        let messages = &transcript.messages;
        // If the write fails, the file's state is unknown, and the next one starts afresh.
        let earlier = self.transcripts.remove(&transcript.session);
        let mut bytes = None;
        if let Some(earlier) = earlier
            && let Some(written) = messages.get(..earlier.message_count)
            && written.last().map(|message| &message.id) == earlier.last_message.as_ref()
            && path.is_file()
        {
            let added: String = (written.len()..messages.len()).map(|index| line(transcript, index)).collect();
            if earlier.bytes + added.len() <= max_bytes {
                OpenOptions::new().append(true).open(&path)?.write_all(added.as_bytes())?;
                bytes = Some(earlier.bytes + added.len());
            }
        }
        let bytes = match bytes {
            Some(bytes) => bytes,
            None => {
                let text = latest_lines(transcript, max_bytes / 2);
                crush_files::replace(&path, text.as_bytes(), Visibility::OwnerOnly)?;
                text.len()
            }
        };
        let last_message = messages.last().map(|message| message.id.clone());
        let written = Written { message_count: messages.len(), last_message, bytes };
        self.transcripts.insert(transcript.session.clone(), written);
        Ok(path)
    }
}

fn transcript_name(session: &SessionId) -> String {
    format!("{}.jsonl", session.hash())
}

fn env_file_name(session: &SessionId) -> String {
    format!("{}.sh", session.hash())
}

fn remove_abandoned(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)? {
        let folder = entry?.path();
        let is_abandoned = matches!(crush_files::try_lock(&folder.join(LOCK_NAME)), Ok(Ok(_)));
        if is_abandoned {
            // A folder that cannot be removed now is tried again by the next workspace.
            let _ = fs::remove_dir_all(folder);
        }
    }
    Ok(())
}

fn line(transcript: &Transcript, index: usize) -> String {
    let time = jiff::Timestamp::from_second(transcript.messages[index].created_at).unwrap_or_default();
    transcript.line(index, &format!("{time:.3}"))
}

fn latest_lines(transcript: &Transcript, max_bytes: usize) -> String {
    let mut lines = Vec::new();
    let mut bytes = 0;
    for index in (0..transcript.messages.len()).rev() {
        let line = line(transcript, index);
        bytes += line.len();
        if bytes > max_bytes {
            break;
        }
        lines.push(line);
    }
    lines.reverse();
    lines.concat()
}

#[cfg(test)]
mod tests {
    use crush_domain::session::message::{Message, Part, Role};

    use super::*;

    fn files_in(parent: &Path) -> Files {
        Files { parent: parent.to_owned(), folder: None, transcripts: HashMap::new() }
    }

    /// Writes a transcript with one prompt for each of the `words`, and returns the prompts that its file holds.
    fn write(files: &mut Files, words: &str, max_bytes: usize) -> String {
        let prompt = |word: &str| Message::new(MessageId(word.into()), Role::User, vec![Part::Text(word.into())], 0);
        let transcript = Transcript {
            session: SessionId("s".into()),
            is_of_subagent: false,
            messages: Arc::new(words.split(' ').map(prompt).map(Arc::new).collect()),
            cwd: "/app".into(),
            mcp_servers: Vec::new(),
            masker: Arc::default(),
        };
        let text = fs::read_to_string(files.write_transcript(&transcript, max_bytes).unwrap()).unwrap();
        assert!(text.len() <= max_bytes);
        let lines = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        lines.map(|line| line["message"]["content"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_transcript_grows_follows_an_undo_and_drops_its_start_at_the_limit() {
        let parent = tempfile::tempdir().unwrap();
        let mut files = files_in(parent.path());
        assert_eq!(write(&mut files, "a b", 1000), "a b");
        assert_eq!(write(&mut files, "a b c", 1000), "a b c");
        assert_eq!(write(&mut files, "a d", 1000), "a d");
        assert_eq!(write(&mut files, "a d e f g h i j", 1000), "i j");
    }

    #[test]
    fn a_folder_that_a_crash_left_is_removed_and_one_in_use_stays() {
        let parent = tempfile::tempdir().unwrap();
        let mut running = files_in(parent.path());
        let in_use = running.folder().unwrap();
        let abandoned = parent.path().join("abandoned");
        fs::create_dir(&abandoned).unwrap();
        files_in(parent.path()).folder().unwrap();
        assert!(in_use.exists() && !abandoned.exists());
    }
}
