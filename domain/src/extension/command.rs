//! Custom commands: prompts that users keep, with named arguments.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::extension::skill::Source;
use crate::failure::Failure;
use crate::text;

/// The argument that takes the remaining words, wherever it stands.
const REST: &str = "ARGUMENTS";
const MAX_LISTED: usize = 30;
const MCP: &str = "mcp";

/// A command or a skill that a user can pick.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub description: String,
}

/// The id of the file at `relative` in a commands folder: `git/commit.md` gives `user:git:commit`.
pub fn id(source: Source, relative: &Path) -> String {
    let name = relative.with_extension("").to_string_lossy().replace('/', ":").replace(char::is_whitespace, "-");
    format!("{}:{name}", source.prefix())
}

/// The id of an MCP server's prompt.
pub fn of_server(server: &str, prompt: &str) -> String {
    format!("{MCP}:{server}:{prompt}").replace(char::is_whitespace, "-")
}

pub fn is_of_a_server(id: &str) -> bool {
    id.split_once(':').is_some_and(|(prefix, _)| prefix == MCP)
}

pub fn unknown(id: &str, known: &[Listed]) -> Failure {
    let ids = || known.iter().map(|listed| listed.id.as_str());
    let more = if known.len() > MAX_LISTED { ", …" } else { "" };
    let all = format!("the commands are /{}{more}", ids().take(MAX_LISTED).collect::<Vec<_>>().join(", /"));
    Failure::new(format!("there is no command /{}", text::one_line(id, 100))).hint(match text::nearest(id, ids()) {
        _ if known.is_empty() => "add a Markdown file to ~/.config/crush/commands or .crush/commands".to_owned(),
        Some(nearest) => format!("did you mean /{nearest}? In all, {all}"),
        None => all,
    })
}

/// A prompt that names a command, such as `/user:review FILE=a.rs`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub id: String,
    /// Each keeps the space after it, so that text which is taken whole keeps its layout.
    words: Vec<String>,
}

impl Invocation {
    pub fn of(id: &str) -> Self {
        Self { id: id.to_owned(), words: Vec::new() }
    }

    /// `None` for any other prompt. The first part is split into words; each later one is a word, as a shell gave it.
    pub fn parse(parts: &[String]) -> Option<Self> {
        let (first, others) = parts.split_first()?;
        let line = first.trim().strip_prefix('/')?;
        let (id, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (prefix, _) = id.split_once(':')?;
        if ![Source::User.prefix(), Source::Project.prefix(), MCP].contains(&prefix) {
            return None;
        }
        let mut words: Vec<String> = Vec::new();
        for piece in format!("{rest} ").trim_start().split_inclusive(char::is_whitespace) {
            match words.last_mut() {
                Some(word) if piece.trim().is_empty() => word.push_str(piece),
                _ => words.push(piece.to_owned()),
            }
        }
        words.extend(others.iter().map(|word| format!("{word} ")));
        Some(Self { id: id.to_owned(), words })
    }

    /// All that follows the id.
    pub fn text(&self) -> String {
        self.words.concat().trim_end().to_owned()
    }

    /// `NAME=value` sets an argument. Other words fill the open ones in order, and the last takes all
    /// that remain. With none open, they are added to the prompt.
    pub fn bind(&self, template: &str) -> Form {
        let mut arguments: Vec<Argument> = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for name in argument_names(template).map(|range| &template[range]).filter(|name| seen.insert(*name)) {
            arguments.push(Argument { name: name.to_owned(), value: None, is_optional: false });
        }
        Form { template: Some(template.to_owned()), ..self.fill(arguments) }
    }

    /// The same for a prompt whose text its server makes.
    pub fn fill(&self, mut arguments: Vec<Argument>) -> Form {
        let mut positional = Vec::new();
        for word in &self.words {
            let named = word
                .split_once('=')
                .and_then(|(name, value)| Some((arguments.iter_mut().find(|argument| argument.name == name)?, value)));
            match named {
                Some((argument, value)) => argument.value = Some(value.trim_end().to_owned()),
                None => positional.push(word.as_str()),
            }
        }
        let mut unset: Vec<_> = arguments.iter_mut().filter(|argument| argument.value.is_none()).collect();
        unset.sort_by_key(|argument| argument.name == REST);
        let (mut positional, last) = (positional.into_iter(), unset.pop());
        for (argument, word) in unset.into_iter().zip(&mut positional) {
            argument.value = Some(word.trim_end().to_owned());
        }
        let mut rest = (positional.len() > 0).then(|| positional.collect::<String>().trim_end().to_owned());
        if let Some(last) = last {
            last.value = rest.take();
        }
        Form { id: self.id.clone(), template: None, arguments, addition: rest }
    }
}

/// A command with its arguments, as far as they are known.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    pub id: String,
    /// In order of appearance.
    pub arguments: Vec<Argument>,
    template: Option<String>,
    /// Words that no argument took.
    pub addition: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: Option<String>,
    pub is_optional: bool,
}

impl Form {
    /// Whole names are replaced in one pass, so a value is never searched for names.
    pub fn prompt(&self) -> Result<String, Failure> {
        let template = self.template.as_ref().ok_or_else(|| self.incomplete())?;
        let (mut prompt, mut copied) = (String::new(), 0);
        for range in argument_names(template) {
            let argument = self.arguments.iter().find(|argument| argument.name == template[range.clone()]);
            let value = argument.and_then(|argument| argument.value.as_deref()).ok_or_else(|| self.incomplete())?;
            prompt.extend([&template[copied..range.start - 1], value]);
            copied = range.end;
        }
        prompt.push_str(&template[copied..]);
        prompt.extend(self.addition.iter().flat_map(|addition| ["\n\n", addition]));
        Ok(prompt)
    }

    pub fn missing(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.value.is_none() && !argument.is_optional)
    }

    /// What to ask for once the form of a server's prompt is filled in.
    pub fn invocation(&self) -> Option<Invocation> {
        let word =
            |Argument { name, value, .. }: &Argument| format!("{name}={} ", value.as_deref().unwrap_or_default());
        let is_ready = self.template.is_none() && self.missing().next().is_none();
        is_ready.then(|| Invocation { id: self.id.clone(), words: self.arguments.iter().map(word).collect() })
    }

    fn incomplete(&self) -> Failure {
        let missing = self.missing();
        let missing: Vec<_> = missing.map(|argument| argument.name.as_str()).collect();
        let usage: String = self.arguments.iter().flat_map(|argument| [" ", &argument.name, "=…"]).collect();
        Failure::new(format!("/{} needs a value for {}", self.id, missing.join(", ")))
            .hint(format!("write /{}{usage}", self.id))
    }
}

/// Where the names of arguments are, each just after its `$`.
fn argument_names(template: &str) -> impl Iterator<Item = Range<usize>> {
    template.match_indices('$').filter_map(|(dollar, _)| {
        let rest = &template[dollar + 1..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let name = &rest[..length];
        let is_name = name.starts_with(|c: char| c.is_ascii_uppercase()) && !name.contains(char::is_lowercase);
        is_name.then_some(dollar + 1..dollar + 1 + length)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(parts: &[&str]) -> Option<Invocation> {
        Invocation::parse(&parts.iter().map(|part| (*part).to_owned()).collect::<Vec<_>>())
    }

    fn expand(template: &str, parts: &[&str]) -> String {
        parse(parts).unwrap().bind(template).prompt().unwrap_or_else(|failure| failure.to_string())
    }

    #[test]
    fn whole_names_are_replaced_once() {
        let template = "$FILE, $FILE_NAME, $FILE. $1 ${X} $Path $";
        let words = ["/user:a", "FILE_NAME=b", "FILE=$FILE_NAME"];
        assert_eq!(expand(template, &words), "$FILE_NAME, b, $FILE_NAME. $1 ${X} $Path $");
    }

    #[test]
    fn positional_words_fill_the_unset_arguments() {
        assert_eq!(expand("$A|$B|$C", &["/user:a", "one word", "B=", "x=1", "more"]), "one word||x=1 more");
        assert_eq!(expand("$ARGUMENTS|$A", &["/user:a  한  two\n  lines", "too"]), "two\n  lines too|한");
        assert_eq!(expand("Review.", &["/project:a", "A=1", "gently"]), "Review.\n\nA=1 gently");
        let missing = "/user:a needs a value for B, C\nhint: write /user:a A=… B=… C=…";
        assert_eq!(expand("$A $B $C", &["/user:a", "1"]), missing);
    }

    #[test]
    fn only_the_two_prefixes_name_a_command() {
        for prompt in ["/etc/hosts is odd", "/usr/lib:/lib", "/user", "user:a", "see /user:a", "/user/x:1"] {
            assert_eq!(parse(&[prompt]), None, "{prompt}");
        }
        assert_eq!(id(Source::User, Path::new("git/my v1.2.MD")), "user:git:my-v1.2");
    }
}
