//! Turns each effect into calls on the connection or the desktop, and their outcome into an [`EffectResult`].

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_ports::desktop::{Desktop, LocalFiles, TextEditor};
use crush_ports::protocol::{Command, Connection, Prompt, change_size};

use crate::dialog::{Apply, RaceBoard, Review, Rewind};
use crate::effect::{AppEffect, ChatEffect, ChatResult, DialogEffect, DialogResult, EffectResult, Report, RootResult};
use crate::state::changes;
use crate::widgets::syntax::HighlightedCode;

/// Runs the effects that do not need the terminal. It holds no state, so any number of them can run at once.
#[derive(Clone, Copy)]
pub(super) struct EffectRunner<'a> {
    connection: &'a dyn Connection,
    desktop: &'a Desktop,
}

impl<'a> EffectRunner<'a> {
    pub(super) fn new(connection: &'a dyn Connection, desktop: &'a Desktop) -> Self {
        Self { connection, desktop }
    }

    pub(super) async fn run_for_app(self, effect: AppEffect) -> EffectResult {
        self.try_for_app(effect).await.unwrap_or_else(EffectResult::Failed)
    }

    pub(super) async fn run_for_dialog(self, effect: DialogEffect) -> EffectResult {
        match self.try_for_dialog(effect).await {
            Ok(result) => EffectResult::Dialog(result),
            Err(failure) => EffectResult::Failed(failure),
        }
    }

    pub(super) async fn run_for_chat(self, session: Option<SessionId>, effect: ChatEffect) -> EffectResult {
        match self.try_for_chat(session.as_ref(), effect).await {
            Ok(result) => EffectResult::Chat { session, result },
            Err(failure) => EffectResult::Failed(failure),
        }
    }

    /// An error from this or the other `try_` methods only needs to be shown. A failure that its owner must act on
    /// is part of the result instead.
    async fn try_for_app(self, effect: AppEffect) -> Result<EffectResult, Failure> {
        let result = match effect {
            AppEffect::Send(command) | AppEffect::SendAtOnce(command) => match self.connection.command(command).await {
                Ok(()) => EffectResult::Done,
                Err(failure) if failure.kind == Kind::Late => EffectResult::Info("That has already been answered."),
                Err(failure) => return Err(failure),
            },
            AppEffect::SendAndTell { command, notice } => {
                self.connection.command(command).await?;
                EffectResult::Succeeded(notice)
            }
            AppEffect::MeasureChange(session) => {
                let changes = self.connection.changes(session).await?;
                EffectResult::ChangeMeasured(off_thread(move || change_size(&changes.files)).await?)
            }
            AppEffect::FetchOffer => {
                let imports = self.connection.import_offer().await?;
                if !imports.is_empty() {
                    return Ok(EffectResult::ImportOffered(imports));
                }
                match self.connection.initialization_offer().await? {
                    Some(file) => EffectResult::InitializationOffered(file),
                    None => EffectResult::Done,
                }
            }
            AppEffect::SaveKey { key, check, choice } => {
                let provider = choice.model.provider.clone();
                let result = self.connection.command(Command::SaveKey { provider, key, check }).await;
                EffectResult::KeySaved { choice, result }
            }
            AppEffect::SignIn(account) => {
                match self.connection.command(Command::SignIn { account: account.clone() }).await {
                    Ok(()) => EffectResult::Done,
                    Err(failure) => EffectResult::SignInRefused { account, failure },
                }
            }
            AppEffect::CopyToSystemClipboard(text) => {
                let clipboard = Arc::clone(&self.desktop.clipboard);
                match off_thread(move || clipboard.copy(&text)).await? {
                    Ok(()) => EffectResult::Succeeded("Copied".to_owned()),
                    Err(_) => EffectResult::Info("Copied through the terminal"),
                }
            }
            AppEffect::OpenBrowser(url) => {
                let browser = Arc::clone(&self.desktop.browser);
                off_thread(move || browser.open(&url)).await??;
                EffectResult::Done
            }
        };
        Ok(result)
    }

    async fn try_for_dialog(self, effect: DialogEffect) -> Result<DialogResult, Failure> {
        let result = match effect {
            DialogEffect::ListSessions => DialogResult::Sessions(self.connection.sessions().await?),
            DialogEffect::SearchSessions(text) => {
                let found = self.connection.recall(text.clone()).await?;
                DialogResult::SessionsFound { text, found }
            }
            DialogEffect::ListCommands => DialogResult::Commands(self.connection.commands().await?),
            DialogEffect::ListModels => {
                let usable = self.connection.models().await;
                let keyless = self.connection.keyless_providers().await;
                DialogResult::Models { usable, keyless }
            }
            DialogEffect::SelectFirstModel(command) => {
                DialogResult::FirstModelSelected(self.connection.command(command).await)
            }
            DialogEffect::ListJobs => DialogResult::Jobs(self.connection.jobs().await),
            DialogEffect::DescribeEntry { entry, files } => {
                DialogResult::EntryDescribed { entry, listing: off_thread(move || RaceBoard::describe(&files)).await? }
            }
            DialogEffect::ListFolder(path) => {
                let files = Arc::clone(&self.desktop.files);
                off_thread(move || DialogResult::Folder { result: files.list(&path), path }).await?
            }
            DialogEffect::MakeThumbnail { path, width, height } => {
                let files = Arc::clone(&self.desktop.files);
                off_thread(move || DialogResult::Thumbnail { pixels: files.thumbnail(&path, width, height).ok(), path })
                    .await?
            }
        };
        Ok(result)
    }

    async fn try_for_chat(self, session: Option<&SessionId>, effect: ChatEffect) -> Result<ChatResult, Failure> {
        let result = match effect {
            ChatEffect::Command { command, purpose } => {
                ChatResult::Command { purpose, result: self.connection.command(command).await }
            }
            ChatEffect::Invoke { invocation, typed } => {
                ChatResult::Invoked { typed, result: self.connection.invoke(invocation).await }
            }
            ChatEffect::GetInitializationPrompt => {
                ChatResult::InitializationPrompt(self.connection.initialization_prompt().await?)
            }
            ChatEffect::LoadHistory(usage) => {
                ChatResult::History { usage, result: self.connection.prompt_history().await }
            }
            // The list is fetched without being asked for, so a failure only means that nothing is completed.
            ChatEffect::ListFiles => ChatResult::Files(self.connection.files().await.unwrap_or_default()),
            ChatEffect::RankPaths(job) => ChatResult::PathsRanked(off_thread(|| job.run()).await?),
            ChatEffect::AttachFile { draft, path } => {
                ChatResult::Attached { draft, result: self.connection.attach(session.cloned(), path).await }
            }
            ChatEffect::AttachImages { draft, paths, pasted } => {
                let files = Arc::clone(&self.desktop.files);
                let result = off_thread(move || load_images(files.as_ref(), &paths, pasted)).await?;
                ChatResult::Attached { draft, result }
            }
            ChatEffect::ReadClipboard(draft) => {
                let clipboard = Arc::clone(&self.desktop.clipboard);
                ChatResult::Clipboard { draft, result: off_thread(move || clipboard.paste()).await? }
            }
            ChatEffect::FindChangedFiles { messages, base_dirs } => {
                ChatResult::ChangedFiles(off_thread(move || changes::find(&messages, &base_dirs)).await?)
            }
            ChatEffect::PreviewRewind { session, request } => {
                let view = Box::new(self.connection.preview_rewind(session, request.clone()).await?);
                let describe = move || Report::Rewind { request, listing: Rewind::describe(&view), view };
                ChatResult::Report(off_thread(describe).await?)
            }
            ChatEffect::PreviewApply(session) => {
                let view = Box::new(self.connection.preview_apply(session).await?);
                ChatResult::Report(off_thread(move || Report::Apply { listing: Apply::describe(&view), view }).await?)
            }
            ChatEffect::ReviewChanges(session) => {
                let changes = self.connection.changes(session).await?;
                let has_files = !changes.files.is_empty();
                let listing = off_thread(move || Review::describe_changes(&changes)).await?;
                ChatResult::Report(Report::Changes { listing, has_files })
            }
            ChatEffect::ReviewCost(session) => ChatResult::Report(Report::Cost(self.connection.bill(session).await?)),
            ChatEffect::ReviewContext(session) => {
                ChatResult::Report(Report::Context(self.connection.context(session).await?))
            }
        };
        Ok(result)
    }
}

pub(super) async fn highlight(blocks: Vec<HighlightedCode>) -> EffectResult {
    let work = move || {
        for block in &blocks {
            block.highlight_more();
        }
        RootResult::Highlighted.into()
    };
    off_thread(work).await.unwrap_or_else(EffectResult::Failed)
}

/// Runs the user's editor on a draft. The caller must have released the terminal.
pub(super) async fn edit(editor: Arc<dyn TextEditor>, session: Option<SessionId>, text: String) -> EffectResult {
    match off_thread(move || editor.edit(&text)).await {
        Ok(Ok(edited)) => EffectResult::Chat { session, result: ChatResult::EditedExternally(edited) },
        Ok(Err(failure)) | Err(failure) => EffectResult::Failed(failure),
    }
}

fn load_images(files: &dyn LocalFiles, paths: &[PathBuf], pasted: Option<String>) -> Result<Prompt, Failure> {
    let images = paths.iter().map(|path| files.image(path)).collect();
    match (images, pasted) {
        (Ok(attachments), _) => Ok(Prompt::new(String::new(), attachments)),
        (Err(_), Some(text)) => Ok(Prompt::new(text, Vec::new())),
        (Err(failure), None) => Err(failure),
    }
}

/// Runs work that blocks or takes a while on another thread, so that keys stay responsive. It fails if the work panics.
pub(super) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(error.to_string()))
}
