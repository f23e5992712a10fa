//! What an editor hands over: prompts and MCP servers.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v1::{self as acp, ContentBlock, EmbeddedResourceResource as Resource, Error};
use crush_domain::extension::command::Invocation;
use crush_domain::secret::Secret;
use crush_domain::session::message::{Attachment, AttachmentContent, Media};
use crush_domain::settings::integration::{Program, Remote, Transport};
use crush_ports::protocol::Prompt;

use crate::rpc::{failed, invalid};
use crate::session::Session;

pub(crate) async fn prompt(session: &Session, blocks: Vec<ContentBlock>) -> Result<Prompt, Error> {
    let image =
        |path, mime_type, base64| Attachment { path, content: AttachmentContent::Media(Media { mime_type, base64 }) };
    let mut prompt = Prompt::default();
    for block in blocks {
        match block {
            ContentBlock::Text(it) => prompt.text += &it.text,
            ContentBlock::Image(it) => prompt.attachments.push(image("image".into(), it.mime_type, it.data)),
            ContentBlock::ResourceLink(link) => {
                let path = mention(&mut prompt.text, &link.uri);
                // What cannot be attached is still named, and the agent can ask to open it.
                if let Ok(file) = session.connection.attach(None, path).await {
                    prompt.attachments.extend(file.attachments);
                }
            }
            ContentBlock::Resource(acp::EmbeddedResource { resource: Resource::TextResourceContents(it), .. }) => {
                let content = AttachmentContent::Text { mime_type: "text/plain".into(), text: it.text };
                prompt.attachments.push(Attachment { path: mention(&mut prompt.text, &it.uri), content });
            }
            ContentBlock::Resource(acp::EmbeddedResource { resource: Resource::BlobResourceContents(it), .. })
                if it.mime_type.as_ref().is_some_and(|kind| kind.starts_with("image/")) =>
            {
                prompt.attachments.push(image(
                    mention(&mut prompt.text, &it.uri),
                    it.mime_type.unwrap_or_default(),
                    it.blob,
                ));
            }
            _ => return Err(invalid("a prompt holds text, images and files of text")),
        }
    }
    let Some(invocation) = Invocation::parse(std::slice::from_ref(&prompt.text)) else { return Ok(prompt) };
    let expanded = session.connection.invoke(invocation).await.map_err(failed)?.into_prompt().map_err(invalid)?;
    Ok(Prompt { attachments: [expanded.attachments, prompt.attachments].concat(), ..expanded })
}

/// Names a resource where the user put it in the text, and returns that name.
fn mention(text: &mut String, uri: &str) -> String {
    let decoded = |path| percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned();
    // On Windows the slash comes before a drive letter.
    let name =
        uri.strip_prefix(if cfg!(windows) { "file:///" } else { "file://" }).map_or_else(|| uri.to_owned(), decoded);
    let gap = if text.ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
    text.extend([gap, "@", &name, " "]);
    name
}

pub(crate) fn servers(servers: Vec<acp::McpServer>) -> BTreeMap<String, Transport> {
    let remote = |url: String, headers: Vec<acp::HttpHeader>| Remote {
        url: Secret::new(url),
        headers: headers.into_iter().map(|header| (header.name, Secret::new(header.value))).collect(),
        oauth: None,
    };
    let named = |server| match server {
        acp::McpServer::Http(it) => Some((it.name, Transport::Http(remote(it.url, it.headers)))),
        acp::McpServer::Sse(it) => Some((it.name, Transport::Sse(remote(it.url, it.headers)))),
        acp::McpServer::Stdio(it) => {
            let env = it.env.into_iter().map(|variable| (variable.name, Secret::new(variable.value))).collect();
            let (command, args) = (it.command.to_string_lossy().into(), it.args.into_iter().map(Secret::new).collect());
            Some((it.name, Transport::Stdio(Program { command, args, env })))
        }
        _ => None,
    };
    servers.into_iter().filter_map(named).collect()
}
