//! The command line of `jq`.

use jaq_json::write::Pp;
use jaq_json::{Val, read};

pub(super) const USAGE: &str = "usage: jq [-r -j -c -n -e -s -R -S -f] [--tab] [--indent N] \
    [--arg NAME TEXT] [--argjson NAME JSON] [--rawfile NAME FILE] [--slurpfile NAME FILE] [FILTER] [FILE…]";

#[derive(Default)]
pub(super) struct Arguments {
    pub filter: String,
    pub files: Vec<String>,
    pub variables: Vec<(String, Val)>,
    pub format: Pp,
    pub raw_output: bool,
    pub joins: bool,
    pub null_input: bool,
    pub raw_input: bool,
    pub slurps: bool,
    pub sets_status: bool,
    /// What to print in place of running.
    pub notice: Option<&'static str>,
    filter_is_file: bool,
}

impl Arguments {
    pub(super) fn parse(mut words: impl Iterator<Item = String>) -> Result<Self, String> {
        let mut this = Self::default();
        this.format.indent = Some("  ".into());
        while let Some(word) = words.next() {
            match word.strip_prefix('-') {
                Some("-") => this.files.extend(&mut words),
                Some(long) if long.starts_with('-') => this.apply_flag(&word, &mut words)?,
                Some(letters) if letters.starts_with(char::is_alphabetic) => {
                    letters.chars().try_for_each(|letter| this.apply_flag(&format!("-{letter}"), &mut words))?;
                }
                _ => this.files.push(word),
            }
        }
        this.filter = if this.files.is_empty() { ".".into() } else { this.files.remove(0) };
        if this.filter_is_file {
            this.filter = text_of(&this.filter)?;
        }
        this.format.sep_space = this.format.indent.is_some();
        Ok(this)
    }

    fn apply_flag(&mut self, flag: &str, words: &mut impl Iterator<Item = String>) -> Result<(), String> {
        let mut next = || words.next().ok_or_else(|| format!("{flag} lacks a value\n{USAGE}"));
        let invalid = |error: read::Error| format!("{flag}: invalid JSON: {error}");
        match flag {
            "-r" | "--raw-output" => self.raw_output = true,
            "-j" | "--join-output" => (self.raw_output, self.joins) = (true, true),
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
                self.format.indent = (width > 0).then(|| " ".repeat(width));
            }
            "--arg" => self.variables.push((next()?, next()?.into())),
            "--argjson" => self.variables.push((next()?, read::parse_single(next()?.as_bytes()).map_err(invalid)?)),
            "--rawfile" => self.variables.push((next()?, text_of(&next()?)?.into())),
            "--slurpfile" => {
                let (name, text) = (next()?, text_of(&next()?)?);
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
