//! `$VAR` and `$(command)` in config values, which are read like the body of a here-document.

use std::path::Path;
use std::time::Duration;

use brush_parser::ParserOptions;
use brush_parser::word::{self, Parameter, ParameterExpr as Expr, ParameterTestType, WordPiece};
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::text;
use crush_process::Shell;

/// Long enough for a password manager to ask its owner.
const COMMAND_LIMIT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_CAUSE_CHARS: usize = 512;
/// The parser's time doubles with each level of malformed nesting.
const MAX_BRACKETS: usize = 16;

enum Segment {
    Text(String),
    Command(String),
}

/// Errors name the setting and never quote its value, which may be a key.
#[derive(Clone, Copy)]
pub(crate) struct Expander<'a> {
    pub env: &'a Environment,
    pub cwd: &'a Path,
    pub shell: &'a Shell,
}

impl Expander<'_> {
    /// The value, or `None` if it takes a command to find out.
    pub(crate) fn without_commands(&self, setting: &str, template: &str) -> Result<Option<String>, Failure> {
        let segments = self.segments(template).map_err(|cause| failure(setting, &cause))?;
        Ok(segments
            .into_iter()
            .map(|segment| if let Segment::Text(text) = segment { Some(text) } else { None })
            .collect())
    }

    pub(crate) async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure> {
        let mut value = String::new();
        for segment in self.segments(template).map_err(|cause| failure(setting, &cause))? {
            value += &match segment {
                Segment::Text(text) => text,
                Segment::Command(script) => self.run(&script).await.map_err(|cause| failure(setting, &cause))?,
            };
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
        let unclosed = "a ${, $( or ` is not closed";
        let mut segments = Vec::new();
        // A tilde is text here, and the parser panics on one before a huge number.
        let options = ParserOptions { tilde_expansion_at_word_start: false, ..ParserOptions::default() };
        for piece in word::parse_heredoc(template, &options).map_err(|_| unclosed)? {
            let written = template.get(piece.start_index..piece.end_index).unwrap_or_default();
            let following = template.get(piece.end_index..).unwrap_or_default();
            let by_shell = || vec![Segment::Command(format!("printf %s \"{written}\""))];
            segments.extend(match &piece.piece {
                // The parser leaves the dollar sign of what it cannot close as a piece of its own.
                WordPiece::Text(text) if text == "$" && following.starts_with(['(', '{']) => {
                    return Err(unclosed.into());
                }
                WordPiece::Text(text) => vec![Segment::Text(text.clone())],
                WordPiece::EscapeSequence(text) => vec![Segment::Text(text.chars().skip(1).collect())],
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    vec![Segment::Command(script.clone())]
                }
                WordPiece::ParameterExpansion(expression) => self.parameter(expression)?.unwrap_or_else(by_shell),
                _ => by_shell(),
            });
        }
        Ok(segments)
    }

    /// The common forms are worked out here, so that they cost no process.
    fn parameter(&self, expression: &Expr) -> Result<Option<Vec<Segment>>, String> {
        let value = |name: &str| vec![Segment::Text(self.env.get(name).unwrap_or_default().to_owned())];
        let is_set = |name: &str, test: &ParameterTestType| {
            self.env.get(name).is_some_and(|value| !value.is_empty() || matches!(test, ParameterTestType::Unset))
        };
        let other = |text: &Option<String>| self.segments(text.as_deref().unwrap_or_default());
        Ok(Some(match expression {
            Expr::Parameter { parameter: Parameter::Named(name), indirect: false } => value(name),
            Expr::UseDefaultValues { parameter: Parameter::Named(name), indirect: false, test_type, default_value } => {
                if is_set(name, test_type) {
                    value(name)
                } else {
                    other(default_value)?
                }
            }
            Expr::UseAlternativeValue {
                parameter: Parameter::Named(name),
                indirect: false,
                test_type,
                alternative_value,
            } => {
                if is_set(name, test_type) {
                    other(alternative_value)?
                } else {
                    Vec::new()
                }
            }
            Expr::IndicateErrorIfNullOrUnset {
                parameter: Parameter::Named(name),
                indirect: false,
                test_type,
                error_message,
            } => {
                let message = error_message.as_deref().filter(|message| !message.is_empty()).unwrap_or("is not set");
                is_set(name, test_type).then(|| value(name)).ok_or_else(|| format!("{name}: {message}"))?
            }
            _ => return Ok(None),
        }))
    }

    async fn run(&self, script: &str) -> Result<String, String> {
        let command = self.shell.command(script, self.cwd, self.env.iter());
        let output = crush_process::output(command, b"", COMMAND_LIMIT, MAX_OUTPUT_BYTES).await;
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

fn failure(setting: &str, cause: &str) -> Failure {
    Failure::new(format!("cannot resolve {setting}: {}", text::one_line(cause, MAX_CAUSE_CHARS)))
        .hint("for a literal dollar sign, write \\\\$ in crush.json, or '\\$' in a crushrc")
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn expand(template: &str) -> Result<String, String> {
        let env = [("PATH", "/usr/bin:/bin"), ("A", "a b"), ("EMPTY", "")].into_iter().collect();
        Expander { env: &env, cwd: Path::new("/"), shell: &Shell::default() }
            .expand("key", template)
            .await
            .map_err(|failure| failure.message)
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
