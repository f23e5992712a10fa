//! The tables of `schema.sql`, and values as they hold them.

use std::path::{Path, PathBuf};

use crush_domain::checkpoint::Node;

diesel::table! {
    contents {
        id -> Binary,
        bytes -> BigInt,
        lz4 -> Binary,
    }
}

diesel::table! {
    entries (path) {
        path -> Binary,
        node -> Binary,
        standing -> Integer,
        stamp -> BigInt,
        is_settled -> Bool,
        bytes -> BigInt,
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
    }
}

pub(super) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

pub(super) fn path_of(bytes: Vec<u8>) -> PathBuf {
    crush_files::path_of(bytes)
}

pub(super) fn encode(node: Node) -> Vec<u8> {
    let (kind, mode, content) = match &node {
        Node::Absent => (b'-', 0, &[][..]),
        Node::File { mode, content } => (b'f', *mode, &content[..]),
        Node::Link(content) => (b'l', 0, &content[..]),
        Node::Folder { mode } => (b'd', *mode, &[][..]),
        Node::Unkept => (b'?', 0, &[][..]),
    };
    [&[kind][..], &u16::to_be_bytes(mode), content].concat()
}

pub(super) fn decode(bytes: &[u8]) -> Node {
    let [kind, high, low, content @ ..] = bytes else { return Node::Unkept };
    match (kind, u16::from_be_bytes([*high, *low]), content.try_into()) {
        (b'-', ..) => Node::Absent,
        (b'f', mode, Ok(content)) => Node::File { mode, content },
        (b'l', _, Ok(content)) => Node::Link(content),
        (b'd', mode, _) => Node::Folder { mode },
        _ => Node::Unkept,
    }
}
