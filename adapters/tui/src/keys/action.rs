//! What keys can mean.

/// The meaning of a key. Most actions are interpreted by whatever has the keyboard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    /// Runs a command, which does the same wherever it is asked for.
    Run(AppCommand),
    Accept,
    Back,
    Newline,
    Previous,
    Next,
    Scroll(Scroll),
    /// Moves left if the number is negative, and otherwise right.
    Sideways(isize),
    Yes,
    No,
    Expand,
    Copy,
    CopyAddress,
    /// Moves among the completions, and puts the one that it comes to in the text.
    Insert(isize),
    Delete,
    DeleteAll,
    Rename,
    PreviousTab,
    NextTab,
    AllowOnce,
    AllowForSession,
    AllowAlways,
    Deny,
    DenyWithMessage,
    /// Switches between a split and a unified diff.
    SwitchDiff,
    FullScreen,
    /// Switches between choosing the large and the small model.
    SwitchSlot,
    /// Starts entering an API key.
    EnterKey,
    /// Saves an API key that the provider has not confirmed.
    SaveUnchecked,
    StopJob,
    /// Closes the question form without answering.
    Dismiss,
    /// Starts or finishes writing a note on an answer.
    Note,
    /// Ticks or unticks a choice.
    Tick,
    /// Rewinds the files, and keeps the conversation.
    FilesOnly,
    /// Rewinds the conversation, and keeps the files.
    ChatOnly,
    /// Forks the session instead of rewinding it.
    Fork,
    /// Quits, and leaves the turns running.
    LeaveRunning,
    /// Opens the selected agent, and turns to its prompt.
    AnswerAgent,
    /// Starts writing a prompt for the selected agent.
    Steer,
    /// Stops the selected agent, or the race.
    Stop,
    /// Starts a task in a worktree, or another race.
    New,
    /// Applies the work of the selected agent or entry.
    Apply,
}

/// What a key or an entry of the palette asks of the interface as a whole.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum AppCommand {
    Quit,
    /// Moves the keyboard to the prompt that waits, or back to the editor.
    Answer,
    Palette,
    Help,
    NewSession,
    /// Starts a session in a new worktree.
    NewWorktreeSession,
    NextSession,
    PreviousSession,
    /// Takes the session out of those that are open here.
    CloseSession,
    /// Shows the sessions that are at work, in any project.
    Agents,
    /// Quits, and leaves the turns running.
    SendToBackground,
    /// Shows the race, or starts one.
    Race,
    /// Shows the work in the session's worktree, and offers to apply it.
    Apply,
    Sessions,
    Models,
    Summarize,
    /// Shows what fills the model's context.
    Context,
    /// Shows what the session's requests have cost.
    Cost,
    Undo,
    Redo,
    Rewind,
    Fork,
    /// Shows what the session has changed in files.
    Changes,
    /// Turns the model's thinking on or off.
    Thinking,
    /// Picks the model's reasoning effort.
    Effort,
    Jobs,
    /// Lets the turn go on while the command that it waits for keeps running.
    MoveToBackground,
    /// Has the agent write the project's context file.
    Initialize,
    Cancel,
    Yolo,
    NextMode,
    Suspend,
    /// Moves the focus between the editor and the transcript.
    SwitchFocus,
    FocusSidebar,
    FocusTranscript,
    /// Shows or hides the sidebar.
    Sidebar,
    /// Shows or hides the details under the header.
    Details,
    /// Opens or closes the list of to-dos or queued prompts.
    Pills,
    /// Switches that list between the to-dos and the queue.
    SwitchPill,
    Queue,
    /// Moves the last queued prompt to the editor.
    EditQueued,
    /// Moves all of the user's queued prompts to the editor.
    ClearQueue,
    Search,
    SearchHistory,
    PickImage,
    Paste,
    ExternalEditor,
    Theme,
    /// Switches between the theme's background and the terminal's.
    Background,
    Notifications,
    McpServers,
    /// Turns Docker's catalog of MCP servers on or off.
    Docker,
}

/// How far to scroll. A negative number is up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scroll {
    Lines(isize),
    HalfPages(isize),
    Top,
    Bottom,
}

impl Scroll {
    /// Returns the rows to move by in a view of this height.
    pub(crate) fn rows(self, height: usize) -> isize {
        match self {
            Self::Lines(lines) => lines,
            Self::HalfPages(halves) => halves * (height / 2).max(1) as isize,
            Self::Top => isize::MIN,
            Self::Bottom => isize::MAX,
        }
    }
}
