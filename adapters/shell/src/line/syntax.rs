//! Walks the syntax tree of a shell line, and hands every command and redirection in it to the [`Recorder`].
//! All branches are walked, because any of them may run.

use std::path::Path;

use brush_parser::ParserOptions;
use brush_parser::ast::{
    AndOr, Assignment, AssignmentName, AssignmentValue, CaseClauseCommand, Command, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, CompoundList, ExtendedTestExpr, ForClauseCommand, IfClauseCommand, IoFileRedirectKind as Kind,
    IoFileRedirectTarget as Target, IoRedirect, Pipeline, RedirectList, SimpleCommand,
};
use crush_domain::environment::Environment;
use crush_domain::permission::{Inner, ShellLine, Word, inner_commands};

use super::parse::{self, MAX_NESTING};
use super::recorder::{Direction, Recorder};
use super::variables::Variables;
use super::words::{self, Evaluation};

/// The state of one walk: what is in scope at the current command, and the result so far.
pub(super) struct SyntaxWalker {
    recorder: Recorder,
    variables: Variables,
    options: ParserOptions,
    /// The assignments of the current command and of the wrappers around it, such as `env A=1`.
    assignments: Vec<Word>,
    /// How many scripts and wrappers enclose the current command.
    depth: usize,
    /// Whether any script so far has two parentheses with only blanks between them.
    has_spaced_parentheses: bool,
}

impl SyntaxWalker {
    pub(super) fn new(dir: &Path, env: &Environment) -> Self {
        Self {
            recorder: Recorder::new(dir),
            variables: Variables::new(env),
            options: ParserOptions::default(),
            assignments: Vec::new(),
            depth: 0,
            has_spaced_parentheses: false,
        }
    }

    pub(super) fn finish(self) -> ShellLine {
        self.recorder.finish()
    }

    /// Parses and walks the whole line, or a script inside it such as a command substitution.
    pub(super) fn walk_script(&mut self, text: &str) {
        self.has_spaced_parentheses |= text.split(['(', ')']).any(is_blank_gap);
        if self.depth >= MAX_NESTING {
            self.recorder.mark_opaque();
            return;
        }
        let Some(program) = parse::program(text, &self.options) else {
            self.recorder.mark_opaque();
            self.recorder.mark_unknown_paths();
            return;
        };
        self.depth += 1;
        for list in &program.complete_commands {
            self.walk_list(list);
        }
        self.depth -= 1;
    }

    fn walk_list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            let and_or_list = &item.0;
            self.walk_pipeline(&and_or_list.first);
            for AndOr::And(pipeline) | AndOr::Or(pipeline) in &and_or_list.additional {
                self.walk_pipeline(pipeline);
            }
        }
    }

    fn walk_pipeline(&mut self, pipeline: &Pipeline) {
        for command in &pipeline.seq {
            self.walk_command(command);
        }
    }

    fn walk_command(&mut self, command: &Command) {
        match command {
            Command::Simple(simple) => self.walk_simple(simple),
            Command::Compound(compound, redirects) => {
                self.walk_redirects(redirects.as_ref());
                self.walk_compound(compound);
            }
            Command::Function(function) => {
                self.recorder.mark_scripted();
                self.walk_redirects(function.body.1.as_ref());
                self.walk_compound(&function.body.0);
            }
            Command::ExtendedTest(test, redirects) => {
                self.recorder.mark_scripted();
                self.walk_redirects(redirects.as_ref());
                self.walk_test(&test.expr);
            }
        }
    }

    fn walk_compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.walk_list(&group.list),
            CompoundCommand::Subshell(subshell) => self.walk_list(&subshell.list),
            CompoundCommand::IfClause(clause) => self.walk_if(clause),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.walk_loop(&[&clause.0, &clause.1.list]);
            }
            CompoundCommand::ForClause(clause) => self.walk_for(clause),
            CompoundCommand::CaseClause(clause) => self.walk_case(clause),
            // The parser takes `( ( cmd ) )` for arithmetic, but bash runs it.
            CompoundCommand::Arithmetic(_) if self.has_spaced_parentheses => self.recorder.mark_opaque(),
            CompoundCommand::Arithmetic(arithmetic) => self.note_expression(&arithmetic.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                for expression in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    self.note_expression(&expression.value);
                }
                self.walk_loop(&[&clause.body.list]);
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.recorder.mark_scripted();
                self.walk_command(&coprocess.body);
            }
        }
    }

    fn walk_if(&mut self, clause: &IfClauseCommand) {
        self.walk_list(&clause.condition);
        self.walk_list(&clause.then);
        for branch in clause.elses.as_deref().unwrap_or_default() {
            if let Some(condition) = &branch.condition {
                self.walk_list(condition);
            }
            self.walk_list(&branch.body);
        }
    }

    fn walk_for(&mut self, clause: &ForClauseCommand) {
        // Such a name may be that of a variable, like PATH, which changes what later commands do.
        if clause.variable_name.contains(|c: char| c.is_ascii_uppercase() || c == '_') {
            self.recorder.mark_scripted();
        }
        let mut values = Vec::new();
        for value in clause.values.as_deref().unwrap_or_default() {
            values.push(self.walk_word(&value.value));
        }
        self.variables.assign(&clause.variable_name, &values);
        self.walk_loop(&[&clause.body.list]);
    }

    fn walk_case(&mut self, clause: &CaseClauseCommand) {
        for pattern in clause.cases.iter().flat_map(|case| &case.patterns) {
            self.walk_word(&pattern.value);
        }
        self.walk_word(&clause.value.value);
        for case in &clause.cases {
            if let Some(body) = &case.cmd {
                self.walk_list(body);
            }
        }
    }

    /// Walks the parts of a loop once. A `cd` among them marks the line, because repeating it can lead anywhere.
    fn walk_loop(&mut self, parts: &[&CompoundList]) {
        let dirs_before = self.recorder.dir_count();
        for part in parts {
            self.walk_list(part);
        }
        if self.recorder.dir_count() > dirs_before {
            self.recorder.mark_scripted();
        }
    }

    /// Walks the inside of `[[ … ]]`.
    fn walk_test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.walk_test(left);
                self.walk_test(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.walk_test(inner),
            ExtendedTestExpr::UnaryTest(_, operand) => self.note_expression(&operand.value),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.note_expression(&left.value);
                self.note_expression(&right.value);
            }
        }
    }

    /// Notes text that bash evaluates in ways that we do not follow.
    fn note_expression(&mut self, source: &str) {
        self.recorder.mark_scripted();
        if words::may_run_commands(source) {
            self.recorder.mark_opaque();
        }
    }

    fn walk_simple(&mut self, command: &SimpleCommand) {
        let mut assignments = Vec::new();
        let mut words = Vec::new();
        if let Some(prefix) = &command.prefix {
            assignments = self.walk_items(&prefix.0);
        }
        if let Some(name) = &command.word_or_name {
            words.push(self.walk_word(&name.value));
        }
        if let Some(suffix) = &command.suffix {
            words.extend(self.walk_items(&suffix.0));
        }
        if !assignments.is_empty() || !words.is_empty() {
            self.record_command(assignments, words);
        }
    }

    /// Records a command, and then those that it runs in turn if it is a wrapper such as `sudo`, `xargs` or `sh -c`.
    fn record_command(&mut self, assignments: Vec<Word>, words: Vec<Word>) {
        let inherited_count = self.assignments.len();
        self.assignments.extend(assignments);
        let wrapped = inner_commands(&words);
        self.recorder.add_command(self.assignments.clone(), words, self.variables.home());
        for inner in wrapped {
            match inner {
                Inner::Command { .. } if self.depth >= MAX_NESTING => self.recorder.mark_opaque(),
                Inner::Command { assignments, words } => {
                    self.depth += 1;
                    self.record_command(assignments, words);
                    self.depth -= 1;
                }
                Inner::Script(text) => self.walk_script(&text),
                Inner::Unknown => self.recorder.mark_opaque(),
            }
        }
        self.assignments.truncate(inherited_count);
    }

    /// Walks what stands before or after a command's name, and returns the words among it.
    fn walk_items(&mut self, items: &[Item]) -> Vec<Word> {
        let mut words = Vec::new();
        for item in items {
            match item {
                Item::Word(word) => words.push(self.walk_word(&word.value)),
                Item::AssignmentWord(assignment, word) => {
                    self.note_assignment(assignment);
                    words.push(self.walk_word(&word.value));
                }
                Item::ProcessSubstitution(_, subshell) => {
                    self.walk_list(&subshell.list);
                    words.push(Word::Dynamic);
                }
                Item::IoRedirect(redirect) => self.walk_redirect(redirect),
            }
        }
        words
    }

    fn note_assignment(&mut self, assignment: &Assignment) {
        let AssignmentName::VariableName(name) = &assignment.name else {
            // The index of an array element is arithmetic.
            self.recorder.mark_scripted();
            return;
        };
        let AssignmentValue::Scalar(source) = &assignment.value else { return };
        // The caller walks the whole assignment as a word too, so its commands must not be recorded here as well.
        let has_commands = source.value.contains(['(', '`']);
        let value = if has_commands { Word::Dynamic } else { self.walk_word(&source.value) };
        self.variables.assign(name, &[value]);
    }

    fn walk_redirects(&mut self, redirects: Option<&RedirectList>) {
        let Some(redirects) = redirects else { return };
        for redirect in &redirects.0 {
            self.walk_redirect(redirect);
        }
    }

    fn walk_redirect(&mut self, redirect: &IoRedirect) {
        match redirect {
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => self.walk_list(&subshell.list),
            // `>&2` copies a descriptor, but `>&name` writes a file.
            IoRedirect::File(_, _, Target::Duplicate(word)) if is_descriptor(&word.value) => {}
            IoRedirect::File(_, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                let target = self.walk_word(&word.value);
                match kind {
                    Kind::Read | Kind::DuplicateInput => self.recorder.add_redirect(&target, Direction::Read),
                    Kind::ReadAndWrite => {
                        self.recorder.add_redirect(&target, Direction::Write);
                        self.recorder.add_redirect(&target, Direction::Read);
                    }
                    _ => self.recorder.add_redirect(&target, Direction::Write),
                }
            }
            IoRedirect::OutputAndError(word, _) => {
                let target = self.walk_word(&word.value);
                self.recorder.add_redirect(&target, Direction::Write);
            }
            IoRedirect::HereString(_, word) => {
                let input = self.walk_word(&word.value);
                self.note_inline_input(&input);
            }
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                let evaluation = words::evaluate_here_document(&document.doc.value, &self.options, &self.variables);
                let input = self.record_side_effects(evaluation);
                self.note_inline_input(&input);
            }
            IoRedirect::HereDocument(..) => {}
        }
    }

    /// Marks the line unless the input is literal, because `cat <<< "$KEY"` prints a variable that no argument names.
    fn note_inline_input(&mut self, input: &Word) {
        if input.literal().is_none() {
            self.recorder.mark_scripted();
        }
    }

    /// Walks the commands inside a word, and returns what is known of its value.
    fn walk_word(&mut self, source: &str) -> Word {
        let evaluation = words::evaluate_word(source, &self.options, &self.variables);
        self.record_side_effects(evaluation)
    }

    fn record_side_effects(&mut self, evaluation: Evaluation) -> Word {
        let Evaluation { word, effects } = evaluation;
        if effects.is_opaque {
            self.recorder.mark_opaque();
        }
        if effects.is_scripted {
            self.recorder.mark_scripted();
        }
        for script in &effects.scripts {
            self.walk_script(script);
        }
        word
    }
}

/// Whether the text is not empty, and holds only whitespace and line continuations.
fn is_blank_gap(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_whitespace() || c == '\\')
}

/// Whether the target of `>&` is a descriptor's number, or the `-` that closes one.
fn is_descriptor(target: &str) -> bool {
    target.chars().all(|c| c.is_ascii_digit() || c == '-')
}
