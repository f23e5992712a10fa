//! Publishes what each running turn is doing, so that `crush agents` and other interfaces can list it. It also knows
//! which turns are in the background.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::agents::{self, Agent, ChangeSize, OutputFormat};
use crush_domain::failure::Failure;
use crush_domain::session::message::{Message, Role};
use crush_domain::session::{SessionId, Timestamp};
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_domain::turn::Outcome;
use crush_ports::agents::AgentRecords;
use crush_ports::protocol::change_size;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::client::ClientContext;
use crate::session::active::ActiveSession;
use crate::session::timeline::Timeline;
use crate::tasks::Tasks;

/// A turn's record is written at most this often. A turn in the foreground that ends sooner is never published.
const INTERVAL: Duration = Duration::from_millis(200);
/// Measuring a change reads the files, so it is done at most this often.
const MEASURE_INTERVAL: Duration = Duration::from_secs(2);
/// The lines are counted in at most this much text. Further files only count as files.
const MAX_MEASURED_BYTES: usize = 1 << 20;
const MAX_ACTIVITY_CHARS: usize = 200;

pub(crate) struct AgentPublisher {
    records: Arc<dyn AgentRecords>,
    timeline: Arc<Timeline>,
    tasks: Tasks,
    turns: Mutex<HashMap<SessionId, Arc<PublishedTurn>>>,
    /// How many of those turns are in the background.
    background_count: watch::Sender<usize>,
}

struct PublishedTurn {
    session: Arc<ActiveSession>,
    client: Arc<ClientContext>,
    started_at: Timestamp,
    /// The position of the first message that the turn adds.
    first_message: usize,
    ended: CancellationToken,
    /// The lock is held during a write, so that no record can overtake a later one.
    written: tokio::sync::Mutex<Written>,
}

struct Written {
    record: Option<Agent>,
    change: ChangeSize,
    /// How many calls that may write had ended when the change was measured.
    measured_calls: usize,
    measured_at: Instant,
}

impl AgentPublisher {
    pub(crate) fn new(records: Arc<dyn AgentRecords>, timeline: Arc<Timeline>, tasks: Tasks) -> Self {
        Self { records, timeline, tasks, turns: Mutex::default(), background_count: watch::Sender::new(0) }
    }

    /// Keeps the record of a turn that has just started up to date, until [`Self::finish`] is called.
    pub(crate) fn start(self: &Arc<Self>, session: &Arc<ActiveSession>, client: &Arc<ClientContext>) {
        let written =
            Written { record: None, change: ChangeSize::default(), measured_calls: 0, measured_at: Instant::now() };
        let first_message = session.state().history.messages().len();
        let turn = Arc::new(PublishedTurn {
            session: session.clone(),
            client: client.clone(),
            started_at: session.now(),
            first_message,
            ended: CancellationToken::new(),
            written: written.into(),
        });
        self.turns.lock().insert(session.id().clone(), turn.clone());
        if client.background_format().is_some() {
            self.mark_background(session);
        }
        self.tasks.spawn(self.clone().follow(turn));
    }

    async fn follow(self: Arc<Self>, turn: Arc<PublishedTurn>) {
        let mut changes = turn.session.watch();
        while turn.ended.run_until_cancelled(sleep(INTERVAL)).await.is_some() {
            changes.mark_unchanged();
            let mut written = turn.written.lock().await;
            if written.measured_at.elapsed() >= MEASURE_INTERVAL {
                self.measure(&turn, &mut written).await;
            }
            if let Err(failure) = self.write(&turn, &mut written).await {
                tracing::warn!(error = %failure.message, "could not publish the session's state");
            }
            let is_measured = written.measured_calls == writing_calls(turn.session.state().history.messages());
            drop(written);
            if is_measured {
                turn.ended.run_until_cancelled(changes.changed()).await;
            }
        }
    }

    /// Writes the records of the background turns now, so that a script sees at once what it has done to one.
    pub(crate) async fn flush(&self) -> Result<(), Failure> {
        let turns: Vec<_> = self.turns.lock().values().cloned().collect();
        for turn in turns.iter().filter(|turn| turn.session.is_background()) {
            self.write(turn, &mut *turn.written.lock().await).await?;
        }
        Ok(())
    }

    /// Lets the turn of this session, or else every turn, go on after its clients have left.
    pub(crate) async fn send_to_background(&self, session: Option<&SessionId>) -> Result<(), Failure> {
        for (id, turn) in self.turns.lock().iter() {
            if session.is_none_or(|session| session == id) {
                self.mark_background(&turn.session);
            }
        }
        self.flush().await
    }

    fn mark_background(&self, session: &ActiveSession) {
        if !session.is_background() {
            session.mark_background();
            self.background_count.send_modify(|count| *count += 1);
        }
    }

    pub(crate) fn has_background_work(&self) -> bool {
        *self.background_count.borrow() > 0
    }

    pub(crate) async fn wait_for_background_work(&self) {
        // This fails only if the sender has gone, which `self` holds.
        let _ = self.background_count.subscribe().wait_for(|count| *count == 0).await;
    }

    pub(crate) async fn mark_seen(&self, session: &SessionId) {
        self.records.mark_seen(session).await;
    }

    pub(crate) async fn forget(&self, session: &SessionId) {
        self.records.remove(session).await;
    }

    /// Records the end of a turn in the background, and removes the record of any other. `is_watched` says whether a
    /// client has the session open.
    pub(crate) async fn finish(&self, session: &SessionId, outcome: &Outcome, is_watched: bool) {
        let Some(turn) = self.turns.lock().remove(session) else { return };
        let mut written = turn.written.lock().await;
        turn.ended.cancel();
        if !turn.session.is_background() {
            return self.records.remove(session).await;
        }
        self.measure(&turn, &mut written).await;
        let messages = turn.session.state().history.messages()[turn.first_message..].to_vec();
        let answer = messages.iter().rfind(|message| message.is_answer()).map_or("", |reply| reply.text());
        let mut record = Agent {
            activity: agents::describe_outcome(outcome, answer),
            outcome: Some(outcome.clone()),
            is_seen: is_watched,
            ..turn.record(written.change)
        };
        if self.tasks.is_closing() && *outcome == Outcome::Cancelled {
            record.mark_cut_short();
        }
        if let Err(failure) = self.records.publish(record, messages).await {
            tracing::error!(error = %failure.message, "could not publish the end of a turn");
        }
        self.background_count.send_modify(|count| *count -= 1);
    }

    async fn write(&self, turn: &PublishedTurn, written: &mut Written) -> Result<(), Failure> {
        if turn.ended.is_cancelled() {
            return Ok(());
        }
        let record = turn.record(written.change);
        if written.record.as_ref() != Some(&record) {
            self.records.publish(record.clone(), Vec::new()).await?;
            written.record = Some(record);
        }
        Ok(())
    }

    async fn measure(&self, turn: &PublishedTurn, written: &mut Written) {
        let messages = turn.session.state().history.messages().clone();
        let calls = writing_calls(&messages);
        if calls == written.measured_calls {
            return;
        }
        // If the change cannot be read, the last size stays.
        if let Ok(changes) = self.timeline.changes(turn.session.id(), &messages, MAX_MEASURED_BYTES).await {
            written.change = change_size(&changes.files);
        }
        written.measured_calls = calls;
        written.measured_at = Instant::now();
    }
}

impl PublishedTurn {
    fn record(&self, change: ChangeSize) -> Agent {
        let settings = self.client.settings();
        let is_background = self.session.is_background();
        let state = self.session.state();
        let reply = state.history.messages().iter().rfind(|message| message.role == Role::Assistant);
        let request = match state.interactions.pending_approval() {
            Some(request) => Some(request.describe()),
            None => state.interactions.pending_questions().map(|_| "has a question".to_owned()),
        };
        let is_waiting = request.is_some();
        let activity = request.or_else(|| Some(state.activity()?.describe(reply.map(Arc::as_ref))));
        Agent {
            session: self.session.id().clone(),
            title: state.history.session().title.clone(),
            cwd: settings.cwd.clone(),
            data_dir: settings.data_dir.clone(),
            activity: text::one_line(&activity.unwrap_or_default(), MAX_ACTIVITY_CHARS),
            cost: state.history.session().cost,
            change,
            is_waiting,
            outcome: None,
            spent: self.client.spent(),
            location: None,
            is_background,
            format: self.client.background_format().unwrap_or(OutputFormat::Text),
            output_schema: self.client.output_schema().cloned(),
            is_seen: false,
            started_at: self.started_at,
        }
    }
}

/// Counts the calls that have ended and may have changed files.
fn writing_calls(messages: &[Arc<Message>]) -> usize {
    let may_write = |tool: &str| {
        builtin::writes_files(tool) || ["bash", builtin::AGENT].contains(&tool) || tool.starts_with(builtin::MCP_PREFIX)
    };
    messages.iter().flat_map(|message| message.tool_results()).filter(|result| may_write(&result.name)).count()
}
