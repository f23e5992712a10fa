//! The tables of `schema.sql`, and values as they hold them.

use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::Node;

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

pub(crate) fn encode_node(node: Node) -> Vec<u8> {
    let join = |kind: u8, mode: u16, id: &[u8]| [&[kind][..], &mode.to_be_bytes(), id].concat();
    match node {
        Node::Absent => join(b'-', 0, &[]),
        Node::File { mode, content } => join(b'f', mode, &content),
        Node::Link(content) => join(b'l', 0, &content),
        Node::Folder { mode } => join(b'd', mode, &[]),
        Node::Unkept => join(b'?', 0, &[]),
        Node::Moved(id) => join(b'm', 0, &id.to_be_bytes()),
    }
}

pub(crate) fn decode_node(bytes: &[u8]) -> Node {
    let [kind, high, low, id @ ..] = bytes else { return Node::Unkept };
    let mode = u16::from_be_bytes([*high, *low]);
    let node = match kind {
        b'-' => Ok(Node::Absent),
        b'f' => id.try_into().map(|content| Node::File { mode, content }),
        b'l' => id.try_into().map(Node::Link),
        b'd' => Ok(Node::Folder { mode }),
        b'm' => id.try_into().map(|id| Node::Moved(u64::from_be_bytes(id))),
        _ => Ok(Node::Unkept),
    };
    node.unwrap_or(Node::Unkept)
}
