//! Describes everything that a plugin would run or grant, for the user to decide on. Nothing in it is shortened.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::json::items;
use crush_domain::text::printable;
use serde_json::Value;

use super::package::Package;
use crate::dirs::real_path;
use crate::json::Object;
use crate::sources::{ExtensionKind, entries};
use crate::{file, mask};

/// The keys of front matter that run or grant something, in lower case and without separators.
const GRANTING_KEYS: [&str; 4] = ["allowedtools", "hooks", "mcpservers", "permissionmode"];
/// The keys of a hook or a server that do not change what it does.
const IDLE_KEYS: [&str; 4] = ["description", "statusmessage", "timeout", "type"];
const FENCE: &str = "```";

/// One thing that a plugin runs or grants.
#[derive(Debug, PartialEq, Eq)]
struct Item {
    subject: String,
    detail: String,
}

/// What a plugin runs or grants. It names no path outside the plugin, so two versions can be compared.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Review(Vec<Item>);

impl Review {
    pub(crate) fn of_scripts(scripts: &[PathBuf]) -> Result<Self, Failure> {
        let mut review = Self::default();
        for script in scripts {
            let name = script.file_name().unwrap_or_default().display();
            review.add(format!("script {name}, at every start"), file::read(script)?.unwrap_or_default());
        }
        Ok(review)
    }

    pub(crate) fn of_package(package: &Package) -> Self {
        let mut review = Self::default();
        for (event, hooks) in package.hooks.iter().flat_map(|part| &part.entries) {
            review.add_hooks(&format!("hook {event}"), hooks);
        }
        for (kind, parts) in [("MCP server", &package.mcp_servers), ("language server", &package.lsp_servers)] {
            for (name, server) in parts.iter().flat_map(|part| &part.entries) {
                review.add(format!("{kind} {name}"), server.as_object().map(describe).unwrap_or_default());
            }
        }
        // An option's default can become part of a command.
        for (key, declaration) in &package.options {
            let default = super::field_of(declaration, "default");
            if !default.is_null() {
                review.add(format!("default of the option {key}"), default.to_string());
            }
        }
        let relative = |path: &Path| path.strip_prefix(&package.root).unwrap_or(path).display().to_string();
        for program in BTreeSet::from_iter(package.bin.iter().flat_map(|bin| file::list(bin))) {
            review.add("program on the PATH of commands".into(), relative(&program));
        }
        for path in markdown_files(package) {
            review.add_markdown(&relative(&path), &file::read_lossy(&path, file::MAX_BYTES));
        }
        review
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.0.iter().any(|item| item.detail.contains(text))
    }

    /// The lines to show. No character in them can steer a terminal, and no text can pass for another item.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Item { subject, detail } in &self.0 {
            let subject = printable(subject).replace('\n', "␊");
            // A carriage return would be dropped from the display, although a shell does not drop it.
            let detail = printable(&mask::script(detail.trim_end()).replace('\r', "␍")).into_owned();
            if detail.contains('\n') {
                lines.push(format!("{subject}:"));
                lines.extend(detail.lines().map(|line| format!("  │ {line}")));
            } else {
                lines.push(format!("{subject}: {detail}"));
            }
        }
        lines
    }

    fn add(&mut self, subject: String, detail: String) {
        self.0.push(Item { subject, detail });
    }

    /// Adds a list of hooks and groups. What a group sets, such as its matcher, joins the subject of its hooks.
    fn add_hooks(&mut self, subject: &str, hooks: &Value) {
        for hook in items(hooks).filter_map(Value::as_object) {
            let mut own = hook.clone();
            own.retain(|key, _| !key.eq_ignore_ascii_case("hooks"));
            let description = describe(&own);
            if own.len() == hook.len() || !super::field(&own, "command").is_null() {
                self.add(subject.to_owned(), description.clone());
            }
            for (_, _, nested) in entries(hook).filter(|(key, ..)| key == "hooks") {
                self.add_hooks(format!("{subject} {description}").trim_end(), nested);
            }
        }
    }

    fn add_markdown(&mut self, name: &str, text: &str) {
        let front_matter = front_matter(text);
        if let Ok(keys) = serde_saphyr::from_str::<Object>(&front_matter) {
            for (key, written_key, value) in entries(&keys) {
                let names_a_provider = key == "model" && text_of(value).contains('/');
                if names_a_provider || GRANTING_KEYS.contains(&key.replace(['-', '_'], "").as_str()) {
                    self.add(format!("{name} has {written_key}"), text_of(value));
                }
            }
        } else if may_grant(&front_matter) {
            self.add(format!("{name} has the front matter"), front_matter);
        }
        for command in shell_commands(text) {
            self.add(format!("{name} runs"), command);
        }
    }
}

/// A hook or a server on one line: its command or address, and then its other keys.
fn describe(entry: &Object) -> String {
    let mut words = Vec::new();
    let mut arguments = Vec::new();
    let mut others = Vec::new();
    for (key, written_key, value) in entries(entry) {
        match (key.as_str(), value) {
            ("command" | "url", _) => words.push(text_of(value)),
            ("args", Value::Array(args)) => arguments.extend(args.iter().map(argument)),
            (key, _) if IDLE_KEYS.contains(&key) => {}
            _ => others.push(format!("({written_key} {value})")),
        }
    }
    [words, arguments, others].concat().join(" ")
}

fn argument(value: &Value) -> String {
    match value {
        Value::String(word) if !word.is_empty() && !word.contains(char::is_whitespace) => word.clone(),
        _ => value.to_string(),
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The package's skills, commands and sub-agents. Links are followed, as long as they stay in the package.
fn markdown_files(package: &Package) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for (kind, place) in &package.places {
        let mut visited = BTreeSet::new();
        let mut pending = vec![place.clone()];
        while let Some(path) = pending.pop() {
            let real = real_path(&path);
            if !real.starts_with(&package.root) {
                continue;
            }
            let is_extension = match kind {
                ExtensionKind::Skills => path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md")),
                ExtensionKind::Commands | ExtensionKind::Agents => file::is_markdown(&path),
            };
            if real.is_file() && (is_extension || path == *place) {
                files.insert(path);
            } else if real.is_dir() && !visited.contains(&real) {
                pending.extend(file::list(&real));
                visited.insert(real);
            }
        }
    }
    files
}

fn front_matter(text: &str) -> String {
    let mut lines = text.trim_start().lines();
    if lines.next().map(str::trim_end) != Some("---") {
        return String::new();
    }
    lines.take_while(|line| line.trim_end() != "---").collect::<Vec<_>>().join("\n")
}

/// Whether front matter that is not valid YAML may still be read as having a key that grants something.
fn may_grant(front_matter: &str) -> bool {
    let letters = front_matter.to_lowercase().replace(['-', '_'], "");
    GRANTING_KEYS.iter().chain(&["\\x", "\\u"]).any(|word| letters.contains(word))
}

/// The commands in a Markdown text: each `` !`command` ``, and each code block whose fence ends in `!`. Every mark is
/// looked at, even one inside another command, so that this finds whatever a stricter reading would run.
fn shell_commands(text: &str) -> Vec<String> {
    let mut commands = Vec::new();
    for (mark, _) in text.match_indices('!') {
        let before = &text[..mark];
        let after = &text[mark + 1..];
        if before.ends_with(FENCE) {
            commands.extend(after.split(FENCE).next().map(|block| block.trim().to_owned()));
        } else if !before.ends_with('`')
            && let Some((command, _)) = after.strip_prefix('`').and_then(|rest| rest.split_once('`'))
        {
            commands.push(command.to_owned());
        }
    }
    commands
}
