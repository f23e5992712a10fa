//! Custom commands, which are saved prompts with named arguments such as `$FILE`. An [`Invocation`] is what the user
//! typed, and a [`Form`] is the command with its arguments filled in.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::extension::skill::Source;
use crate::failure::Failure;
use crate::text;

/// The argument that takes the remaining words, wherever it stands.
const REST: &str = "ARGUMENTS";
/// The most commands that the hint for an unknown one lists.
const MAX_LISTED: usize = 30;
/// The prefix of the ids of MCP servers' prompts.
const MCP: &str = "mcp";

/// A command or a skill that a user can pick.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    /// A shorter name that leads to it too, such as `review` for `user:review`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    pub description: String,
}

impl Listed {
    pub fn is_named(&self, name: &str) -> bool {
        std::iter::once(&self.id).chain(&self.alias).any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// Returns the name of the file at `relative` in a commands folder: `git/commit.md` gives `git:commit`.
pub fn name(relative: &Path) -> String {
    let path = relative.with_extension("");
    path.to_string_lossy().replace(std::path::is_separator, ":").replace(char::is_whitespace, "-")
}

/// Returns the id of an MCP server's prompt.
pub fn of_server(server: &str, prompt: &str) -> String {
    format!("{MCP}:{server}:{prompt}").replace(char::is_whitespace, "-")
}

/// Whether `id` names an MCP server's prompt.
pub fn is_mcp_prompt(id: &str) -> bool {
    id.split_once(':').is_some_and(|(prefix, _)| prefix == MCP)
}

/// Returns the error for a command that does not exist, with a hint that lists those that do.
pub fn unknown(id: &str, known: &[Listed]) -> Failure {
    let ids = || known.iter().map(|listed| listed.id.as_str());
    let more = if known.len() > MAX_LISTED { ", …" } else { "" };
    let all = format!("the commands are /{}{more}", ids().take(MAX_LISTED).collect::<Vec<_>>().join(", /"));
    let hint = match text::nearest(id, ids()) {
        _ if known.is_empty() => "add a Markdown file to ~/.config/crush/commands or .crush/commands".to_owned(),
        Some(nearest) => format!("did you mean /{nearest}? In all, {all}"),
        None => all,
    };
    Failure::new(format!("there is no command /{}", text::one_line(id, 100))).hint(hint)
}

/// A prompt that names a command, such as `/user:review FILE=a.rs`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub id: String,
    /// The words after the id. Each keeps the whitespace after it, so that text which is taken whole keeps its layout.
    words: Vec<String>,
    /// The same words as a shell would split them, without their quotes.
    #[serde(default)]
    positional: Vec<String>,
}

impl Invocation {
    /// Creates an invocation without arguments.
    pub fn of(id: &str) -> Self {
        Self { id: id.to_owned(), words: Vec::new(), positional: Vec::new() }
    }

    /// Parses a prompt, or returns `None` if it cannot name a command. The first part is split into words. Each later
    /// part is one word, since a shell has split those already.
    pub fn parse(parts: &[String]) -> Option<Self> {
        let (first, others) = parts.split_first()?;
        let line = first.trim().strip_prefix('/')?;
        let (id, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // A prompt may start with a path.
        if id.is_empty() || (id.contains('/') && !has_source(id)) {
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
        let positional = [&split_at_quotes(rest)[..], others].concat();
        Some(Self { id: id.to_owned(), words, positional })
    }

    /// Whether the id says where the command comes from. Without that, a prompt such as `/tmp is full` is meant as
    /// text unless there is such a command.
    pub fn has_source(&self) -> bool {
        has_source(&self.id)
    }

    pub fn positional(&self) -> &[String] {
        &self.positional
    }

    /// Returns the id and its arguments, as a user would type them.
    pub fn typed(&self) -> String {
        format!("/{} {}", self.id, self.text()).trim_end().to_owned()
    }

    /// Returns all that follows the id.
    pub fn text(&self) -> String {
        self.words.concat().trim_end().to_owned()
    }

    /// Fills in the arguments that `template` names, as [`Self::fill`] does.
    pub fn bind(&self, template: &str) -> Form {
        let mut arguments: Vec<Argument> = Vec::new();
        let mut seen = HashSet::new();
        for range in argument_names(template) {
            let name = &template[range];
            if !seen.insert(name) {
                continue;
            }
            arguments.push(Argument { name: name.to_owned(), value: None, is_optional: false });
        }
        Form { template: Some(template.to_owned()), ..self.fill(arguments) }
    }

    /// Gives values to `arguments`. A word `NAME=value` sets that argument. Other words fill the unset ones in order,
    /// and the last takes all that remain. If none is unset, the words are added to the prompt.
    pub fn fill(&self, mut arguments: Vec<Argument>) -> Form {
        let mut positional = Vec::new();
        for word in &self.words {
            if let Some((name, value)) = word.split_once('=')
                && let Some(argument) = arguments.iter_mut().find(|argument| argument.name == name)
            {
                argument.value = Some(value.trim_end().to_owned());
            } else {
                positional.push(word.as_str());
            }
        }

        let mut unset: Vec<_> = arguments.iter_mut().filter(|argument| argument.value.is_none()).collect();
        unset.sort_by_key(|argument| argument.name == REST);
        let last = unset.pop();
        let (taken, remaining) = positional.split_at(unset.len().min(positional.len()));
        for (argument, word) in unset.into_iter().zip(taken) {
            argument.value = Some(word.trim_end().to_owned());
        }
        let rest = if remaining.is_empty() { None } else { Some(remaining.concat().trim_end().to_owned()) };
        let mut addition = None;
        match last {
            Some(last) => last.value = rest,
            None => addition = rest,
        }
        Form { id: self.id.clone(), template: None, arguments, addition }
    }
}

/// A command with its arguments, as far as they are known.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    pub id: String,
    /// The command's arguments, in order of appearance.
    pub arguments: Vec<Argument>,
    /// The command's text. It is `None` for an MCP prompt, whose text the server makes.
    template: Option<String>,
    /// The words that no argument took, which are appended to the prompt.
    pub addition: Option<String>,
}

/// A named argument of a command, with its value if it has one yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: Option<String>,
    pub is_optional: bool,
}

impl Form {
    /// Returns the template with the arguments' values put in. Whole names are replaced in one pass, so a value is
    /// never searched for names.
    pub fn prompt(&self) -> Result<String, Failure> {
        let template = self.template.as_ref().ok_or_else(|| self.incomplete())?;
        let mut prompt = String::new();
        let mut copied = 0;
        for range in argument_names(template) {
            let argument = self.arguments.iter().find(|argument| argument.name == template[range.clone()]);
            let value = argument.and_then(|argument| argument.value.as_deref()).ok_or_else(|| self.incomplete())?;
            prompt.extend([&template[copied..range.start - 1], value]);
            copied = range.end;
        }
        prompt.push_str(&template[copied..]);
        if let Some(addition) = &self.addition {
            prompt.extend(["\n\n", addition]);
        }
        Ok(prompt)
    }

    /// Makes `$ARGUMENTS` empty if it has no value.
    #[must_use]
    pub fn with_empty_rest(mut self) -> Self {
        for argument in self.arguments.iter_mut().filter(|argument| argument.name == REST) {
            argument.value.get_or_insert_default();
        }
        self
    }

    /// Returns the required arguments that have no value yet.
    pub fn missing(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.value.is_none() && !argument.is_optional)
    }

    /// Returns the invocation to send for an MCP prompt, once all its required arguments have values.
    pub fn invocation(&self) -> Option<Invocation> {
        if self.template.is_some() || self.missing().next().is_some() {
            return None;
        }
        let mut words = Vec::new();
        for Argument { name, value, .. } in &self.arguments {
            words.push(format!("{name}={} ", value.as_deref().unwrap_or_default()));
        }
        Some(Invocation { words, ..Invocation::of(&self.id) })
    }

    fn incomplete(&self) -> Failure {
        let missing: Vec<_> = self.missing().map(|argument| argument.name.as_str()).collect();
        let usage: String = self.arguments.iter().flat_map(|argument| [" ", &argument.name, "=…"]).collect();
        Failure::new(format!("/{} needs a value for {}", self.id, missing.join(", ")))
            .hint(format!("write /{}{usage}", self.id))
    }
}

fn has_source(id: &str) -> bool {
    id.split_once(':')
        .is_some_and(|(prefix, _)| [Source::User.prefix(), Source::Project.prefix(), MCP].contains(&prefix))
}

/// Splits a text at the whitespace outside quotes. A shell's splitting would take `#12` for a comment, and drop the
/// backslashes of a path. If a quote stays open, as in `don't`, quotes are ordinary characters.
fn split_at_quotes(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    for c in text.chars() {
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            None if c.is_whitespace() => words.extend(word.take()),
            None if c == '"' || c == '\'' => {
                open_quote = Some(c);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    if open_quote.is_some() {
        return text.split_whitespace().map(str::to_owned).collect();
    }
    words.extend(word);
    words
}

/// Returns the ranges of the upper-case names that follow a `$` in `template`, without the `$`.
fn argument_names(template: &str) -> impl Iterator<Item = Range<usize>> {
    template.match_indices('$').filter_map(|(dollar, _)| {
        let rest = &template[dollar + 1..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let name = &rest[..length];
        let is_name = name.starts_with(|c: char| c.is_ascii_uppercase()) && !name.contains(char::is_lowercase);
        if is_name { Some(dollar + 1..dollar + 1 + length) } else { None }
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
    fn a_path_names_no_command() {
        for prompt in ["/etc/hosts is odd", "/usr/lib:/lib", "/", "user:a", "see /user:a", "/user/x:1"] {
            assert_eq!(parse(&[prompt]), None, "{prompt}");
        }
        assert_eq!(["/user", "/user:a", "/git:a"].map(|id| parse(&[id]).unwrap().has_source()), [false, true, false]);
        assert_eq!(name(Path::new("git/my v1.2.MD")), "git:my-v1.2");
    }

    #[test]
    fn the_remaining_words_may_be_none_where_nobody_can_be_asked() {
        let form = parse(&["/user:a", "x"]).unwrap().bind("$A: $ARGUMENTS.");
        assert!(form.prompt().is_err());
        assert_eq!(form.with_empty_rest().prompt().unwrap(), "x: .");
    }
}
