//! `crush stats` adds up the usage in one or more databases, and writes it as a page or as JSON.

use std::path::PathBuf;

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::session::stats::{Report, Tally};
use crush_domain::settings::Storage;
use crush_report::stats::{self, LocalCalendar, Source};
use crush_store::{DATABASE_FILE, ScannedRow};

use crate::args::{GlobalArgs, StatsArgs};
use crate::output::{self, Status};
use crate::wiring;

const NO_SESSIONS: &str = "no data available: no sessions found in database";

/// The projects that a report covers.
enum Scope {
    OneProject(Source),
    KnownProjects { global_data_dir: PathBuf },
    BelowFolder(PathBuf),
}

pub(crate) async fn main(global: &GlobalArgs, args: StatsArgs) -> Result<Status, Failure> {
    let config = wiring::config::load_trusted(global).await?;
    let settings = config.settings();
    let scope = match args.crawl_dir {
        Some(folder) => Scope::BelowFolder(settings.cwd.join(folder)),
        None if args.all => Scope::KnownProjects { global_data_dir: config.dirs().data.clone() },
        None => Scope::OneProject(Source { project: settings.cwd.clone(), data_dir: settings.data_dir.clone() }),
    };
    let report = if let (Scope::OneProject(_), Storage::Postgres(_)) = (&scope, &settings.storage) {
        tally_postgres(&config).await?
    } else {
        // The work is done on another thread, so that a signal can end a long crawl.
        let tallied = tokio::task::spawn_blocking(move || tally_sqlite(scope)).await;
        tallied.map_err(|error| Failure::new(format!("cannot gather statistics: {error}")))??
    };
    if args.json {
        return output::json(&serde_json::json!(report)).await;
    }

    let file = settings.data_dir.join("stats/index.html");
    stats::save_page(&report, &file)
        .map_err(|error| Failure::new(format!("cannot write {}: {error}", file.display())))?;
    output::print(&format!("Stats generated: {}", file.display()))?;
    if output::is_terminal()
        && let Err(failure) = wiring::config::desktop(&config).browser.open(&file.to_string_lossy())
    {
        output::warn(failure);
    }
    Ok(Status::Done)
}

/// Reads the SQLite database of each project in `scope`. Among several, one that cannot be read is only a warning.
fn tally_sqlite(scope: Scope) -> Result<Report, Failure> {
    let is_one_project = matches!(scope, Scope::OneProject(_));
    let calendar = LocalCalendar::system();
    let mut tally = Tally::new(&calendar);
    for source in find_sources(scope)? {
        let project = source.project.to_string_lossy();
        // The rows go into a copy, so that a database that fails halfway adds nothing.
        let mut extended = tally.clone();
        let scanned = crush_store::scan(&source.data_dir, &mut |row| add_row(&mut extended, &project, row));
        match scanned {
            Ok(()) => tally = extended,
            Err(failure) if is_one_project => return Err(failure),
            Err(failure) => warn_skipped(failure.to_string()),
        }
    }
    match tally.report() {
        Some(report) => Ok(report),
        None if is_one_project => Err(Failure::new(NO_SESSIONS).hint("`crush stats --all` covers every project")),
        None => Err(Failure::new(NO_SESSIONS)),
    }
}

async fn tally_postgres(config: &Config) -> Result<Report, Failure> {
    let settings = config.settings();
    let project = settings.cwd.to_string_lossy();
    let calendar = LocalCalendar::system();
    let mut tally = Tally::new(&calendar);
    if let Some(archive) = wiring::storage::existing_archive(config)? {
        archive.scan(|row| add_row(&mut tally, &project, row)).await?;
    }
    tally.report().ok_or_else(|| Failure::new(NO_SESSIONS))
}

fn add_row(tally: &mut Tally<'_>, project: &str, row: ScannedRow) {
    match row {
        ScannedRow::Session(session) => tally.add_session(project, &session),
        ScannedRow::Message(message) => tally.add_message(project, &message),
    }
}

/// Lists the projects in `scope` that have a database, with each database once.
fn find_sources(scope: Scope) -> Result<Vec<Source>, Failure> {
    let (candidates, hint_if_none) = match scope {
        Scope::OneProject(source) => {
            return Ok(stats::with_distinct_databases(vec![source], crush_store::database_file));
        }
        Scope::KnownProjects { global_data_dir } => {
            let known = crush_store::known_projects(&global_data_dir)?;
            let sources = known.into_iter().map(|project| Source { project: project.path, data_dir: project.data_dir });
            (sources.collect(), "`crush stats --crawl-dir DIR` searches a folder for them".to_owned())
        }
        Scope::BelowFolder(top) => {
            (stats::crawl(&top, warn_skipped)?, format!("there is no .crush/{DATABASE_FILE} below {}", top.display()))
        }
    };
    let sources = stats::with_distinct_databases(candidates, crush_store::database_file);
    if sources.is_empty() {
        return Err(Failure::new("no data available: no projects found").hint(hint_if_none));
    }
    Ok(sources)
}

fn warn_skipped(reason: String) {
    output::note(&format!("warn: {reason}"));
}
