//! The tables and columns that our queries name.
//!
//! Columns that other programs write are all nullable here, whatever the table says, and SQLite converts a value of the
//! wrong type. So no row can make a query fail.

diesel::table! {
    sessions {
        id -> Nullable<Text>,
        rowid -> BigInt,
        parent_session_id -> Nullable<Text>,
        title -> Nullable<Text>,
        message_count -> Nullable<BigInt>,
        prompt_tokens -> Nullable<BigInt>,
        completion_tokens -> Nullable<BigInt>,
        cost -> Nullable<Double>,
        updated_at -> Nullable<BigInt>,
        created_at -> Nullable<BigInt>,
        summary_message_id -> Nullable<Text>,
        todos -> Nullable<Text>,
    }
}

diesel::table! {
    messages {
        id -> Nullable<Text>,
        rowid -> BigInt,
        session_id -> Text,
        role -> Nullable<Text>,
        parts -> Nullable<Text>,
        model -> Nullable<Text>,
        provider -> Nullable<Text>,
        created_at -> Nullable<BigInt>,
        is_summary_message -> Nullable<Bool>,
        updated_at -> Nullable<BigInt>,
        finished_at -> Nullable<BigInt>,
    }
}

diesel::table! {
    /// The versions of the files that each session has edited.
    files {
        id -> Nullable<Text>,
        rowid -> BigInt,
        session_id -> Text,
        path -> Nullable<Text>,
        content -> Nullable<Text>,
        version -> Nullable<BigInt>,
        created_at -> Nullable<BigInt>,
        updated_at -> Nullable<BigInt>,
    }
}

diesel::table! {
    /// The last time at which each session read each file.
    read_files (path, session_id) {
        session_id -> Text,
        path -> Nullable<Text>,
        read_at -> Nullable<BigInt>,
    }
}

diesel::table! {
    /// Prompts that wait for their turn.
    #[sql_name = "crush_rs_queue"]
    queue (position) {
        position -> BigInt,
        session_id -> Text,
        id -> Text,
        parts -> Text,
        created_at -> BigInt,
    }
}

diesel::table! {
    /// The content that each file had when the model last saw it.
    #[sql_name = "crush_rs_seen"]
    seen (session_id, path) {
        session_id -> Text,
        path -> Binary,
        digest -> BigInt,
    }
}

diesel::table! {
    /// The order in which sessions last changed, which whole seconds cannot tell.
    #[sql_name = "crush_rs_recency"]
    recency (position) {
        position -> BigInt,
        session_id -> Nullable<Text>,
    }
}

diesel::table! {
    /// Undos, each with the messages that it took out of its session.
    #[sql_name = "crush_rs_undone"]
    undone (position) {
        position -> BigInt,
        session_id -> Text,
        id -> Text,
        details -> Text,
        messages -> Text,
    }
}

diesel::table! {
    /// The requests to models that each session has paid for.
    #[sql_name = "crush_rs_requests"]
    requests (position) {
        position -> BigInt,
        session_id -> Text,
        record -> Text,
    }
}

diesel::allow_tables_to_appear_in_same_query!(sessions, recency, messages);
