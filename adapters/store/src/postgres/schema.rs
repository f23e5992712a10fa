//! The tables that the migrations create. Their names start with `crush_`, so the database can hold other tables too.

diesel::table! {
    /// The migrations that have been applied.
    #[sql_name = "crush_versions"]
    versions (version) {
        version -> BigInt,
    }
}

diesel::table! {
    /// Projects, each with the facts by which a checkout is recognised as one of its own.
    #[sql_name = "crush_projects"]
    projects {
        id -> BigInt,
        name -> Nullable<Text>,
        remote -> Nullable<Text>,
        first_commit -> Nullable<Text>,
        folder -> Nullable<Text>,
    }
}

diesel::table! {
    #[sql_name = "crush_sessions"]
    sessions (key) {
        key -> BigInt,
        project -> BigInt,
        id -> Text,
        parent_id -> Nullable<Text>,
        title -> Text,
        message_count -> BigInt,
        prompt_tokens -> BigInt,
        completion_tokens -> BigInt,
        cost -> Double,
        summary_message_id -> Nullable<Text>,
        todos -> Nullable<Text>,
        created_at -> BigInt,
        updated_at -> BigInt,
        last_message_at -> Nullable<BigInt>,
        last_write -> BigInt,
        recency -> BigInt,
    }
}

diesel::table! {
    #[sql_name = "crush_messages"]
    messages (session, position) {
        position -> BigInt,
        session -> BigInt,
        id -> Text,
        role -> Text,
        parts -> Text,
        model -> Nullable<Text>,
        provider -> Nullable<Text>,
        is_summary -> Bool,
        created_at -> BigInt,
        updated_at -> BigInt,
        finished_at -> Nullable<BigInt>,
    }
}

diesel::table! {
    /// Prompts that wait for their turn.
    #[sql_name = "crush_queue"]
    queue (session, id) {
        position -> BigInt,
        session -> BigInt,
        id -> Text,
        parts -> Text,
        created_at -> BigInt,
    }
}

diesel::table! {
    /// The content that each file had when the model last saw it.
    #[sql_name = "crush_seen"]
    seen (session, path) {
        session -> BigInt,
        path -> Binary,
        digest -> BigInt,
    }
}

diesel::table! {
    /// The last time at which each session read each file.
    #[sql_name = "crush_reads"]
    reads (session, path) {
        session -> BigInt,
        path -> Text,
        read_at -> BigInt,
    }
}

diesel::table! {
    /// The versions of the files that each session has edited.
    #[sql_name = "crush_files"]
    files (session, position) {
        position -> BigInt,
        session -> BigInt,
        id -> Text,
        path -> Text,
        content -> Binary,
        version -> BigInt,
        created_at -> BigInt,
        updated_at -> BigInt,
    }
}

diesel::table! {
    /// The sessions in which a turn is running, and who runs it.
    #[sql_name = "crush_claims"]
    claims (project, session_id) {
        project -> BigInt,
        session_id -> Text,
        token -> BigInt,
        holder -> Text,
    }
}

diesel::table! {
    /// Undos, each with the messages that it took out of its session.
    #[sql_name = "crush_undone"]
    undone (session, id) {
        position -> BigInt,
        session -> BigInt,
        id -> Text,
        details -> Text,
        messages -> Text,
    }
}

diesel::table! {
    /// The folders in which each project has been used.
    #[sql_name = "crush_checkouts"]
    checkouts (path, project) {
        path -> Text,
        project -> BigInt,
    }
}

diesel::table! {
    /// The requests to models that each session has paid for.
    #[sql_name = "crush_requests"]
    requests (session, position) {
        position -> BigInt,
        session -> BigInt,
        record -> Text,
    }
}

diesel::joinable!(messages -> sessions (session));
diesel::joinable!(files -> sessions (session));
diesel::allow_tables_to_appear_in_same_query!(sessions, messages, files);
