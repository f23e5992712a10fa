//! The situations in which a key can have a meaning.

/// Where or when a key applies.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// These keys apply even while a dialog is open.
    Always,
    /// These keys apply while no dialog has the keyboard, whichever pane has the focus.
    Global,
    /// A prompt has appeared by itself, and waits for an answer.
    Prompt,
    /// A turn is running, or a prompt is being sent.
    Busy,
    /// The user has prompts in the session's queue.
    Queued,
    Editor,
    /// The draft has attachments.
    Chips,
    /// The user is choosing an attachment to remove.
    Removing,
    /// The paths for an `@` are on show.
    Completions,
    Transcript,
    Sidebar,
    /// There are both to-dos and queued prompts, and one of the two lists is open.
    Pills,
    /// The transcript is being searched.
    Search,

    /// The dialog has a row of buttons.
    Buttons,
    /// The dialog has text that scrolls.
    Pager,
    /// The dialog only shows something.
    Reading,
    /// The dialog has a list with a filter.
    List,
    /// The dialog has one line to fill in.
    Entry,
    /// The dialog has several lines to fill in.
    Fields,
    Tabs,
    /// The dialog has buttons, but leaves the letters that would move between them to the editor.
    Offer,
    /// The dialog asks a yes-or-no question.
    YesNo,
    Permission,
    /// The permission can also be granted for the session or for the project.
    LastingPermission,
    Diff,
    Rewind,
    Sessions,
    Models,
    /// The model list is shown as the welcome, from which there is no way back.
    Welcome,
    /// The provider neither accepted nor rejected a key.
    UncheckedKey,
    /// A sign-in is under way.
    SignIn,
    /// The sign-in has a page to open.
    SignInPage,
    /// The sign-in has a code to confirm.
    SignInCode,
    Queue,
    /// The dialog browses folders.
    Files,
    Jobs,
    /// The selected job is still running.
    RunningJob,

    /// Quitting would stop turns, which can be left running instead.
    QuitWithTurns,
    Agents,
    /// The dialog has a list in which several entries can be ticked.
    Ticks,
    Race,
    /// The form shows a question.
    Question,
    /// The question does not fit in the form.
    TallQuestion,
    /// The form shows two buttons.
    FormYesNo,
    Choices,
    /// Several of the choices can be ticked.
    Checkboxes,
    /// The cursor is on the text field that follows the choices.
    CustomAnswer,
    FreeText,
    /// A note on the answer is being written.
    Note,
    /// The form shows its last tab, which confirms the answers.
    Confirmation,
    FormTabs,
    /// The form has tabs, but the brackets that switch them are needed as text.
    FormTabsWhileTyping,
}
