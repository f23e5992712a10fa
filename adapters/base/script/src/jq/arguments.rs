//! Parses the command line of `jq`.

use jaq_json::write::Pp;
use jaq_json::{Val, read};

pub(super) const USAGE: &str = "usage: jq [-r -j -c -n -e -s -R -S -f] [--tab] [--indent N] \
    [--arg NAME TEXT] [--argjson NAME JSON] [--rawfile NAME FILE] [--slurpfile NAME FILE] [FILTER] [FILE…]";

/// What the command line asks for.
#[derive(Default)]
pub(super) struct Arguments {
    pub filter: String,
    pub files: Vec<String>,
    /// The filter's variables, by their names without the `$`.
    pub variables: Vec<(String, Val)>,
    /// How JSON is printed.
    pub format: Pp,
    pub raw_output: bool,
    /// Whether outputs are printed with no newline after them (`-j`).
    pub joins: bool,
    pub null_input: bool,
    pub raw_input: bool,
    /// Whether all inputs are read as one value (`-s`).
    pub slurps: bool,
    /// Whether the last output decides the exit status (`-e`).
    pub sets_status: bool,
    /// The help or version text, if that is to be printed and no filter run.
    pub notice: Option<&'static str>,
    filter_is_file: bool,
}

impl Arguments {
    pub(super) fn parse(mut words: impl Iterator<Item = String>) -> Result<Self, String> {
        let mut arguments = Self::default();
        arguments.format.indent = Some("  ".into());
        while let Some(word) = words.next() {
            match word.strip_prefix('-') {
                Some("-") => arguments.files.extend(&mut words),
                Some(long) if long.starts_with('-') => arguments.apply_flag(&word, &mut words)?,
                Some(letters) if letters.starts_with(char::is_alphabetic) => {
                    for letter in letters.chars() {
                        arguments.apply_flag(&format!("-{letter}"), &mut words)?;
                    }
                }
                _ => arguments.files.push(word),
            }
        }
        // The first word that is not a flag is the filter, and the rest are files.
        arguments.filter = if arguments.files.is_empty() { ".".into() } else { arguments.files.remove(0) };
        if arguments.filter_is_file {
            arguments.filter = text_of(&arguments.filter)?;
        }
        arguments.format.sep_space = arguments.format.indent.is_some();
        Ok(arguments)
    }

    /// Applies one flag, and takes its values from `words`.
    fn apply_flag(&mut self, flag: &str, words: &mut impl Iterator<Item = String>) -> Result<(), String> {
        let mut next = || words.next().ok_or_else(|| format!("{flag} lacks a value\n{USAGE}"));
        let invalid = |error: read::Error| format!("{flag}: invalid JSON: {error}");
        match flag {
            "-r" | "--raw-output" => self.raw_output = true,
            "-j" | "--join-output" => {
                self.raw_output = true;
                self.joins = true;
            }
            "-c" | "--compact-output" => self.format.indent = None,
            "-n" | "--null-input" => self.null_input = true,
            "-e" | "--exit-status" => self.sets_status = true,
            "-s" | "--slurp" => self.slurps = true,
            "-R" | "--raw-input" => self.raw_input = true,
            "-S" | "--sort-keys" => self.format.sort_keys = true,
            "-f" | "--from-file" => self.filter_is_file = true,
            // There is no colour to turn off.
            "-M" | "--monochrome-output" => {}
            "-h" | "--help" => self.notice = Some(USAGE),
            "-V" | "--version" => self.notice = Some("jq (jaq 3, built in)"),
            "--tab" => self.format.indent = Some("\t".into()),
            "--indent" => {
                let width = next()?.parse().ok().filter(|&width| width <= 7).ok_or("--indent takes 0 to 7")?;
                self.format.indent = if width == 0 { None } else { Some(" ".repeat(width)) };
            }
            "--arg" => {
                let name = next()?;
                let text = next()?;
                self.variables.push((name, text.into()));
            }
            "--argjson" => {
                let name = next()?;
                let value = read::parse_single(next()?.as_bytes()).map_err(invalid)?;
                self.variables.push((name, value));
            }
            "--rawfile" => {
                let name = next()?;
                let text = text_of(&next()?)?;
                self.variables.push((name, text.into()));
            }
            "--slurpfile" => {
                let name = next()?;
                let text = text_of(&next()?)?;
                let values = read::parse_many(text.as_bytes()).collect::<Result<_, _>>();
                self.variables.push((name, values.map_err(invalid)?));
            }
            _ => return Err(format!("unknown option {flag}\n{USAGE}")),
        }
        Ok(())
    }
}

fn text_of(file: &str) -> Result<String, String> {
    std::fs::read_to_string(file).map_err(|error| format!("cannot read {file}: {error}"))
}
