//! Runs the effects that concern the interface as a whole, on the desktop and on the port for agents.

use std::future::{pending, ready};
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_ports::agents::{Agents, Race, RaceView};
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Command, Connection, Prompt};
use futures_util::FutureExt;
use parking_lot::Mutex;

use super::links::{Events, Links, PendingLink, Task};
use super::runner::off_thread;
use crate::effect::{EffectResult, RootEffect, RootResult, TabId};

pub(super) struct RootRunner<'a> {
    agents: Arc<dyn Agents>,
    desktop: &'a Desktop,
    /// The latest race. The task that starts one puts it here.
    race: Arc<Mutex<Option<Arc<dyn Race>>>>,
}

impl<'a> RootRunner<'a> {
    pub(super) fn new(agents: Arc<dyn Agents>, desktop: &'a Desktop) -> Self {
        Self { agents, desktop, race: Arc::default() }
    }

    /// Waits until the race has changed, or for ever if there is none. Dropping the future loses nothing.
    pub(super) async fn next_race_view(&self) -> RaceView {
        let race = self.race.lock().clone();
        match race {
            Some(race) => race.next_view().await,
            None => pending().await,
        }
    }

    /// Returns the effect as a task. A change to the connections is made at once, so that later effects find it.
    pub(super) fn start(&self, effect: RootEffect, links: &mut Links<'a>, events: &mut Events) -> Task<'a> {
        let agents = self.agents.clone();
        let drafts = self.desktop.drafts.clone();
        let race = self.race.lock().clone();
        match effect {
            RootEffect::RecoverDraft => task(off_thread(move || RootResult::DraftRecovered(drafts.recover()))),
            RootEffect::SaveDraft(draft) => {
                task(off_thread(move || RootResult::DraftSaved { result: drafts.save(&draft), draft }))
            }
            RootEffect::Notify { title, body, fallback } => {
                let notifier = self.desktop.notifier.clone();
                task(off_thread(move || match notifier.notify(&title, &body) {
                    Ok(()) => EffectResult::Done,
                    Err(_) => RootResult::NotificationFailed { fallback }.into(),
                }))
            }
            RootEffect::Connect { tab, target, mode } => {
                let disconnect = self.disconnect(tab, links);
                let link = PendingLink::new(async move { agents.connect(target, mode).await });
                links.add(tab, link.clone(), events);
                task(async move {
                    disconnect.await;
                    Ok(RootResult::Connected { tab, result: link.link().await.map(|link| link.is_local) })
                })
            }
            RootEffect::Disconnect(tab) => self.disconnect(tab, links),
            RootEffect::ListAgents => task(async move { Ok(RootResult::Agents(agents.list().await)) }),
            RootEffect::SendToBackground(turns) => {
                let remote: Vec<_> =
                    turns.into_iter().filter_map(|(tab, session)| Some((links.connection(tab)?, session))).collect();
                task(async move {
                    agents.send_to_background().await?;
                    for (connection, session) in remote {
                        connection.command(Command::SendToBackground { session }).await?;
                    }
                    Ok(RootResult::SentToBackground)
                })
            }
            RootEffect::StartRace { models, prompt, mode } => self.start_race(models, prompt, mode),
            RootEffect::StopRace => {
                if let Some(race) = race {
                    race.stop();
                }
                ready(EffectResult::Done).boxed()
            }
            RootEffect::ApplyRaceEntry { entry, session } => task(async move {
                let race = race.ok_or_else(|| Failure::new("there is no race"))?;
                race.command(entry, Command::Apply { session }).await?;
                Ok(RootResult::RaceEntryApplied(entry))
            }),
        }
    }

    fn disconnect(&self, tab: TabId, links: &mut Links<'a>) -> Task<'a> {
        let agents = self.agents.clone();
        let removed = links.remove(tab);
        task(async move {
            if let Some(removed) = removed
                && let Ok(link) = removed.link().await
            {
                drop(removed);
                agents.disconnect(link.connection).await;
            }
            Ok(EffectResult::Done)
        })
    }

    fn start_race(&self, models: Vec<String>, prompt: Prompt, mode: Mode) -> Task<'a> {
        let agents = self.agents.clone();
        let latest = self.race.clone();
        task(async move {
            match agents.start_race(models, prompt.clone(), mode).await {
                Ok(race) => *latest.lock() = Some(race),
                Err(failure) => return Ok(RootResult::RaceRefused { prompt, failure }.into()),
            }
            Ok(EffectResult::Done)
        })
    }
}

/// Makes a task of work whose failure only needs to be shown.
fn task<'a, T: Into<EffectResult>>(work: impl Future<Output = Result<T, Failure>> + Send + 'a) -> Task<'a> {
    work.map(|result| result.map_or_else(EffectResult::Failed, Into::into)).boxed()
}
