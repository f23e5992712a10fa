//! Parses the arguments of `grep`, `rg` and `git grep`, to tell what they search and whether they do anything else.

/// A program that searches files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Searcher {
    Grep,
    Ripgrep,
    Git,
}

/// A group of command-line options.
struct OptionSet {
    /// The letters of the short options.
    short: &'static str,
    /// The names of the long options, separated by spaces.
    long: &'static str,
}

/// The options of one program that matter to permissions.
struct Options {
    /// Options that take a value, which may be the next word.
    valued: OptionSet,
    /// Options that read files which are not searched, or follow links.
    reading_more: OptionSet,
    /// Options that start another program.
    running: OptionSet,
    /// Options with which no line of a file is printed.
    names_only: OptionSet,
}

const GREP: Options = Options {
    valued: OptionSet {
        short: "ABCDdefm",
        long: "after-context before-context binary-files context devices directories exclude exclude-dir exclude-from file include \
         max-count regexp",
    },
    reading_more: OptionSet { short: "RSdf", long: "dereference-recursive directories exclude-from file" },
    running: OptionSet { short: "", long: "filter pager save-config view" },
    names_only: OptionSet { short: "Lclq", long: "count files-with-matches files-without-match quiet silent" },
};
const RIPGREP: Options = Options {
    valued: OptionSet {
        short: "ABCEMTdefgjmrt",
        long: "after-context before-context color context file glob iglob ignore-file max-columns max-count \
         max-depth max-filesize regexp replace sort sortr threads type type-add type-not",
    },
    reading_more: OptionSet { short: "Lf", long: "file follow ignore-file" },
    running: OptionSet { short: "z", long: "hostname-bin pre search-zip" },
    names_only: OptionSet {
        short: "clq",
        long: "count count-matches files files-with-matches files-without-match quiet",
    },
};
const GIT: Options = Options {
    valued: OptionSet { short: "ABCefm", long: "after-context before-context context max-count max-depth threads" },
    reading_more: OptionSet { short: "f", long: "no-index" },
    running: OptionSet { short: "O", long: "ext-grep help open-files-in-pager textconv" },
    names_only: OptionSet { short: "Lclq", long: "count files-with-matches files-without-match name-only quiet" },
};

/// What the arguments of one search ask for.
#[derive(Debug, Default)]
pub(super) struct SearchCommand<'a> {
    /// The files and folders to search, without the pattern.
    paths: Vec<&'a str>,
    /// Whether an option supplies the pattern, so that the first operand is a path.
    has_pattern_option: bool,
    reads_more: bool,
    pub runs_a_program: bool,
    pub is_recursive: bool,
    pub prints_only_names: bool,
}

impl<'a> SearchCommand<'a> {
    pub(super) fn parse(searcher: Searcher, arguments: &[&'a str]) -> Self {
        let options = match searcher {
            Searcher::Grep => &GREP,
            Searcher::Ripgrep => &RIPGREP,
            Searcher::Git => &GIT,
        };
        let mut command = Self { is_recursive: searcher != Searcher::Grep, ..Self::default() };
        let mut are_options_over = false;
        let mut arguments = arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            let takes_next_word = if argument == "--" {
                are_options_over = true;
                false
            } else if are_options_over || argument == "-" || !argument.starts_with('-') {
                // The `--` may have been the value of an option that we do not know.
                command.runs_a_program |= names_running_option(argument, options);
                command.paths.push(argument);
                false
            } else if let Some(option) = argument.strip_prefix("--") {
                command.record_long_option(option, options)
            } else {
                command.record_short_options(&argument[1..], options)
            };
            if takes_next_word && let Some(value) = arguments.next() {
                command.runs_a_program |= names_running_option(value, options);
            }
        }
        if !command.has_pattern_option && !command.paths.is_empty() {
            command.paths.remove(0);
        }
        command
    }

    /// Records a long option, and returns whether its value is the next word.
    fn record_long_option(&mut self, option: &str, options: &Options) -> bool {
        let name = option.split('=').next().unwrap_or(option);
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        // Long options may be abbreviated, unless the short form is an option of its own.
        let is_whole = is_among(options.valued.long) || is_among(options.names_only.long) || name == "text";
        let may_be_among = |names: &str| is_among(names) || (!is_whole && abbreviates_any(name, names));
        self.has_pattern_option |= may_be_among("file files regexp");
        self.is_recursive |= may_be_among("dereference-recursive directories recursive");
        self.reads_more |= may_be_among(options.reading_more.long);
        self.runs_a_program |= may_be_among(options.running.long);
        self.prints_only_names |= is_among(options.names_only.long);
        is_among(options.valued.long) && !option.contains('=')
    }

    /// Records a group of short options, and returns whether the last one's value is the next word.
    fn record_short_options(&mut self, letters: &str, options: &Options) -> bool {
        for (index, letter) in letters.char_indices() {
            self.has_pattern_option |= "ef".contains(letter);
            self.is_recursive |= "Rdr".contains(letter);
            self.reads_more |= options.reading_more.short.contains(letter);
            self.runs_a_program |= options.running.short.contains(letter);
            self.prints_only_names |= options.names_only.short.contains(letter);
            if options.valued.short.contains(letter) {
                return index + 1 == letters.len();
            }
        }
        false
    }

    /// Returns the paths that the command searches, or `None` if it reads or runs anything else.
    pub(super) fn paths_read(self) -> Option<Vec<&'a str>> {
        if self.reads_more || self.runs_a_program { None } else { Some(self.paths) }
    }
}

fn abbreviates_any(name: &str, names: &str) -> bool {
    !name.is_empty() && names.split(' ').any(|known| known.starts_with(name))
}

/// Whether a word that was not taken for an option would start a program if it were one.
fn names_running_option(word: &str, options: &Options) -> bool {
    match word.strip_prefix("--") {
        Some(option) => abbreviates_any(option.split('=').next().unwrap_or(option), options.running.long),
        None => word.starts_with('-') && word.contains(|letter| options.running.short.contains(letter)),
    }
}
