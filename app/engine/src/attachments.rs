//! The files and MCP resources that come with a prompt.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::message::{Attachment, Part};
use crush_domain::session::{Digest, Timestamp};
use crush_domain::settings::Settings;
use crush_ports::config::SettingsStore;
use crush_ports::files::ProjectFiles;
use crush_ports::mcp::{McpResource, McpServers};
use crush_ports::protocol::Prompt;
use crush_ports::store::{Change, SessionStore};

use crate::services::Services;
use crate::session::active::ActiveSession;

pub(crate) struct Attachments {
    settings: Arc<dyn SettingsStore>,
    files: Arc<dyn ProjectFiles>,
    mcp: Arc<dyn McpServers>,
    store: Arc<dyn SessionStore>,
}

/// Makes a path from a client absolute.
pub(crate) fn locate(settings: &Settings, path: &Path) -> Result<PathBuf, Failure> {
    match settings.locate(path) {
        Some(located) if !path.as_os_str().is_empty() => Ok(located),
        _ => Err(Failure::new(format!("{path:?} is not the path of a file")).of(Kind::Invalid)),
    }
}

impl Attachments {
    pub(crate) fn new(services: &Services) -> Self {
        Self {
            settings: services.settings.clone(),
            files: services.files.clone(),
            mcp: services.mcp.clone(),
            store: services.store.clone(),
        }
    }

    /// The names that a user can mention with `@`.
    pub(crate) async fn list(&self) -> Vec<String> {
        let mut names = self.files.list(self.settings.settings()).await;
        names.extend(self.mcp.offer().resources.iter().map(McpResource::mention));
        names
    }

    /// Returns a prompt with the named file attached, or with nothing if the session's model already has that
    /// content. A file takes precedence over an MCP resource of the same name.
    pub(crate) async fn attach(&self, session: Option<Arc<ActiveSession>>, name: String) -> Result<Prompt, Failure> {
        let offer = self.mcp.offer();
        let resource = offer.resources.iter().find(|resource| resource.mention() == name);
        let file = match (self.files.attach(name, self.settings.settings()).await, resource) {
            (Ok(file), _) => file,
            (Err(_), Some(resource)) => {
                return Ok(Prompt::new(String::new(), self.mcp.resource(resource).await?));
            }
            (Err(failure), None) => return Err(failure),
        };
        if let Some(session) = session
            && self.is_in_context(&file, &session).await?
        {
            return Ok(Prompt::default());
        }
        Ok(Prompt::new(String::new(), vec![file]))
    }

    async fn is_in_context(&self, file: &Attachment, session: &ActiveSession) -> Result<bool, Failure> {
        let Some((path, digest)) = self.files.origin(file, &self.settings.settings()) else { return Ok(false) };
        let was_seen = session.state().history.seen_files().get(&path) == Some(&digest);
        // After compaction or an undo, the message that held the content may have left the context.
        let is_compacted = session.state().is_compacted();
        if !was_seen || is_compacted {
            return Ok(false);
        }
        Ok(self.store.undos(session.id()).await?.is_empty())
    }

    /// Returns the change which records that the model has read a file as it is now.
    pub(crate) async fn read_change(&self, path: &Path, at: Timestamp) -> Result<Change, Failure> {
        let settings = self.settings.settings();
        let path = locate(&settings, path)?;
        let file = self.files.attach(path.to_string_lossy().into(), settings.clone()).await.ok();
        // A file that cannot be read as text gets a digest that no content is likely to have.
        let (path, digest) = file.and_then(|file| self.files.origin(&file, &settings)).unwrap_or((path, Digest(0)));
        Ok(Change::Seen { path, digest, at })
    }

    /// Adds to `changes` a record that the model has read each file that their prompts bring, so that it may edit it.
    pub(crate) fn with_reads(&self, mut changes: Vec<Change>) -> Vec<Change> {
        let settings = self.settings.settings();
        let mut reads = Vec::new();
        for change in &changes {
            let Change::Message(prompt) = change else { continue };
            for part in &prompt.parts {
                if let Part::Attachment(file) = part
                    && let Some((path, digest)) = self.files.origin(file, &settings)
                {
                    reads.push(Change::Seen { path, digest, at: prompt.created_at });
                }
            }
        }
        changes.extend(reads);
        changes
    }
}
