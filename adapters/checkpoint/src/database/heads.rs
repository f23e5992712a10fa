//! Stores how each step changed the `HEAD`, the stash and the operation in progress of each repository.

use crush_domain::project::checkpoint::{Head, HeadMove, Operation, StashEntry};
use diesel::prelude::*;

use super::rows::{bytes_of, heads, path_of};
use crate::error::Error;

#[derive(Queryable, Insertable)]
#[diesel(table_name = heads, treat_none_as_default_value = false)]
struct HeadRow {
    step: i64,
    repository: Vec<u8>,
    branch_before: Option<String>,
    commit_before: Option<String>,
    branch_after: Option<String>,
    commit_after: Option<String>,
    is_commit: bool,
    operation_before: Option<String>,
    operation_after: Option<String>,
    stash_before: String,
    stash_after: String,
}

/// Writes a line for each entry, with its commit and its message.
fn encode_stash(stash: &[StashEntry]) -> String {
    stash.iter().map(|entry| format!("{} {}", entry.commit, entry.message)).collect::<Vec<_>>().join("\n")
}

fn decode_head(branch: Option<String>, commit: Option<String>, operation: Option<&str>, stash: &str) -> Head {
    let mut entries = Vec::new();
    for line in stash.lines() {
        if let Some((commit, message)) = line.split_once(' ') {
            entries.push(StashEntry { commit: commit.into(), message: message.into() });
        }
    }
    Head { branch, commit, operation: operation.and_then(Operation::from_subcommand), stash: entries }
}

/// Reads and writes the `heads` table.
pub(crate) struct HeadTable<'a> {
    connection: &'a mut SqliteConnection,
}

impl<'a> HeadTable<'a> {
    pub(super) fn new(connection: &'a mut SqliteConnection) -> Self {
        Self { connection }
    }

    pub(crate) fn head_moves(&mut self, step: i64) -> Result<Vec<HeadMove>, Error> {
        let rows: Vec<HeadRow> = heads::table.filter(heads::step.eq(step)).load(self.connection)?;
        let head_move = |row: HeadRow| HeadMove {
            repository: path_of(row.repository),
            before: decode_head(
                row.branch_before,
                row.commit_before,
                row.operation_before.as_deref(),
                &row.stash_before,
            ),
            after: decode_head(row.branch_after, row.commit_after, row.operation_after.as_deref(), &row.stash_after),
            is_commit: row.is_commit,
        };
        Ok(rows.into_iter().map(head_move).collect())
    }

    /// Replaces all of a step's rows.
    pub(crate) fn set_head_moves(&mut self, step: i64, moves: &[HeadMove]) -> Result<(), Error> {
        diesel::delete(heads::table.filter(heads::step.eq(step))).execute(self.connection)?;
        for HeadMove { repository, before, after, is_commit } in moves.iter().cloned() {
            let row = HeadRow {
                step,
                repository: bytes_of(&repository).to_vec(),
                branch_before: before.branch,
                commit_before: before.commit,
                branch_after: after.branch,
                commit_after: after.commit,
                is_commit,
                operation_before: before.operation.map(|operation| operation.subcommand().to_owned()),
                operation_after: after.operation.map(|operation| operation.subcommand().to_owned()),
                stash_before: encode_stash(&before.stash),
                stash_after: encode_stash(&after.stash),
            };
            diesel::insert_into(heads::table).values(row).execute(self.connection)?;
        }
        Ok(())
    }
}
