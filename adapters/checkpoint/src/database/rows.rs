//! Declares the tables of `schema.sql` to Diesel, and holds the helpers that all tables share.

use std::path::{Path, PathBuf};

use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;

use crate::error::Error;

diesel::table! {
    contents {
        id -> Binary,
        bytes -> BigInt,
        lz4 -> Binary,
    }
}

diesel::table! {
    folders (version) {
        version -> BigInt,
        path -> Binary,
        entries -> Binary,
    }
}

diesel::table! {
    steps {
        id -> BigInt,
        session -> Text,
        reply -> Text,
        call -> Text,
        root -> Nullable<Binary>,
        is_open -> Bool,
        made_at -> BigInt,
        expires_at -> BigInt,
        summary -> Text,
        kind -> Integer,
        began_at -> BigInt,
        first_unscanned -> BigInt,
        workspace -> Nullable<Binary>,
        workspace_id -> Nullable<BigInt>,
        ended_at -> BigInt,
    }
}

diesel::table! {
    alterations (step, path) {
        step -> BigInt,
        path -> Binary,
        before -> Binary,
        after -> Binary,
        is_doubtful -> Bool,
        is_by_name -> Bool,
        is_shared -> Bool,
        is_ignored -> Bool,
        before_id -> Nullable<BigInt>,
        after_id -> Nullable<BigInt>,
        is_older -> Bool,
        awaited_step -> Nullable<BigInt>,
    }
}

diesel::table! {
    heads (step, repository) {
        step -> BigInt,
        repository -> Binary,
        branch_before -> Nullable<Text>,
        commit_before -> Nullable<Text>,
        branch_after -> Nullable<Text>,
        commit_after -> Nullable<Text>,
        is_commit -> Bool,
        operation_before -> Nullable<Text>,
        operation_after -> Nullable<Text>,
        stash_before -> Text,
        stash_after -> Text,
    }
}

diesel::table! {
    merges (fingerprint) {
        fingerprint -> Binary,
        expires_at -> BigInt,
    }
}

diesel::allow_tables_to_appear_in_same_query!(steps, alterations);

/// The values of `steps.kind`.
pub(super) const CALL: i32 = 0;
pub(super) const JOB: i32 = 1;
pub(super) const PRUNED: i32 = 2;

pub(super) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

pub(super) fn path_of(bytes: Vec<u8>) -> PathBuf {
    crush_files::path_of(bytes)
}

/// The number of seconds in a day.
pub(super) const DAY: i64 = 86_400;

/// Runs `SELECT {selected}`, which must yield one integer.
pub(super) fn select_number(connection: &mut SqliteConnection, selected: &str) -> Result<i64, Error> {
    Ok(diesel::select(sql::<BigInt>(selected)).get_result(connection)?)
}
