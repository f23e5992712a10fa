//! The prompt that is being written. Besides the composer, it holds what the composer needs from the engine: the paths
//! for `@` and the earlier prompts.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::KeyEvent;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent, Media};
use crush_ports::protocol::Prompt;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use crate::composer::{Composer, ComposerAction, ComposerStyle, Ranked, paste};
use crate::effect::ChatEffect;
use crate::keys::Action;
use crate::transcript::Transcript;
use crate::widgets::text::BaseDirs;

/// A composer, and what has been fetched for it.
#[derive(Default)]
pub(super) struct Draft {
    composer: Composer,
    /// Whether the draft may have changed since the autosave last asked.
    has_changed: bool,
    /// The earlier prompts of every session, once they have been fetched.
    history: Option<Vec<String>>,
    /// The prompt that the last rewind put in the editor.
    rewound_prompt: Option<Prompt>,
    /// How many pastes have become attachments. They are numbered to give each a name.
    pastes_attached: usize,
    is_listing_files: bool,
}

impl Draft {
    pub(super) fn composer(&self) -> &Composer {
        &self.composer
    }

    /// Returns whether the draft may have changed since the last call.
    pub(super) fn take_changed(&mut self) -> bool {
        mem::take(&mut self.has_changed)
    }

    /// Applies a key. In a session, the history is that of its `transcript`. Otherwise it is that of all sessions.
    pub(super) fn handle_key(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        transcript: Option<&Transcript>,
    ) -> Option<ComposerAction> {
        self.has_changed = true;
        let earlier_prompt = |age: usize| match transcript {
            Some(transcript) => transcript.prompts().nth(age),
            None => self.history.as_ref()?.get(age).cloned(),
        };
        self.composer.handle_key(key, action, earlier_prompt)
    }

    pub(super) fn click(&mut self, at: Position) {
        self.composer.chips.click(at);
        self.has_changed = true;
    }

    /// Empties the editor, and returns what it held.
    pub(super) fn take(&mut self) -> Prompt {
        self.composer.take()
    }

    /// Puts a prompt back into the editor, before what is there.
    pub(super) fn restore(&mut self, prompt: Prompt) {
        self.composer.restore(prompt);
        self.has_changed = true;
    }

    pub(super) fn clear_text(&mut self) {
        self.composer.editor.set("");
    }

    /// Remembers the prompt that a rewind is about to put in the editor. The one from the rewind before it is removed,
    /// unless the user has changed it.
    pub(super) fn make_way_for_rewound(&mut self, prompt: Option<Prompt>) {
        let previous = mem::replace(&mut self.rewound_prompt, prompt);
        if previous.is_some_and(|previous| previous == self.composer.draft()) {
            self.composer = Composer::default();
            self.has_changed = true;
        }
    }

    pub(super) fn has_history(&self) -> bool {
        self.history.is_some()
    }

    pub(super) fn set_history(&mut self, prompts: Vec<String>) {
        self.history = Some(prompts);
    }

    pub(super) fn forget_history(&mut self) {
        self.history = None;
    }

    /// Shows an earlier prompt in the editor. The user's own text comes back if they press escape.
    pub(super) fn show_earlier_prompt(&mut self, prompt: &str) {
        self.composer.editor.show_history_entry(0, prompt);
    }

    /// Returns the effect that fetches the paths for `@`, unless that is under way already.
    pub(super) fn list_files(&mut self) -> Option<ChatEffect> {
        if self.is_listing_files {
            return None;
        }
        self.is_listing_files = true;
        Some(ChatEffect::ListFiles)
    }

    pub(super) fn set_files(&mut self, paths: Arc<[String]>) {
        self.is_listing_files = false;
        self.composer.completions.set_paths(paths);
    }

    /// Returns the effect that matches the paths against what follows the `@`, if the matches are out of date.
    pub(super) fn start_ranking(&mut self) -> Option<ChatEffect> {
        self.composer.completions.start_ranking().map(ChatEffect::RankPaths)
    }

    pub(super) fn finish_ranking(&mut self, ranked: Ranked) {
        self.composer.completions.finish_ranking(ranked);
    }

    /// Brings the matches up to date on this thread, for a key that cannot wait for them.
    pub(super) fn rank_now(&mut self) {
        self.composer.completions.rank_now();
    }

    /// Adds pasted text to the draft. A long paste becomes an attachment. With `image_dirs`, a paste that holds only
    /// paths of images is not added, and the paths are returned so that the images can be loaded.
    pub(super) fn paste(&mut self, text: &str, image_dirs: Option<&BaseDirs>) -> Result<Option<Vec<PathBuf>>, Failure> {
        let editor = &self.composer.editor;
        let is_shell_command = editor.is_shell() || (editor.is_empty() && text.starts_with('!'));
        if is_shell_command {
            self.insert(text)?;
        } else if paste::is_long(text) {
            self.has_changed = true;
            let attachment = paste::as_attachment(text, self.next_paste_name("txt"))?;
            self.attach(vec![attachment]);
        } else if let Some(paths) = image_dirs.and_then(|dirs| paste::image_paths(text, dirs)) {
            return Ok(Some(paths));
        } else {
            self.insert(text)?;
        }
        Ok(None)
    }

    pub(super) fn insert(&mut self, text: &str) -> Result<(), Failure> {
        let result = self.composer.editor.paste(text);
        self.composer.completions.sync_with(&self.composer.editor);
        self.has_changed = true;
        result
    }

    pub(super) fn attach(&mut self, attachments: Vec<Attachment>) {
        self.composer.chips.add(attachments);
    }

    /// Gives an image from the clipboard a name, which makes it an attachment.
    pub(super) fn name_pasted_image(&mut self, media: Media) -> Attachment {
        let extension = media.mime_type.rsplit('/').next().unwrap_or_default();
        Attachment { path: self.next_paste_name(extension), content: AttachmentContent::Media(media) }
    }

    fn next_paste_name(&mut self, extension: &str) -> String {
        self.pastes_attached += 1;
        format!("paste_{}.{extension}", self.pastes_attached)
    }

    pub(super) fn height(&mut self, width: u16, min_rows: u16, max_rows: u16) -> u16 {
        self.composer.height(width, min_rows, max_rows)
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect, style: &ComposerStyle) {
        self.composer.draw(frame, area, style);
    }
}
