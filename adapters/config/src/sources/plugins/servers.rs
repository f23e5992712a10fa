//! Translates a package's MCP servers and language servers.

use std::path::Path;

use serde_json::Value;

use super::agent_format;
use super::package::Part;
use super::placeholders::{Values, substitute_in};
use crate::expand;
use crate::json::{self, Object};
use crate::sources::claude_mcp::{self, Variables};
use crate::sources::{SourceFile, entries};

/// Leaves only the servers in a part. They may be in an object whose name in lower case is `wrapper`, or at the top.
pub(super) fn unwrap_servers(part: Part, wrapper: &str) -> Part {
    let mut servers = Object::new();
    for (key, written_key, value) in entries(&part.entries) {
        match value {
            Value::Object(inner) if key == wrapper => servers.extend(inner.clone()),
            _ if key == "$schema" => {}
            _ => json::merge_entry(&mut servers, written_key.to_owned(), value.clone()),
        }
    }
    Part { entries: servers, ..part }
}

/// The name with which Claude Code's rules and matchers, such as `mcp__plugin_PLUGIN_SERVER__TOOL`, fit a server.
fn mcp_name(plugin: &str, server: &str) -> String {
    format!("plugin_{plugin}_{server}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Translates MCP servers in the format of Agent Plugins.
pub(super) fn translate_agent_mcp(part: Part, plugin: &str, root: &Path, data_dir: &Path) -> SourceFile {
    let mut file = part.file;
    for (name, entry) in &part.entries {
        match agent_format::server(entry, root, data_dir) {
            Ok(server) => file.set(&["mcp", &mcp_name(plugin, name)], server),
            Err(reason) => file.warn(&format!("the server {name} is left out: {reason}")),
        }
    }
    file
}

/// Translates servers in Claude Code's format.
pub(super) struct ServerTranslator<'a> {
    pub plugin: &'a str,
    pub variables: Variables<'a>,
    /// The placeholders that are first turned into references to variables.
    pub references: Values,
    /// The variables that each program gets.
    pub env: &'a Values,
}

impl ServerTranslator<'_> {
    pub(super) fn mcp(&self, part: Part) -> SourceFile {
        let mut file = part.file;
        for (name, mut entry) in part.entries {
            let name = mcp_name(self.plugin, &name);
            substitute_in(&mut entry, &self.references);
            claude_mcp::add_server(&name, &entry, &self.variables, &mut file);
            if json::at(&file.layer, &["mcp", &name, "command"]).is_some() {
                self.add_env("mcp", &name, &mut file);
            }
        }
        file
    }

    /// A language server keeps its own name, so that the user's entry of that name replaces it.
    pub(super) fn lsp(&self, part: Part) -> SourceFile {
        let mut file = part.file;
        for (name, mut entry) in part.entries {
            substitute_in(&mut entry, &self.references);
            match self.lsp_server(&name, &entry, &mut file) {
                Ok(server) => {
                    file.set(&["lsp", &name], server);
                    self.add_env("lsp", &name, &mut file);
                }
                Err(reason) => file.warn(&format!("the language server {name} is left out: {reason}")),
            }
        }
        file
    }

    fn lsp_server(&self, name: &str, entry: &Value, file: &mut SourceFile) -> Result<Object, String> {
        let mut server = Object::new();
        for (key, written_key, value) in entries(entry.as_object().ok_or("it is not an object")?) {
            let wrong_kind = || format!("its {written_key} has a value of the wrong kind");
            let (our_key, translated) = match key.as_str() {
                "command" | "args" | "env" => {
                    let templates = claude_mcp::program_templates(name, value, &self.variables, file);
                    (key.as_str(), templates.ok_or_else(wrong_kind)?)
                }
                "extensiontolanguage" => {
                    ("filetypes", value.as_object().ok_or_else(wrong_kind)?.keys().cloned().collect())
                }
                "initializationoptions" => ("init_options", self.with_known_values(value)),
                "settings" => ("options", self.with_known_values(value)),
                "startuptimeout" => ("timeout", value.as_u64().ok_or_else(wrong_kind)?.div_ceil(1000).into()),
                "transport" if value == "stdio" => continue,
                "transport" => return Err("Crush talks to language servers only over stdio".into()),
                _ => {
                    file.note_unused(&format!("{written_key} of the language server {name}"), "Crush has no such key");
                    continue;
                }
            };
            server.insert(our_key.to_owned(), translated);
        }
        if !server.contains_key("command") || json::items_at(&server, &["filetypes"]).is_empty() {
            return Err("it needs a command and extensionToLanguage".into());
        }
        Ok(server)
    }

    fn with_known_values(&self, value: &Value) -> Value {
        let mut value = value.clone();
        substitute_in(&mut value, self.variables.known);
        value
    }

    fn add_env(&self, section: &str, server: &str, file: &mut SourceFile) {
        for (name, value) in self.env {
            file.set(&[section, server, "env", name], expand::escape(value));
        }
    }
}
