//! Expands `$VAR` and `$(command)` in config values. A value before expansion is called a template, and it is read
//! like the body of a here-document in Bash.

use std::path::Path;
use std::time::Duration;

use brush_parser::ParserOptions;
use brush_parser::word::{self, Parameter, ParameterExpr as Expr, ParameterTestType, WordPiece};
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::text;
use crush_process::Shell;

/// A command gets long enough for a password manager to ask its owner.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_CAUSE_CHARS: usize = 512;
/// Brackets are limited because the parser's time doubles with each level of malformed nesting.
const MAX_BRACKETS: usize = 16;
const UNCLOSED: &str = "a ${, $( or ` is not closed";

/// A part of a template, after its variables have been replaced.
enum Segment {
    Text(String),
    /// A script, which stands for its output.
    Command(String),
}

/// Expands templates. Its errors name the setting and never quote the value, which may be an API key.
#[derive(Clone, Copy)]
pub(crate) struct Expander<'a> {
    pub env: &'a Environment,
    pub cwd: &'a Path,
    pub shell: &'a Shell,
}

impl Expander<'_> {
    /// Expands a template without running anything. It is `None` if the value depends on a command.
    pub(crate) fn without_commands(&self, setting: &str, template: &str) -> Result<Option<String>, Failure> {
        let segments = self.segments(template).map_err(|cause| cannot_resolve(setting, &cause))?;
        let mut value = String::new();
        for segment in segments {
            match segment {
                Segment::Text(text) => value.push_str(&text),
                Segment::Command(_) => return Ok(None),
            }
        }
        Ok(Some(value))
    }

    /// Expands a template, and runs its commands to do so.
    pub(crate) async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure> {
        let segments = self.segments(template).map_err(|cause| cannot_resolve(setting, &cause))?;
        let mut value = String::new();
        for segment in segments {
            let text = match segment {
                Segment::Text(text) => text,
                Segment::Command(script) => self.run(&script).await.map_err(|cause| cannot_resolve(setting, &cause))?,
            };
            value.push_str(&text);
        }
        Ok(value)
    }

    fn segments(&self, template: &str) -> Result<Vec<Segment>, String> {
        if !template.contains(['$', '`']) {
            return Ok(vec![Segment::Text(template.to_owned())]);
        }
        if template.matches(['(', '{']).count() > MAX_BRACKETS {
            return Err(format!("it has over {MAX_BRACKETS} brackets; move the command into a script"));
        }
        // A tilde is plain text in a template, and the parser would panic on one before a huge number.
        let options = ParserOptions { tilde_expansion_at_word_start: false, ..ParserOptions::default() };
        let pieces = word::parse_heredoc(template, &options).map_err(|_| UNCLOSED)?;

        let mut segments = Vec::new();
        for piece in pieces {
            let written = template.get(piece.start_index..piece.end_index).unwrap_or_default();
            let following = template.get(piece.end_index..).unwrap_or_default();
            match piece.piece {
                // The parser leaves the dollar sign of what it cannot close as a piece of its own.
                WordPiece::Text(text) if text == "$" && following.starts_with(['(', '{']) => {
                    return Err(UNCLOSED.into());
                }
                WordPiece::Text(text) => segments.push(Segment::Text(text)),
                WordPiece::EscapeSequence(text) => segments.push(Segment::Text(text.chars().skip(1).collect())),
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    segments.push(Segment::Command(script));
                }
                WordPiece::ParameterExpansion(expression) => segments.extend(self.parameter(&expression, written)?),
                _ => segments.push(left_to_shell(written)),
            }
        }
        Ok(segments)
    }

    /// Expands `$VAR`, `${VAR:-default}`, `${VAR:+alternative}` and `${VAR:?message}` without starting a process.
    /// Rarer forms are left to the shell, as they are `written`.
    fn parameter(&self, expression: &Expr, written: &str) -> Result<Vec<Segment>, String> {
        match expression {
            Expr::Parameter { parameter: Parameter::Named(name), indirect: false } => Ok(self.variable(name)),
            Expr::UseDefaultValues { parameter: Parameter::Named(name), indirect: false, test_type, default_value } => {
                if self.is_set(name, test_type) {
                    return Ok(self.variable(name));
                }
                self.segments(default_value.as_deref().unwrap_or_default())
            }
            Expr::UseAlternativeValue {
                parameter: Parameter::Named(name),
                indirect: false,
                test_type,
                alternative_value,
            } => {
                if !self.is_set(name, test_type) {
                    return Ok(Vec::new());
                }
                self.segments(alternative_value.as_deref().unwrap_or_default())
            }
            Expr::IndicateErrorIfNullOrUnset {
                parameter: Parameter::Named(name),
                indirect: false,
                test_type,
                error_message,
            } => {
                if self.is_set(name, test_type) {
                    return Ok(self.variable(name));
                }
                let message = error_message.as_deref().filter(|message| !message.is_empty()).unwrap_or("is not set");
                Err(format!("{name}: {message}"))
            }
            _ => Ok(vec![left_to_shell(written)]),
        }
    }

    fn variable(&self, name: &str) -> Vec<Segment> {
        vec![Segment::Text(self.env.get(name).unwrap_or_default().to_owned())]
    }

    /// An empty variable counts as set in `${VAR-x}`, but not in `${VAR:-x}`.
    fn is_set(&self, name: &str, test: &ParameterTestType) -> bool {
        self.env.get(name).is_some_and(|value| !value.is_empty() || matches!(test, ParameterTestType::Unset))
    }

    async fn run(&self, script: &str) -> Result<String, String> {
        let command = self.shell.command(script, self.cwd, self.env.iter());
        let output = crush_process::output(command, b"", COMMAND_TIMEOUT, MAX_OUTPUT_BYTES).await;
        let output = output.map_err(|error| format!("its command failed: {error}"))?;
        if output.code != 0 {
            return Err(format!("its command exited with {}: {}", output.code, output.stderr.text()));
        }
        if output.stdout.dropped() > 0 {
            return Err(format!("its command printed over {} MiB", MAX_OUTPUT_BYTES >> 20));
        }
        Ok(output.stdout.text().trim_end_matches(['\r', '\n']).to_owned())
    }
}

/// A template that expands to exactly `text`.
pub(crate) fn escape(text: &str) -> String {
    if !text.contains(['$', '`']) {
        return text.to_owned();
    }
    escape_all(text)
}

fn escape_all(text: &str) -> String {
    text.replace('\\', "\\\\").replace('$', "\\$").replace('`', "\\`")
}

/// Builds a template from plain text and references to variables.
#[derive(Default)]
pub(crate) struct Template {
    escaped: String,
    /// The text without escapes. A template with no dollar sign or backtick is taken as it is.
    plain: String,
}

impl Template {
    pub(crate) fn push_text(&mut self, text: &str) {
        self.escaped += &escape_all(text);
        self.plain += text;
    }

    pub(crate) fn push_variable(&mut self, name: &str) {
        self.escaped += &format!("${{{name}}}");
    }

    pub(crate) fn finish(self) -> String {
        if self.escaped.contains(['$', '`']) { self.escaped } else { self.plain }
    }
}

/// Whether a template looks as if it runs a command.
pub(crate) fn has_command(template: &str) -> bool {
    template.contains("$(") || template.contains('`')
}

/// The name after each dollar sign in a template, as in `$NAME` and `${NAME}`.
pub(crate) fn variable_names(template: &str) -> impl Iterator<Item = &str> {
    template.split('$').skip(1).map(|rest| leading_name(rest.trim_start_matches('{')))
}

/// The letters, digits and underscores at the start of `text`.
pub(crate) fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn left_to_shell(written: &str) -> Segment {
    Segment::Command(format!("printf %s \"{written}\""))
}

fn cannot_resolve(setting: &str, cause: &str) -> Failure {
    Failure::new(format!("cannot resolve {setting}: {}", text::one_line(cause, MAX_CAUSE_CHARS)))
        .hint("for a literal dollar sign, write \\\\$ in crush.json, or '\\$' in a crushrc")
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn expand(template: &str) -> Result<String, String> {
        let env = [("PATH", "/usr/bin:/bin"), ("A", "a b"), ("EMPTY", "")].into_iter().collect();
        let expander = Expander { env: &env, cwd: Path::new("/"), shell: &Shell::default() };
        expander.expand("key", template).await.map_err(|failure| failure.message)
    }

    #[tokio::test]
    async fn values_read_like_a_here_document() {
        for (template, expected) in [
            ("$A-${A}-$UNSET", "a b-a b-"),
            ("${EMPTY:-$A} ${EMPTY-x}${A:+yes}${UNSET:+no}", "a b yes"),
            (r#"C:\Users\x {"it's": "$A"} \$A * ~"#, r#"C:\Users\x {"it's": "a b"} $A * ~"#),
            ("Bearer $(printf '%s\\n\\n' \"$A\") `echo c`", "Bearer a b c"),
            ("${A% *}$((1 + 2))", "a3"),
            ("price: 5$", "price: 5$"),
            ("${UNSET:-~99999999999999999999999}", "~99999999999999999999999"),
        ] {
            assert_eq!(expand(template).await.unwrap(), expected, "{template}");
        }
    }

    #[tokio::test]
    async fn a_failure_names_the_setting_and_not_its_value() {
        assert_eq!(
            expand("sk-1$(echo no >&2; exit 3)").await.unwrap_err(),
            "cannot resolve key: its command exited with 3: no"
        );
        assert_eq!(expand("${UNSET:?sign in}").await.unwrap_err(), "cannot resolve key: UNSET: sign in");
        assert!(expand("$(echo").await.unwrap_err().contains("not closed"));
    }
}
