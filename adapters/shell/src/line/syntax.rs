//! Walks the grammar above the level of words.

use brush_parser::ast::{
    AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect, RedirectList,
    SimpleCommand,
};
use crush_domain::permission::Word;

use super::Reader;

impl Reader {
    pub(super) fn list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            let rest = item.0.additional.iter().map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
            for command in std::iter::once(&item.0.first).chain(rest).flat_map(|pipeline| &pipeline.seq) {
                self.stage(command);
            }
        }
    }

    fn stage(&mut self, command: &Command) {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref());
                self.compound(compound);
            }
            Command::Function(function) => {
                self.line.scripted = true;
                self.redirects(function.body.1.as_ref());
                self.compound(&function.body.0);
            }
            Command::ExtendedTest(test, redirects) => {
                self.line.scripted = true;
                self.redirects(redirects.as_ref());
                self.test(&test.expr);
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::IfClause(clause) => {
                let elses = clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).for_each(|list| self.list(list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.repeated(&[&clause.0, &clause.1.list]);
            }
            CompoundCommand::ForClause(clause) => {
                // The variable may be one, such as PATH, that changes what later commands do.
                self.line.scripted |= clause.variable_name.contains(|c: char| c.is_ascii_uppercase() || c == '_');
                let mut values = Vec::new();
                for value in clause.values.iter().flatten() {
                    values.push(self.word(&value.value));
                }
                self.note_variable(&clause.variable_name, &values);
                self.repeated(&[&clause.body.list]);
            }
            CompoundCommand::CaseClause(clause) => {
                for word in clause.cases.iter().flat_map(|case| &case.patterns).chain([&clause.value]) {
                    self.word(&word.value);
                }
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).for_each(|list| self.list(list));
            }
            // The parser takes `( ( cmd ) )` for arithmetic, and bash runs it.
            CompoundCommand::Arithmetic(_) if self.has_spaced_parentheses => self.line.opaque = true,
            CompoundCommand::Arithmetic(arithmetic) => self.evaluated(&arithmetic.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                for expression in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    self.evaluated(&expression.value);
                }
                self.repeated(&[&clause.body.list]);
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.line.scripted = true;
                self.stage(&coprocess.body);
            }
        }
    }

    /// A `cd` in a loop can lead anywhere.
    fn repeated(&mut self, lists: &[&CompoundList]) {
        let before = self.dirs.len();
        lists.iter().for_each(|list| self.list(list));
        self.line.scripted |= self.dirs.len() > before;
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left);
                self.test(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, operand) => self.evaluated(&operand.value),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.evaluated(&left.value);
                self.evaluated(&right.value);
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand) {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            assignments.extend(self.item(item));
        }
        words.extend(command.word_or_name.as_ref().map(|name| self.word(&name.value)));
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item));
        }
        if !assignments.is_empty() || !words.is_empty() {
            self.command(assignments, words);
        }
    }

    fn item(&mut self, item: &Item) -> Option<Word> {
        match item {
            Item::Word(word) => Some(self.word(&word.value)),
            Item::AssignmentWord(assignment, word) => {
                self.line.scripted |= matches!(assignment.name, AssignmentName::ArrayElementName(..));
                if let (AssignmentName::VariableName(name), AssignmentValue::Scalar(value)) =
                    (&assignment.name, &assignment.value)
                {
                    self.note_assignment(name, &value.value);
                }
                Some(self.word(&word.value))
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list);
                Some(Word::Dynamic)
            }
            Item::IoRedirect(redirect) => {
                self.redirect(redirect);
                None
            }
        }
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>) {
        redirects.into_iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        match redirect {
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => self.list(&subshell.list),
            // `>&2` copies a descriptor, but `>&name` writes a file.
            IoRedirect::File(_, _, Target::Duplicate(word))
                if word.value.chars().all(|c| c.is_ascii_digit() || c == '-') => {}
            IoRedirect::File(_, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                let target = self.word(&word.value);
                self.redirect_to(&target, !matches!(kind, Kind::Read | Kind::DuplicateInput));
                if matches!(kind, Kind::ReadAndWrite) {
                    self.redirect_to(&target, false);
                }
            }
            IoRedirect::OutputAndError(word, _) => {
                let target = self.word(&word.value);
                self.redirect_to(&target, true);
            }
            // `cat <<< "$KEY"` prints the environment without naming it in an argument.
            IoRedirect::HereString(_, word) => self.line.scripted |= self.word(&word.value).literal().is_none(),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                self.line.scripted |= self.here_document(&document.doc.value).literal().is_none();
            }
            IoRedirect::HereDocument(..) => {}
        }
    }
}
