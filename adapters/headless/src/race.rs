//! Follows a race from the command line: it reports progress, asks for approvals, and prints the result.

use std::pin::Pin;

use crush_domain::failure::{Failure, Kind, Stop};
use crush_domain::race::Check;
use crush_domain::text::{one_line, printable};
use crush_domain::turn::Outcome;
use crush_ports::agents::{Race, RaceEntry, RaceView};
use crush_ports::protocol::{Command, Decision, RequestId};
use serde_json::{Value, json};

use crate::answer::AnswerWriter;
use crate::options::OutputFormat;
use crate::report::Report;
use crate::status::Status;
use crate::{approval, console};

const MAX_PROGRESS_CHARS: usize = 160;

/// What the flags say about a race's output and its end.
pub struct RaceOptions {
    pub format: OutputFormat,
    pub is_quiet: bool,
    /// Whether the winner's work is to be applied to the checkout.
    pub applies_winner: bool,
}

/// A permission request of one entry that the user is being asked about.
struct PendingApproval {
    entry: usize,
    request: RequestId,
    decision: Pin<Box<dyn Future<Output = Decision>>>,
}

/// Follows the race to its end, prints its table, and applies the winner if the options say so.
pub async fn run_race(race: &dyn Race, options: &RaceOptions, report: &mut Report) -> Result<Status, Failure> {
    let view = follow(race, options.is_quiet, report).await?;
    if options.format == OutputFormat::Text {
        AnswerWriter::new().write_raw(&printable(&table(&view))).await?;
    }
    let Some(position) = view.winner() else { return Ok(report_no_winner(&view, options, report)) };
    let winner = &view.entries[position];
    report.session.clone_from(&winner.session);
    report.answer.clone_from(&winner.answer);
    let Some(session) = winner.session.clone() else { return Ok(Status::Done) };
    let id = session.short();
    if options.applies_winner {
        race.command(position, Command::Apply { session }).await?;
        console::note(&format!("Applied the work of {}. `crush session undo {id}` takes it back.", winner.model));
    } else {
        console::note(&format!("{} has won. `crush session apply {id}` applies its work.", winner.model));
    }
    Ok(Status::Done)
}

/// Returns the race's last view. The report is kept up to date, since a signal may end the run at any point.
async fn follow(race: &dyn Race, is_quiet: bool, report: &mut Report) -> Result<RaceView, Failure> {
    let mut view = race.next_view().await;
    let mut pending: Option<PendingApproval> = None;
    let mut answered = Vec::new();
    loop {
        record(&view, report);
        if view.has_finished() {
            return Ok(view);
        }
        // The terminal has room for one question, so the other entries wait.
        pending = pending.filter(|pending| is_open(&view, pending)).or_else(|| next_approval(&view, &answered));
        let next = match &mut pending {
            None => race.next_view().await,
            Some(open) => tokio::select! {
                next = race.next_view() => next,
                decision = &mut open.decision => {
                    answered.push(open.request.clone());
                    send_decision(race, open, decision).await?;
                    pending = None;
                    continue;
                }
            },
        };
        if !is_quiet && pending.is_none() {
            print_progress(&view, &next);
        }
        view = next;
    }
}

fn is_open(view: &RaceView, pending: &PendingApproval) -> bool {
    view.entries[pending.entry].permission.as_ref().is_some_and(|request| request.id == pending.request)
}

fn next_approval(view: &RaceView, answered: &[RequestId]) -> Option<PendingApproval> {
    for (position, entry) in view.entries.iter().enumerate() {
        let Some(request) = entry.permission.clone().filter(|request| !answered.contains(&request.id)) else {
            continue;
        };
        console::note(&format!("{} asks:", entry.model));
        let id = request.id.clone();
        return Some(PendingApproval { entry: position, request: id, decision: Box::pin(approval::decide(request)) });
    }
    None
}

async fn send_decision(race: &dyn Race, pending: &PendingApproval, decision: Decision) -> Result<(), Failure> {
    match race.command(pending.entry, Command::AnswerPermission { request: pending.request.clone(), decision }).await {
        // Another client has answered first.
        Err(failure) if failure.kind == Kind::Late => Ok(()),
        result => result,
    }
}

fn print_progress(before: &RaceView, after: &RaceView) {
    for (position, (old, new)) in before.entries.iter().zip(&after.entries).enumerate() {
        if old.activity != new.activity {
            console::note(&one_line(&format!("{} {}: {}", position + 1, new.model, new.activity), MAX_PROGRESS_CHARS));
        }
    }
}

/// Puts the entries, and what they have spent together, into the report.
fn record(view: &RaceView, report: &mut Report) {
    report.spent = Default::default();
    let mut candidates = Vec::new();
    for (position, entry) in view.entries.iter().enumerate() {
        report.spent.steps += entry.spent.steps;
        report.spent.add_usage(entry.spent.usage);
        report.spent.add_cost(entry.spent.cost);
        candidates.push(json!({
            "session_id": entry.session,
            "model": entry.model,
            "check": entry.check.name(),
            "cost": entry.spent.cost,
            "files": entry.files.iter().map(|file| &file.path).collect::<Vec<_>>(),
            "winner": view.winner() == Some(position),
            "changed_tests": entry.has_changed_tests(),
            "error": error_of(entry),
        }));
    }
    report.candidates = Some(Value::Array(candidates));
}

/// Says why an entry's turn ended early, if it did.
fn error_of(entry: &RaceEntry) -> Option<&str> {
    let has_ended_early = entry.has_finished && entry.outcome != Some(Outcome::Done);
    // A check that fails without any output leaves a colon with nothing after it.
    has_ended_early.then(|| entry.activity.trim_end_matches(':'))
}

fn table(view: &RaceView) -> String {
    let mut rows = vec![["Session", "Model", "Check", "Cost", "Change", ""].map(str::to_owned)];
    for (position, entry) in view.entries.iter().enumerate() {
        let mut notes = Vec::new();
        if view.winner() == Some(position) {
            notes.push("winner");
        }
        if entry.has_changed_tests() {
            notes.push("changed test files");
        }
        notes.extend(error_of(entry));
        rows.push([
            entry.session.as_ref().map_or_else(|| "-".to_owned(), |session| session.short()),
            entry.model.clone(),
            entry.check.name().to_owned(),
            format!("${:.2}", entry.spent.cost),
            entry.size.to_string(),
            notes.join("; "),
        ]);
    }
    console::table(&rows)
}

fn report_no_winner(view: &RaceView, options: &RaceOptions, report: &mut Report) -> Status {
    let hint = "`crush session diff ID` shows an entry's work, and `crush session apply ID` applies it";
    if view.entries.iter().any(|entry| entry.check != Check::NotRun) {
        let failure = Failure::new("no entry has changed something and passed the check").hint(hint);
        return report.fail(Status::Stopped, failure.of(Kind::Stop(Stop::CheckFailed)));
    }
    if view.entries.iter().all(|entry| matches!(entry.outcome, Some(Outcome::Failed(_)))) {
        return report.fail(Status::Error, Failure::new("every entry of the race has failed"));
    }
    if view.entries.iter().all(|entry| entry.outcome != Some(Outcome::Done)) {
        return report.fail(Status::Stopped, Failure::new("no entry of the race has finished its turn").hint(hint));
    }
    let result = if options.applies_winner { "no winner, and nothing was applied" } else { "no winner" };
    console::note(&format!("The project has no verify-command, so there is {result}.\n{hint}."));
    Status::Done
}
