//! The arguments of `grep`, `rg` and `git grep`.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Searcher {
    Grep,
    Ripgrep,
    Git,
}

/// The options of one program that matter here. Long ones are separated by spaces.
struct Options {
    /// Those that take a value, which may be the next word.
    valued: (&'static str, &'static str),
    /// Those that read files which are not searched, or follow links.
    reading_more: (&'static str, &'static str),
    /// Those that start another program.
    running: (&'static str, &'static str),
    /// Those with which no line of a file is printed.
    names_only: (&'static str, &'static str),
}

const GREP: Options = Options {
    valued: (
        "ABCDdefm",
        "after-context before-context binary-files devices directories exclude exclude-dir exclude-from file include \
         max-count regexp",
    ),
    reading_more: ("RSdf", "dereference-recursive directories exclude-from file"),
    running: ("", "filter pager save-config view"),
    names_only: ("Lclq", "count files-with-matches files-without-match quiet silent"),
};
const RIPGREP: Options = Options {
    valued: (
        "ABCEMTdefgjmrt",
        "after-context before-context color context file glob iglob ignore-file max-count max-depth regexp replace \
         sort type type-not",
    ),
    reading_more: ("Lf", "file follow ignore-file"),
    running: ("z", "hostname-bin pre search-zip"),
    names_only: ("clq", "count count-matches files files-with-matches files-without-match quiet"),
};
const GIT: Options = Options {
    valued: ("ABCefm", "after-context before-context context max-count max-depth threads"),
    reading_more: ("f", "no-index"),
    running: ("O", "ext-grep help open-files-in-pager textconv"),
    names_only: ("Lclq", "count files-with-matches files-without-match name-only quiet"),
};

#[derive(Debug, Default)]
pub(super) struct SearchCommand<'a> {
    /// The files and folders to search, without the pattern.
    paths: Vec<&'a str>,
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
                command.note_long(option, options)
            } else {
                command.note_short(&argument[1..], options)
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

    /// Returns whether the option's value is the next word.
    fn note_long(&mut self, option: &str, options: &Options) -> bool {
        let name = option.split('=').next().unwrap_or(option);
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        // Long options may be abbreviated, unless the short form is an option of its own.
        let is_whole = is_among(options.valued.1) || is_among(options.names_only.1) || name == "text";
        let may_be_among = |names: &str| is_among(names) || (!is_whole && abbreviates_any(name, names));
        self.has_pattern_option |= may_be_among("file files regexp");
        self.is_recursive |= may_be_among("dereference-recursive directories recursive");
        self.reads_more |= may_be_among(options.reading_more.1);
        self.runs_a_program |= may_be_among(options.running.1);
        self.prints_only_names |= is_among(options.names_only.1);
        is_among(options.valued.1) && !option.contains('=')
    }

    /// Returns whether the last option's value is the next word.
    fn note_short(&mut self, letters: &str, options: &Options) -> bool {
        for (index, letter) in letters.char_indices() {
            self.has_pattern_option |= "ef".contains(letter);
            self.is_recursive |= "Rdr".contains(letter);
            self.reads_more |= options.reading_more.0.contains(letter);
            self.runs_a_program |= options.running.0.contains(letter);
            self.prints_only_names |= options.names_only.0.contains(letter);
            if options.valued.0.contains(letter) {
                return index + 1 == letters.len();
            }
        }
        false
    }

    /// The paths that it searches, if it does nothing else.
    pub(super) fn paths_read(self) -> Option<Vec<&'a str>> {
        (!self.reads_more && !self.runs_a_program).then_some(self.paths)
    }
}

fn abbreviates_any(name: &str, names: &str) -> bool {
    !name.is_empty() && names.split(' ').any(|known| known.starts_with(name))
}

/// Whether a word that was not taken for an option would start a program if it were one.
fn names_running_option(word: &str, options: &Options) -> bool {
    match word.strip_prefix("--") {
        Some(option) => abbreviates_any(option.split('=').next().unwrap_or(option), options.running.1),
        None => word.starts_with('-') && word.contains(|letter| options.running.0.contains(letter)),
    }
}
