//! Files and resources that come with a prompt.

use std::path::{Path, PathBuf};

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::message::{Message, Part};
use crush_domain::session::{Digest, SessionId};
use crush_ports::mcp::McpResource;
use crush_ports::protocol::Prompt;
use crush_ports::store::Change;

use crate::workspace::Shared;

impl Shared {
    pub(crate) async fn mentionable(&self) -> Vec<String> {
        let mut paths = self.files.list(self.settings.settings()).await;
        paths.extend(self.mcp.offer().resources.iter().map(McpResource::mention));
        paths
    }

    /// A file hides a server's resource of the same name.
    pub(crate) async fn attach(&self, session: Option<&SessionId>, path: String) -> Result<Prompt, Failure> {
        let (settings, offer) = (self.settings.settings(), self.mcp.offer());
        let resource = offer.resources.iter().find(|resource| resource.mention() == path);
        let attachment = match (self.files.attach(path, settings.clone()).await, resource) {
            (Err(_), Some(resource)) => {
                return Ok(Prompt { text: String::new(), attachments: self.mcp.resource(resource).await? });
            }
            (attached, _) => attached?,
        };
        let known = session.and_then(|id| self.live(id)).zip(self.files.origin(&attachment, &settings));
        // Once anything has left the context, the content may have too.
        let seems_in_context = known.is_some_and(|(live, (path, digest))| {
            let state = live.state();
            !state.has_dropped() && state.seen.get(&path) == Some(&digest)
        });
        let is_in_context = match session {
            Some(id) if seems_in_context => self.store.undos(id).await?.is_empty(),
            _ => false,
        };
        Ok(Prompt { text: String::new(), attachments: if is_in_context { Vec::new() } else { vec![attachment] } })
    }

    pub(crate) fn locate(&self, path: &Path) -> Result<PathBuf, Failure> {
        let located = self.settings.settings().locate(path).filter(|_| !path.as_os_str().is_empty());
        located.ok_or_else(|| Failure::new(format!("{path:?} is not the path of a file")).of(Kind::Invalid))
    }

    pub(crate) async fn mark_read(&self, session: &SessionId, path: &Path) -> Result<(), Failure> {
        let (settings, path) = (self.settings.settings(), self.locate(path)?);
        let read = self.files.attach(path.to_string_lossy().into(), settings.clone()).await.ok();
        // What cannot be read as text gets a digest that no content is likely to have.
        let (path, digest) = read.and_then(|read| self.files.origin(&read, &settings)).unwrap_or((path, Digest(0)));
        self.amend(session, vec![Change::Seen { path, digest, at: self.clock.now() }]).await
    }

    /// `changes`, and a record that the model has read the files that their prompts bring.
    pub(crate) fn with_reads(&self, mut changes: Vec<Change>) -> Vec<Change> {
        let settings = self.settings.settings();
        let reads = |prompt: &Message| -> Vec<_> {
            let attached = prompt
                .parts
                .iter()
                .filter_map(|part| if let Part::Attachment(file) = part { Some(file) } else { None });
            let origins = attached.filter_map(|attachment| self.files.origin(attachment, &settings));
            origins.map(|(path, digest)| Change::Seen { path, digest, at: prompt.created_at }).collect()
        };
        let seen: Vec<_> = changes
            .iter()
            .flat_map(|change| if let Change::Message(prompt) = change { reads(prompt) } else { Vec::new() })
            .collect();
        changes.extend(seen);
        changes
    }
}
