//! Reads MCP servers in Claude Code's form: those of a project's `.mcp.json`, and the user's in `.claude.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::json::str_of;
use crush_domain::worktree::in_main_checkout;
use serde::Deserialize;
use serde_json::Value;

use super::{SourceFile, entries, is_claude_account_variable, scalar_text};
use crate::dirs::Dirs;
use crate::expand;
use crate::json::{self, Object};
use crate::schema::DEFAULT_MCP_TIMEOUT;

pub(crate) const PROJECT_FILE: &str = ".mcp.json";
/// A call may be silent for this many times a server's `timeout`.
pub(super) const CALL_TIMEOUT_FACTOR: u64 = 10;

/// The variables that `${NAME}` may stand for in a server's entry.
pub(crate) struct Variables<'a> {
    /// These stay references, so that their values are never shown.
    pub env: &'a Environment,
    /// These are replaced with their values, such as the folder of a plugin.
    pub known: &'a [(String, String)],
}

/// The user's file, in which Claude Code also keeps its state.
pub(crate) fn user_file(env: &Environment, dirs: &Dirs) -> Option<PathBuf> {
    Some(env.path("CLAUDE_CONFIG_DIR").or_else(|| dirs.home.clone())?.join(".claude.json"))
}

/// Translates a project's `.mcp.json`, without the `refused` servers.
pub(crate) fn read_project(mut file: SourceFile, refused: &[String], variables: &Variables<'_>) -> SourceFile {
    let object = match json::parse_merging_repeated_keys(&file.path, &file.text) {
        Ok(object) => object,
        Err(failure) => {
            file.warnings.push(format!("{}; the file is left out", failure.message));
            return file;
        }
    };
    for (key, written_key, value) in entries(&object) {
        match (key.as_str(), value) {
            ("mcpservers", Value::Object(servers)) => {
                for (name, entry) in servers {
                    if refused.contains(name) {
                        file.note_unused(&format!("the server {name}"), "disabledMcpjsonServers names it");
                    } else {
                        add_server(name, entry, variables, &mut file);
                    }
                }
            }
            ("$schema", _) => {}
            _ => file.warn(&format!("{written_key} is left out; the servers belong in an object called mcpServers")),
        }
    }
    file
}

/// Only these parts of `.claude.json` are parsed. The rest includes the user's account.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UserFile {
    mcp_servers: Object,
    projects: BTreeMap<PathBuf, ProjectEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProjectEntry {
    mcp_servers: Object,
    disabled_mcp_servers: Vec<String>,
    disabled_mcpjson_servers: Vec<String>,
}

/// The servers of `.claude.json`. Those for this project outrank `.mcp.json`, and the others do not.
#[derive(Default)]
pub(crate) struct UserServers {
    pub everywhere: SourceFile,
    pub in_project: SourceFile,
    /// The servers that the user has turned off or refused in this project.
    pub refused: Vec<String>,
}

pub(crate) fn read_user(path: &Path, text: &str, dirs: &Dirs, variables: &Variables<'_>) -> UserServers {
    let file = || SourceFile::new(path, "", None);
    let mut servers = UserServers { everywhere: file(), in_project: file(), refused: Vec::new() };
    let mut parsed: UserFile = json::parse(path, text).unwrap_or_else(|failure| {
        servers.everywhere.warnings.push(format!("{}; its servers are left out", failure.message));
        UserFile::default()
    });
    let mut project_servers = Object::new();
    for folder in dirs.project_dirs() {
        let Some(project) = parsed.projects.remove(&in_main_checkout(folder)) else { continue };
        servers.refused.extend(project.disabled_mcp_servers.into_iter().chain(project.disabled_mcpjson_servers));
        project_servers.extend(project.mcp_servers);
    }
    for (entries, file) in [(parsed.mcp_servers, &mut servers.everywhere), (project_servers, &mut servers.in_project)] {
        for (name, entry) in entries.iter().filter(|(name, _)| !servers.refused.contains(name)) {
            add_server(name, entry, variables, file);
        }
    }
    servers
}

/// Adds one server to `file`. An entry that cannot be used costs only that server.
pub(crate) fn add_server(name: &str, entry: &Value, variables: &Variables<'_>, file: &mut SourceFile) {
    let mut translator = Translator { name, variables, file };
    match translator.server(entry) {
        Ok(server) => file.set(&["mcp", name], server),
        Err(reason) => file.warn(&format!("the server {name} is left out: {reason}")),
    }
}

/// Translates the command, the arguments or the variables of the server `name`. It is `None` if they are not text.
pub(super) fn program_templates(
    name: &str,
    value: &Value,
    variables: &Variables<'_>,
    file: &mut SourceFile,
) -> Option<Value> {
    Translator { name, variables, file }.templates(value, Destination::Program)
}

struct Translator<'a> {
    name: &'a str,
    variables: &'a Variables<'a>,
    file: &'a mut SourceFile,
}

/// Where a value goes, which decides whether Claude Code's credentials may be in it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    Program,
    Network,
}

impl Translator<'_> {
    fn server(&mut self, entry: &Value) -> Result<Object, String> {
        let mut server = Object::new();
        for (key, written_key, value) in entries(entry.as_object().ok_or("it is not an object")?) {
            let wrong_kind = || format!("its {written_key} has a value of the wrong kind");
            let translated = match key.as_str() {
                "type" => transport(str_of(value))?.into(),
                "command" | "args" | "env" | "cwd" => {
                    self.templates(value, Destination::Program).ok_or_else(wrong_kind)?
                }
                "url" | "headers" => self.templates(value, Destination::Network).ok_or_else(wrong_kind)?,
                "disabled" => value.clone(),
                "timeout" => {
                    let seconds = value.as_u64().ok_or_else(wrong_kind)?.div_ceil(1000 * CALL_TIMEOUT_FACTOR);
                    seconds.max(DEFAULT_MCP_TIMEOUT.as_secs()).into()
                }
                "oauth" => {
                    for (theirs, ours) in [("clientId", "oauth_client_id"), ("callbackPort", "oauth_callback_port")] {
                        if let Some(value) = value.get(theirs) {
                            server.insert(
                                ours.into(),
                                value.as_str().map_or(value.clone(), |id| expand::escape(id).into()),
                            );
                        }
                    }
                    true.into()
                }
                "headershelper" => {
                    return Err("Crush cannot run its headersHelper; use $(command) in crush.json".into());
                }
                _ => {
                    self.file
                        .note_unused(&format!("{written_key} of the server {}", self.name), "Crush has no such key");
                    continue;
                }
            };
            server.insert(key, translated);
        }
        if server.contains_key("url") && !server.contains_key("command") {
            server.entry("type").or_insert_with(|| "http".into());
            // Claude Code offers to sign in to any server that asks for it, unless the entry brings a credential.
            let headers = server.get("headers").and_then(Value::as_object);
            if !headers.is_some_and(|headers| headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))) {
                server.insert("oauth".into(), true.into());
            }
        }
        Ok(server)
    }

    /// Translates a text, or each text of a list or an object.
    fn templates(&mut self, value: &Value, destination: Destination) -> Option<Value> {
        let mut translate = |value: &Value| Some(Value::from(self.template(&scalar_text(value)?, destination)));
        match value {
            Value::Array(items) => items.iter().map(translate).collect(),
            Value::Object(fields) => fields.iter().map(|(name, value)| Some((name, translate(value)?))).collect(),
            text => translate(text),
        }
    }

    /// Makes a template of ours in which only `${NAME}` and `${NAME:-default}` mean anything. Ours would run `$(…)`.
    fn template(&mut self, text: &str, destination: Destination) -> String {
        let mut template = expand::Template::default();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((reference, following)) = after.split_once('}')
        {
            template.push_text(before);
            rest = following;
            let (name, default) =
                reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
            let known = self.variables.known.iter().find(|(known, _)| known == name);
            let value = if name == expand::leading_name(name) { self.variables.env.get(name) } else { None };
            match (known, value, default) {
                (Some((_, value)), ..) => template.push_text(value),
                _ if destination == Destination::Network && is_claude_account_variable(name) => {}
                (None, Some("") | None, Some(default)) => template.push_text(default),
                (None, Some(_), _) => template.push_variable(name),
                (None, None, None) => {
                    self.file.warn(&format!("the server {} needs the variable {name}, which is not set", self.name));
                    template.push_text(&format!("${{{reference}}}"));
                }
            }
        }
        template.push_text(rest);
        template.finish()
    }
}

fn transport(name: &str) -> Result<&'static str, String> {
    match name.to_lowercase().as_str() {
        "stdio" => Ok("stdio"),
        "http" | "streamable-http" => Ok("http"),
        "sse" => Ok("sse"),
        _ => Err(format!("its type {name:?} is none of stdio, http and sse")),
    }
}
