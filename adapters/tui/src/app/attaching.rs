//! Files, images and pastes on their way into the draft.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent};
use crush_ports::desktop::Pasted;
use crush_ports::protocol::{Answer, Prompt, Query};

use super::{App, Focus};
use crate::composer::{Ranked, RankingJob, paste};
use crate::dialog::{Images, PREVIEW_PIXELS};
use crate::input::Input;

/// Files are listed this long after the first key, so that an `@` finds them ready and the key is not held up.
const LISTING_DELAY: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Attaching {
    /// Tells which draft something was meant for.
    pub drafts_sent: usize,
    loading: usize,
    pastes: usize,
    is_listing: bool,
}

impl Attaching {
    pub(super) fn is_loading(&self) -> bool {
        self.loading > 0
    }

    /// Returns what to hand to [`App::loaded`].
    fn start_loading(&mut self) -> usize {
        self.loading += 1;
        self.drafts_sent
    }

    fn paste_name(&mut self, ending: &str) -> String {
        self.pastes += 1;
        format!("paste_{}.{ending}", self.pastes)
    }
}

impl App {
    pub(super) fn touch(&mut self) {
        if !std::mem::replace(&mut self.is_touched, true) {
            self.after(LISTING_DELAY, App::list_files);
        }
    }

    pub(super) fn list_files(&mut self) {
        if std::mem::replace(&mut self.attaching.is_listing, true) {
            return;
        }
        self.query_then(Query::Files, |app, answer| {
            app.attaching.is_listing = false;
            app.composer.completions.set_paths(if let Ok(Answer::Files(paths)) = answer {
                paths
            } else {
                Arc::default()
            });
        });
    }

    pub(super) fn search_paths(&mut self) {
        if let Some(search) = self.composer.completions.start_ranking() {
            self.background(
                || RankingJob::run(search),
                |app, ranked: Ranked| app.composer.completions.finish_ranking(ranked),
            );
        }
    }

    pub(super) fn takes_images(&self) -> bool {
        self.model().is_some_and(|view| view.model.supports_attachments)
    }

    pub(super) fn attach_file(&mut self, path: String) {
        let draft = self.attaching.start_loading();
        self.query_then(Query::Attach { session: self.session_id(), path }, move |app, answer| {
            let prompt =
                answer.map(|answer| if let Answer::Attach(prompt) = answer { prompt } else { Prompt::default() });
            app.loaded(draft, prompt);
        });
    }

    /// If they turn out not to be images, `pasted` goes in as text.
    pub(crate) fn attach_images(&mut self, paths: Vec<PathBuf>, pasted: Option<String>) {
        let (files, draft) = (Arc::clone(&self.desktop.files), self.attaching.start_loading());
        let load = move || match paths.iter().map(|path| files.image(path)).collect() {
            Ok(attachments) => Ok(Prompt { text: String::new(), attachments }),
            Err(failure) => pasted.map(|text| text.as_str().into()).ok_or(failure),
        };
        self.background(load, move |app, prompt| app.loaded(draft, prompt));
    }

    /// A draft that was sent meanwhile has waited in the outbox.
    fn loaded(&mut self, draft: usize, result: Result<Prompt, Failure>) {
        self.attaching.loading -= 1;
        let Ok(Prompt { text, mut attachments }) = result.map_err(|failure| self.fail(failure)) else { return };
        let is_image = |attachment: &Attachment| matches!(attachment.content, AttachmentContent::Media(_));
        if !self.takes_images() && attachments.iter().any(is_image) {
            attachments.retain(|attachment| !is_image(attachment));
            self.warn("This model does not take images.");
        }
        let place = self.outbox.prompts.len().checked_sub(self.attaching.drafts_sent - draft);
        if let Some(prompt) = place.and_then(|place| self.outbox.prompts.get_mut(place)) {
            prompt.text += &text;
            return prompt.attachments.append(&mut attachments);
        }
        self.composer.chips.add(attachments);
        self.insert(&text);
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.set_focus(Focus::Editor);
        let is_command = self.composer.editor.is_shell() || (self.composer.editor.is_empty() && text.starts_with('!'));
        if is_command {
            self.insert(text);
        } else if paste::is_long(text) {
            let name = self.attaching.paste_name("txt");
            match paste::as_attachment(text, name) {
                Ok(attachment) => self.composer.chips.add(vec![attachment]),
                Err(failure) => self.fail(failure),
            }
            self.draft_changed();
        } else if let Some(paths) = paste::image_paths(text, &self.base_dirs).filter(|_| self.takes_images()) {
            self.attach_images(paths, Some(text.to_owned()));
        } else {
            self.insert(text);
        }
    }

    fn insert(&mut self, text: &str) {
        self.composer.editor.paste(text).unwrap_or_else(|failure| self.fail(failure));
        self.composer.completions.sync_with(&self.composer.editor);
        self.draft_changed();
    }

    pub(super) fn paste_clipboard(&mut self) {
        let (clipboard, draft) = (Arc::clone(&self.desktop.clipboard), self.attaching.start_loading());
        self.background(
            move || clipboard.paste(),
            move |app, pasted| match pasted {
                Ok(Pasted::Text(text)) => {
                    app.attaching.loading -= 1;
                    app.input(&Input::Paste(text.replace("\r\n", "\n")));
                }
                Ok(Pasted::Image(media)) => {
                    let path = app.attaching.paste_name(media.mime_type.rsplit('/').next().unwrap_or_default());
                    let attachments = vec![Attachment { path, content: AttachmentContent::Media(media) }];
                    app.loaded(draft, Ok(Prompt { text: String::new(), attachments }));
                }
                Err(failure) => app.loaded(draft, Err(failure)),
            },
        );
    }

    pub(super) fn pick_image(&mut self) {
        self.dialogs.open(Images::new(self.base_dirs.clone()));
        self.browse(self.base_dirs.cwd.clone().unwrap_or_default());
    }

    pub(crate) fn browse(&mut self, folder: PathBuf) {
        let files = Arc::clone(&self.desktop.files);
        self.background(
            move || files.list(&folder).map(|entries| (folder, entries)),
            |app, listed| match (listed, app.dialogs.get_mut::<Images>()) {
                (Ok((folder, entries)), Some(images)) => images.show(folder, entries),
                (Err(failure), _) => app.warn(&failure.message),
                _ => {}
            },
        );
    }

    pub(super) fn preview_image(&mut self) {
        let Some(path) = self.dialogs.get_mut::<Images>().and_then(Images::preview_due) else { return };
        let (files, (width, height)) = (Arc::clone(&self.desktop.files), PREVIEW_PIXELS);
        self.background(
            move || (files.thumbnail(&path, width, height).ok(), path),
            |app, (pixels, path)| {
                if let Some(images) = app.dialogs.get_mut::<Images>() {
                    images.previewed(path, pixels);
                }
            },
        );
    }
}
