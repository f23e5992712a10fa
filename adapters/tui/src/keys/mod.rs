//! The one table of keys. It feeds the handlers, the help line, the full help and the palette.

mod dialogs;
mod map;
mod names;
mod panes;

use crossterm::event::KeyEvent;

pub(crate) use self::map::Keymap;

/// Where a key applies.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// Above every dialog.
    Always,
    /// Under the dialogs, whichever pane has the focus.
    Global,
    /// A prompt has appeared by itself, and waits for an answer.
    Prompt,
    Busy,
    /// Prompts are queued.
    Queued,
    Editor,
    /// The draft has attachments.
    Chips,
    /// One of them is about to be removed.
    Removing,
    Completions,
    Transcript,
    Sidebar,
    /// The to-dos and the queue are both there, and one is open.
    Pills,
    Search,
    Buttons,
    Pager,
    /// A dialog that only shows something.
    Reading,
    List,
    /// One line to be filled in.
    Entry,
    /// Several of them.
    Fields,
    Tabs,
    /// Buttons that leave the letters to the editor.
    Offer,
    YesNo,
    Permission,
    LastingPermission,
    Diff,
    Rewind,
    Sessions,
    Models,
    /// A list with no way back.
    Welcome,
    /// The provider gave no verdict on a key.
    UncheckedKey,
    /// A sign-in is under way.
    SignIn,
    SignInPage,
    SignInCode,
    Queue,
    Files,
    Jobs,
    RunningJob,
    Question,
    /// It does not fit.
    TallQuestion,
    FormYesNo,
    Choices,
    Checkboxes,
    /// The row after the choices.
    CustomAnswer,
    FreeText,
    Note,
    Confirmation,
    FormTabs,
    FormTabsWhileTyping,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    /// The same wherever it is asked for.
    Run(AppCommand),
    Accept,
    Back,
    Newline,
    Previous,
    Next,
    Scroll(Scroll),
    Sideways(isize),
    Yes,
    No,
    Expand,
    Copy,
    CopyAddress,
    /// Moves among the completions, and puts the one it comes to in the text.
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
    SwitchDiff,
    FullScreen,
    SwitchSlot,
    EnterKey,
    SaveUnchecked,
    StopJob,
    Dismiss,
    Note,
    Tick,
    FilesOnly,
    ChatOnly,
    Fork,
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
    Sessions,
    Models,
    Summarize,
    Context,
    Undo,
    Redo,
    Rewind,
    Fork,
    Changes,
    Thinking,
    Effort,
    Jobs,
    Initialize,
    Cancel,
    Yolo,
    NextMode,
    Suspend,
    SwitchFocus,
    FocusSidebar,
    FocusTranscript,
    Sidebar,
    Details,
    Pills,
    SwitchPill,
    Queue,
    EditQueued,
    ClearQueue,
    Search,
    SearchHistory,
    PickImage,
    Paste,
    ExternalEditor,
    Theme,
    Background,
    Notifications,
    McpServers,
    Docker,
}

/// Negative is up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scroll {
    Lines(isize),
    HalfPages(isize),
    Top,
    Bottom,
}

impl Scroll {
    /// The rows to move by in a view of `height`.
    pub(crate) fn rows(self, height: usize) -> isize {
        match self {
            Self::Lines(lines) => lines,
            Self::HalfPages(halves) => halves * (height / 2).max(1) as isize,
            Self::Top => isize::MIN,
            Self::Bottom => isize::MAX,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Binding {
    pub scope: Scope,
    keys: &'static [&'static str],
    pub action: Action,
    pub name: &'static str,
    help: &'static str,
    /// Its entry in the palette, and other words that find it.
    pub palette: Option<(&'static str, &'static str)>,
}

/// `keys` may be empty, for an action that only the palette or the user's own key reaches.
const fn bind(scope: Scope, keys: &'static [&'static str], action: Action) -> Binding {
    Binding { scope, keys, action, name: "", help: "", palette: None }
}

impl Binding {
    /// Lets the user rebind it, and lists it in the full help. The keys of dialogs have no names.
    const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Puts its first key in the help line. Neighbours with the same text share an entry.
    const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn palette(self, label: &'static str, aliases: &'static str) -> Self {
        Self { palette: Some((label, aliases)), ..self }
    }
}

pub(crate) fn bindings() -> impl Iterator<Item = &'static Binding> {
    panes::BINDINGS.iter().chain(dialogs::BINDINGS)
}

/// What `key` does in the first of `scopes` that binds it, for scopes that cannot be rebound.
pub(crate) fn action(scopes: &[Scope], key: KeyEvent) -> Option<Action> {
    Keymap::default().action(scopes, key)
}

/// The key to show for an `action` that cannot be rebound.
pub(crate) fn key_for(action: Action) -> &'static str {
    let binding = dialogs::BINDINGS.iter().find(|binding| binding.action == action);
    binding.and_then(|binding| binding.keys.first().copied()).unwrap_or("")
}
