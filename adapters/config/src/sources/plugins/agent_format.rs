//! Reads a package in the format of Agent Plugins 1.0, and translates its servers.

use std::net::IpAddr;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::json::str_of;
use serde_json::{Value, json};

use super::package::{Format, Package, Part};
use super::placeholders::substitute;
use super::{field, names};
use crate::json::Object;
use crate::sources::{ExtensionKind, entries};
use crate::{expand, file};

pub(super) const MANIFEST: &str = "plugin.json";
const MANIFEST_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
const MCP_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
const DESCRIPTIVE_KEYS: [&str; 9] =
    ["$schema", "name", "version", "description", "author", "homepage", "repository", "license", "keywords"];

/// Whether a manifest is meant for any version of Agent Plugins.
pub(super) fn is_meant(manifest: &Object) -> bool {
    str_of(field(manifest, "$schema")).contains("agent-plugins.org")
}

pub(super) fn read(package: &mut Package, manifest: Part) -> Result<(), Failure> {
    let Part { mut file, entries: declared } = manifest;
    let failure = |problem: &str| Failure::new(format!("{}: {problem}", file.path.display()));
    if field(&declared, "$schema") != MANIFEST_SCHEMA {
        return Err(failure("it is not a manifest of Agent Plugins 1.0")
            .hint(format!("its $schema must be {MANIFEST_SCHEMA}; Claude Code's belongs in .claude-plugin")));
    }
    let name = str_of(field(&declared, "name"));
    if !is_valid_name(name) {
        return Err(failure("its name is missing or not valid")
            .hint("use at most 64 lower-case letters and digits, with single dots or hyphens between them"));
    }
    for (key, written_key, _) in entries(&declared) {
        if key == "extensions" {
            file.note_unused(written_key, "they are meant for other agents");
        } else if !DESCRIPTIVE_KEYS.contains(&key.as_str()) {
            file.warn(&format!("{written_key} is left out, since Agent Plugins 1.0 has no such key"));
        }
    }
    package.format = Format::AgentPlugins;
    package.name = name.to_owned();
    package.version = field(&declared, "version").as_str().map(str::to_owned);
    package.manifest = file;

    read_skills(package)?;
    if let Err(failure) = read_servers(package) {
        package.manifest.warnings.push(format!("{}; the plugin's servers are left out", failure.message));
    }
    for name in ["hooks", "commands", "agents", "bin", ".mcp.json"] {
        if package.root.join(name).exists() {
            package.manifest.note_unused(name, "Agent Plugins 1.0 has only skills and mcp.json");
        }
    }
    Ok(())
}

fn is_valid_name(name: &str) -> bool {
    let is_letter_or_digit = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 64
        && name.starts_with(is_letter_or_digit)
        && name.ends_with(is_letter_or_digit)
        && name.chars().all(|c| is_letter_or_digit(c) || c == '.' || c == '-')
        && !name.contains("--")
        && !name.contains("..")
}

fn read_skills(package: &mut Package) -> Result<(), Failure> {
    let Some(folder) = package.locate("skills")? else { return Ok(()) };
    let mut skills = file::list(&folder);
    skills.sort();
    for skill in skills {
        let path = skill.join("SKILL.md");
        if path.is_file() {
            package.places.push((ExtensionKind::Skills, path));
        } else {
            package.manifest.note_unused(&skill.to_string_lossy(), "it is not a folder with a SKILL.md");
        }
    }
    Ok(())
}

fn read_servers(package: &mut Package) -> Result<(), Failure> {
    let Some(Part { file, entries }) = package.read_json("mcp.json")? else { return Ok(()) };
    match field(&entries, "mcpServers") {
        Value::Object(servers) if field(&entries, "$schema") == MCP_SCHEMA => {
            package.mcp_servers.push(Part { file, entries: servers.clone() });
            Ok(())
        }
        _ => Err(Failure::new(format!("{} needs mcpServers, and the $schema {MCP_SCHEMA}", file.path.display()))),
    }
}

/// Translates a server's entry to that of a `crush.json`. An error is the reason why the server cannot be used.
pub(super) fn server(entry: &Value, root: &Path, data_dir: &Path) -> Result<Value, String> {
    let entry = entry.as_object().ok_or("it is not an object")?;
    let (server, known_keys): (_, &[&str]) = match str_of(field(entry, "type")) {
        "stdio" => (program(entry, root, data_dir)?, &["type", "command", "args", "env", "cwd"]),
        "streamable-http" => (remote(entry, "http")?, &["type", "url", "headers"]),
        "sse" => (remote(entry, "sse")?, &["type", "url", "headers"]),
        _ => return Err("its type must be stdio, streamable-http or sse".into()),
    };
    match entries(entry).find(|(key, ..)| !known_keys.contains(&key.as_str())) {
        Some((_, written_key, _)) => Err(format!("Agent Plugins 1.0 has no key {written_key} for it")),
        None => Ok(server),
    }
}

/// The variables that stand for the plugin's folders.
pub(super) fn variables(root: &Path, data_dir: &Path) -> Vec<(String, String)> {
    let variable = |name: &str, folder: &Path| (name.to_owned(), folder.to_string_lossy().into_owned());
    vec![variable("PLUGIN_ROOT", root), variable("PLUGIN_DATA", data_dir)]
}

fn program(entry: &Object, root: &Path, data_dir: &Path) -> Result<Value, String> {
    let variables = variables(root, data_dir);
    let command = match str_of(field(entry, "command")) {
        path if path.starts_with("./") => path_in(root, path)?,
        name if !name.is_empty() && !name.contains(['/', '\\']) => name.to_owned(),
        _ => return Err("its command must be a program's name, or a path that starts with ./".into()),
    };
    let cwd = match field(entry, "cwd") {
        Value::Null => path_in(root, ".")?,
        written => working_dir(str_of(written), root, data_dir)?,
    };
    let args: Option<Vec<String>> =
        serde_json::from_value(field(entry, "args").clone()).map_err(|_| "its args must be a list of texts")?;
    let args: Vec<_> = args.iter().flatten().map(|arg| expand::escape(&substitute(arg, &variables))).collect();
    let mut env = texts(entry, "env", &variables)?;
    env.extend(variables.iter().map(|(name, value)| (name.clone(), expand::escape(value).into())));
    Ok(json!({"command": expand::escape(&command), "args": args, "env": env, "cwd": expand::escape(&cwd)}))
}

fn working_dir(written: &str, root: &Path, data_dir: &Path) -> Result<String, String> {
    let (start, rest) = written.split_once('/').unwrap_or((written, ""));
    match start {
        "." | "${PLUGIN_ROOT}" => path_in(root, rest),
        "${PLUGIN_DATA}" => path_in(&crate::dirs::real_path(data_dir), rest),
        _ => Err("its cwd must start with ./, ${PLUGIN_ROOT} or ${PLUGIN_DATA}".into()),
    }
}

fn path_in(folder: &Path, written: &str) -> Result<String, String> {
    let relative = names::inner_path(written).map_err(|failure| failure.message)?;
    let path = names::locate_in(folder, &relative).map_err(|failure| failure.message)?;
    Ok(path.to_string_lossy().into_owned())
}

fn remote(entry: &Object, transport: &str) -> Result<Value, String> {
    let url = str_of(field(entry, "url"));
    if !url.starts_with("https://") && !is_loopback(url) {
        return Err("its url must start with https://, unless it is on this machine".into());
    }
    let headers = texts(entry, "headers", &[])?;
    let may_sign_in = field(&headers, "authorization").is_null();
    Ok(json!({"type": transport, "url": expand::escape(url), "headers": headers, "oauth": may_sign_in}))
}

fn is_loopback(url: &str) -> bool {
    let Some(rest) = url.strip_prefix("http://") else { return false };
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The object of texts under `key`, as templates in which only the `variables` have been replaced.
fn texts(entry: &Object, key: &str, variables: &[(String, String)]) -> Result<Object, String> {
    let wrong_kind = || format!("its {key} must be an object of texts");
    let mut templates = Object::new();
    if field(entry, key).is_null() {
        return Ok(templates);
    }
    for (name, value) in field(entry, key).as_object().ok_or_else(wrong_kind)? {
        let text = substitute(value.as_str().ok_or_else(wrong_kind)?, variables);
        templates.insert(name.clone(), expand::escape(&text).into());
    }
    Ok(templates)
}
