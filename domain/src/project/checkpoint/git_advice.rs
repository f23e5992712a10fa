//! Works out the git commands that the user must run before steps that moved `HEAD` can be undone or redone.
//!
//! Following the advice must never lose anything. So it uses commands that move `HEAD` and leave the files alone, and
//! undo then restores the files itself. `git reset --keep` and `git merge --abort` would discard uncommitted work that
//! the steps committed, or a conflict that the user has resolved since.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::head::{git_command_for, shell_quoted, short_commit};
use super::{Head, HeadMove, Operation, Step};

/// What the steps did to the `HEAD` of one repository.
#[derive(Default)]
struct HeadHistory<'a> {
    /// Every move, oldest first.
    moves: Vec<&'a HeadMove>,
    /// The first move that changed files.
    first_checkout: Option<Checkout<'a>>,
    /// The operation that was begun last, and the command that began it.
    operation: Option<(Operation, &'a str)>,
}

#[derive(Clone, Copy)]
struct Checkout<'a> {
    /// The position of the move among all the moves.
    position: usize,
    command: &'a str,
}

/// Where `HEAD` must go.
struct Destination<'a> {
    head: &'a Head,
    /// Whether somebody else has moved `HEAD` as well, so that it may be on commits that the steps did not make.
    has_foreign_moves: bool,
}

/// Returns a sentence for each repository whose `HEAD` must be moved, or whose operation must be ended, before these
/// steps can be undone or redone.
pub fn head_blockers(steps: &[Step], is_redo: bool, heads: &HashMap<PathBuf, Head>, cwd: &Path) -> Vec<String> {
    let mut blockers = Vec::new();
    for (repository, history) in histories(steps) {
        let Some(now) = heads.get(repository) else { continue };
        let mut problem = None;
        let mut actions = Vec::new();
        if let Some((operation, command)) = history.operation
            && now.operation == Some(operation)
            && !is_redo
        {
            let name = operation.subcommand();
            problem = Some(format!("`{command}` left `git {name}` in progress"));
            actions.push(format!("{name} --quit"));
            actions.push("reset -q".to_owned());
        }
        if let Some(checkout) = history.first_checkout {
            let destination =
                if is_redo { history.after_redo(checkout, now) } else { history.after_undo(checkout, now) };
            if let Some(destination) = destination {
                problem.get_or_insert(format!("`{}` changed files by moving git's HEAD", checkout.command));
                actions.extend(actions_to_reach(&destination, now));
            }
        }
        if let Some(problem) = problem {
            let git = git_command_for(repository, cwd);
            let commands: Vec<_> = actions.iter().map(|action| format!("{git} {action}")).collect();
            blockers.push(format!("{problem}. Run `{}` first.", commands.join(" && ")));
        }
    }
    blockers
}

fn histories(steps: &[Step]) -> BTreeMap<&PathBuf, HeadHistory<'_>> {
    let mut histories: BTreeMap<_, HeadHistory<'_>> = BTreeMap::new();
    for step in steps {
        for moved in &step.head_moves {
            let history = histories.entry(&moved.repository).or_default();
            if history.first_checkout.is_none() && step.checkouts().any(|checkout| checkout == moved) {
                history.first_checkout = Some(Checkout { position: history.moves.len(), command: &step.summary });
            }
            if let Some(operation) = moved.begun_operation() {
                history.operation = Some((operation, &step.summary));
            }
            history.moves.push(moved);
        }
    }
    histories
}

impl<'a> HeadHistory<'a> {
    /// Whether `head` is on a commit from before the first checkout. Undo can restore the files on top of any of them.
    fn is_before(&self, checkout: Checkout<'_>, head: &Head) -> bool {
        // A commit that the steps made on one branch does not count on another, which must have merged it.
        let is_at = |moved: &&HeadMove| {
            moved.before.commit == head.commit && (head.branch.is_none() || moved.before.branch == head.branch)
        };
        self.moves[0].before.commit == head.commit || self.moves[..=checkout.position].iter().any(is_at)
    }

    /// Returns `None` if `HEAD` can stay where it is.
    fn after_undo(&self, checkout: Checkout<'_>, now: &Head) -> Option<Destination<'a>> {
        let mut head = &self.moves[checkout.position].before;
        if head.commit.is_none() || self.is_before(checkout, now) {
            return None;
        }
        // The steps may have worked on a branch of their own, and then merged it into the one that is checked out.
        let mut states = self.moves.iter().flat_map(|moved| [&moved.before, &moved.after]);
        if head.branch != now.branch
            && let Some(earlier) = states.find(|state| state.branch == now.branch && self.is_before(checkout, state))
        {
            head = earlier;
        }
        let moves = &self.moves[checkout.position..];
        let has_gap = moves.windows(2).any(|pair| pair[0].after.commit != pair[1].before.commit);
        let has_moved_since = moves.last().is_some_and(|last| last.after.commit != now.commit);
        Some(Destination { head, has_foreign_moves: has_gap || has_moved_since })
    }

    /// Returns `None` if `HEAD` can stay where it is.
    fn after_redo(&self, checkout: Checkout<'_>, now: &Head) -> Option<Destination<'a>> {
        let head = &self.moves.last()?.after;
        if head.commit.is_none() || head.commit == now.commit {
            return None;
        }
        Some(Destination { head, has_foreign_moves: !self.is_before(checkout, now) })
    }
}

/// Returns the arguments of each git command that it takes to move `HEAD` from `now` to the destination.
fn actions_to_reach(destination: &Destination<'_>, now: &Head) -> Vec<String> {
    let commit = short_commit(destination.head.commit.as_deref().unwrap_or_default());
    let is_same_branch = destination.head.branch == now.branch;
    let other_branch = destination.head.branch.as_deref().map(shell_quoted);
    let mut actions = Vec::new();

    // The checkpoints know nothing of the files in other people's commits, so git must take those away. A new branch
    // keeps the commits if no other would.
    if destination.has_foreign_moves {
        if let Some(current) = &now.commit
            && (is_same_branch || now.branch.is_none())
        {
            actions.push(format!("branch -f before-undo-{}", short_commit(current)));
        }
        if is_same_branch {
            actions.push(format!("reset --keep {commit}"));
        } else {
            actions.push(format!("checkout {}", other_branch.as_deref().unwrap_or(commit)));
        }
        return actions;
    }

    if is_same_branch {
        return vec![format!("reset -q {commit}")];
    }
    actions.push("checkout -q --detach".to_owned());
    actions.push(format!("reset -q {commit}"));
    if let Some(branch) = other_branch {
        actions.push(format!("checkout -q {branch}"));
    }
    actions
}
