//! The effects that a session's screen asks for, and their results.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::context::compaction::Breakdown;
use crush_domain::extension::command::Invocation;
use crush_domain::failure::Failure;
use crush_domain::project::undo::UndoRequest;
use crush_domain::session::SessionId;
use crush_domain::session::bill::Bill;
use crush_domain::session::message::Message;
use crush_ports::desktop::Pasted;
use crush_ports::protocol::{ApplyView, Command, Expansion, Prompt, RewindView};

use crate::composer::{Ranked, RankingJob};
use crate::input::Input;
use crate::state::changes::ChangedFile;
use crate::widgets::listing::Listing;
use crate::widgets::text::BaseDirs;

/// Says which draft an attachment is meant for: the one that was being written after this many had been sent.
#[derive(Clone, Copy)]
pub(crate) struct DraftNumber(pub usize);

/// Work whose result goes to one session's screen.
pub(crate) enum ChatEffect {
    Command {
        command: Command,
        purpose: Purpose,
    },
    /// Expands a custom command or a skill. `typed` is the prompt that names it.
    Invoke {
        invocation: Invocation,
        typed: Prompt,
    },
    GetInitializationPrompt,
    /// Fetches the earlier prompts of every session.
    LoadHistory(HistoryPurpose),
    /// Fetches the paths that `@` completes.
    ListFiles,
    RankPaths(RankingJob),
    AttachFile {
        draft: DraftNumber,
        path: String,
    },
    /// Reads images from the user's machine. If one turns out not to be an image, `pasted` is the result instead.
    AttachImages {
        draft: DraftNumber,
        paths: Vec<PathBuf>,
        pasted: Option<String>,
    },
    ReadClipboard(DraftNumber),
    FindChangedFiles {
        messages: Vec<Arc<Message>>,
        base_dirs: BaseDirs,
    },
    PreviewRewind {
        session: SessionId,
        request: UndoRequest,
    },
    PreviewApply(SessionId),
    ReviewChanges(SessionId),
    ReviewContext(SessionId),
    ReviewCost(SessionId),
}

/// Why a screen has sent a command, which tells it what to do once the engine has replied.
pub(crate) enum Purpose {
    /// If the turn cannot start, what was typed goes back to the editor.
    StartTurn {
        typed: Prompt,
    },
    OpenSession,
    Trust,
    /// Takes a prompt out of the queue. If it is given here, it then goes to the editor.
    Withdraw {
        to_edit: Option<Prompt>,
    },
    /// Rewinds, redoes or forks. The prompt that this takes out of the conversation goes to the editor.
    Rewind {
        removed_prompt: Option<Prompt>,
        notice: &'static str,
    },
}

/// What the earlier prompts are needed for.
pub(crate) enum HistoryPurpose {
    /// This key press steps back through them, and is handled again once they are there.
    Key(Input),
    Menu,
}

/// Something about the session that the user asked to see in a dialog.
pub(crate) enum Report {
    Rewind { request: UndoRequest, view: Box<RewindView>, listing: Listing },
    Apply { view: Box<ApplyView>, listing: Listing },
    Changes { listing: Listing, has_files: bool },
    Context(Breakdown),
    Cost(Bill),
}

/// What came of a [`ChatEffect`], or of a screen's timer.
pub(crate) enum ChatResult {
    Command {
        purpose: Purpose,
        result: Result<(), Failure>,
    },
    Invoked {
        typed: Prompt,
        result: Result<Expansion, Failure>,
    },
    InitializationPrompt(Prompt),
    History {
        usage: HistoryPurpose,
        result: Result<Vec<String>, Failure>,
    },
    FileListingDue,
    Files(Arc<[String]>),
    PathsRanked(Ranked),
    Attached {
        draft: DraftNumber,
        result: Result<Prompt, Failure>,
    },
    Clipboard {
        draft: DraftNumber,
        result: Result<Pasted, Failure>,
    },
    EditedExternally(String),
    ChangedFiles(Vec<ChangedFile>),
    Report(Report),
    /// Enough time has passed since a click to know that it was not the start of a double click.
    ClickFinished,
}
