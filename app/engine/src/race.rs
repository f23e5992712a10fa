//! Runs a race: one prompt for several models, each in a workspace of its own. An entry is an ordinary client of its
//! workspace, so a failure of one cannot reach another.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use crush_domain::agents;
use crush_domain::failure::{Failure, Kind};
use crush_domain::model::Slot;
use crush_domain::race::Check;
use crush_domain::session::SessionId;
use crush_domain::session::message::{Message, Role};
use crush_domain::turn::Outcome;
use crush_ports::agents::{Race, RaceEntry, RaceView};
use crush_ports::protocol::{Activity, Command, Connection, Event, FoundModel, Prompt, SessionEvent, change_size};
use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

/// A model, and the work that opens its workspace.
pub struct Contestant {
    pub model: FoundModel,
    /// Makes a worktree ready, and opens a workspace in it.
    pub open: BoxFuture<'static, Result<EntryWorkspace, Failure>>,
}

/// The workspace in which one entry of a race works.
pub struct EntryWorkspace {
    pub connection: Arc<dyn Connection>,
    pub folder: PathBuf,
}

pub struct RunningRace {
    connections: Vec<Arc<OnceLock<Arc<dyn Connection>>>>,
    /// It keeps the channel open after the entries have finished.
    _sender: watch::Sender<RaceView>,
    views: Mutex<watch::Receiver<RaceView>>,
    stopped: CancellationToken,
}

impl RunningRace {
    /// Starts a task for each entry. The tasks go on if the race is dropped.
    pub fn start(contestants: Vec<Contestant>, prompt: &Prompt) -> Self {
        let preparing = |contestant: &Contestant| RaceEntry {
            model: contestant.model.model.to_string(),
            activity: "preparing its worktree".to_owned(),
            ..RaceEntry::default()
        };
        let (sender, mut views) = watch::channel(RaceView { entries: contestants.iter().map(preparing).collect() });
        views.mark_changed();
        let stopped = CancellationToken::new();
        let mut connections = Vec::new();
        for (position, contestant) in contestants.into_iter().enumerate() {
            let connection = Arc::new(OnceLock::new());
            connections.push(connection.clone());
            let entry = Entry { position, view: sender.clone(), stopped: stopped.clone(), connection };
            tokio::spawn(entry.run(contestant, prompt.clone()));
        }
        Self { connections, _sender: sender, views: Mutex::new(views), stopped }
    }
}

#[async_trait]
impl Race for RunningRace {
    async fn next_view(&self) -> RaceView {
        let mut views = self.views.lock().await;
        // This fails only if every sender has gone, and the race holds one.
        let _ = views.changed().await;
        views.borrow_and_update().clone()
    }

    async fn command(&self, entry: usize, command: Command) -> Result<(), Failure> {
        let connection = self.connections.get(entry).and_then(|connection| connection.get());
        connection.ok_or_else(|| Failure::new("that entry has not started"))?.command(command).await
    }

    fn stop(&self) {
        self.stopped.cancel();
    }
}

/// Drives one entry, and keeps its row of the view up to date.
struct Entry {
    position: usize,
    view: watch::Sender<RaceView>,
    stopped: CancellationToken,
    connection: Arc<OnceLock<Arc<dyn Connection>>>,
}

/// What has been seen of a turn so far.
#[derive(Default)]
struct TurnProgress {
    session: Option<SessionId>,
    reply: Option<Arc<Message>>,
    /// Whether the project's check is the last thing that the turn has done.
    has_just_checked: bool,
}

impl Entry {
    async fn run(self, contestant: Contestant, prompt: Prompt) {
        let result = self.compete(contestant, prompt).await;
        self.update(|entry| {
            if let Err(failure) = result {
                entry.outcome = Some(Outcome::Failed(failure));
            }
            entry.activity = agents::describe_outcome(entry.outcome.get_or_insert(Outcome::Cancelled), &entry.answer);
            entry.has_finished = true;
        });
    }

    async fn compete(&self, contestant: Contestant, prompt: Prompt) -> Result<(), Failure> {
        let Some(opened) = self.stopped.run_until_cancelled(contestant.open).await else { return Ok(()) };
        let EntryWorkspace { connection, folder } = opened?;
        let connection = &**self.connection.get_or_init(|| connection);
        self.update(|entry| entry.folder = Some(folder));
        // A model brings its own provider's small model, so that the prompt reaches no other provider.
        for (slot, model) in [(Slot::Small, contestant.model.small), (Slot::Large, contestant.model.model)] {
            connection.command(Command::SelectModel { slot, model, session: None, remember: false }).await?;
        }
        connection.command(Command::StartTurn { session: None, prompt, tag: None }).await?;
        let mut progress = TurnProgress::default();
        let outcome = self.follow_turn(connection, &mut progress).await?;
        let has_passed = outcome == Outcome::Done && progress.has_just_checked;
        let was_cancelled = outcome == Outcome::Cancelled;
        self.update(|entry| entry.outcome = Some(outcome));

        let Some(session) = progress.session.clone() else { return Ok(()) };
        let files = connection.preview_apply(session.clone()).await?.files;
        self.update(|entry| {
            entry.size = change_size(&files);
            entry.files = files.into();
        });
        if was_cancelled {
            return Ok(());
        }
        let check = if has_passed { Check::Passed } else { self.check(connection, session, &mut progress).await? };
        self.update(|entry| entry.check = check);
        Ok(())
    }

    /// Runs the project's check, for an entry whose turn has not ended by passing it.
    async fn check(
        &self,
        connection: &dyn Connection,
        session: SessionId,
        progress: &mut TurnProgress,
    ) -> Result<Check, Failure> {
        match connection.command(Command::Verify { session }).await {
            Ok(()) => {}
            Err(failure) if failure.kind == Kind::NotFound => return Ok(Check::NotRun),
            Err(failure) => return Err(failure),
        }
        Ok(match self.follow_turn(connection, progress).await? {
            Outcome::Done => Check::Passed,
            Outcome::Cancelled => Check::NotRun,
            _ => Check::Failed,
        })
    }

    /// Handles events until the turn has ended. If the race is stopped meanwhile, it cancels the turn.
    async fn follow_turn(&self, connection: &dyn Connection, progress: &mut TurnProgress) -> Result<Outcome, Failure> {
        let mut has_cancelled = false;
        loop {
            let events = tokio::select! {
                events = connection.events() => events,
                () = self.stopped.cancelled(), if !has_cancelled && progress.session.is_some() => {
                    has_cancelled = true;
                    if let Some(session) = progress.session.clone() {
                        connection.command(Command::Cancel { session }).await?;
                    }
                    continue;
                }
            };
            if events.is_empty() {
                return Err(Failure::new("the workspace closed before the turn ended"));
            }
            for event in events {
                match event {
                    Event::SessionOpened(view) => {
                        progress.session = Some(view.session.id.clone());
                        self.update(|entry| entry.session = Some(view.session.id));
                    }
                    Event::Session { event: SessionEvent::TurnEnded { outcome, .. }, .. } => return Ok(outcome),
                    Event::Session { event, .. } => self.record(event, progress),
                    _ => {}
                }
            }
        }
    }

    fn record(&self, event: SessionEvent, progress: &mut TurnProgress) {
        match event {
            SessionEvent::TurnStarted => self.update(|entry| entry.activity = Activity::AskingModel.describe(None)),
            SessionEvent::Activity(activity) => {
                progress.has_just_checked = matches!(activity, Activity::Verifying { .. });
                self.update(|entry| entry.activity = activity.describe(progress.reply.as_deref()));
            }
            SessionEvent::Message(reply) if reply.role == Role::Assistant => {
                if reply.is_answer() {
                    self.update(|entry| reply.text().trim().clone_into(&mut entry.answer));
                }
                progress.reply = Some(reply);
            }
            SessionEvent::Spent(spent) => self.update(|entry| entry.spent = spent),
            SessionEvent::PermissionAsked(request) => self.update(|entry| entry.permission = Some(request)),
            SessionEvent::PermissionClosed { .. } => self.update(|entry| entry.permission = None),
            _ => {}
        }
    }

    fn update(&self, change: impl FnOnce(&mut RaceEntry)) {
        self.view.send_modify(|view| change(&mut view.entries[self.position]));
    }
}
