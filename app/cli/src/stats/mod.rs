//! `crush stats`: usage, as a page or as JSON.

mod charts;
pub(crate) mod html;
mod page;
mod sources;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::session::Timestamp;
use crush_domain::session::stats::{Calendar, Report, Tally};
use crush_domain::settings::Storage;
use crush_files::Visibility;
use crush_store::ScannedRow;
use jiff::tz::TimeZone;

use self::sources::{Scope, Source};
use crate::args::{Global, Start};
use crate::commands::output;
use crate::status::Status;
use crate::{console, storage, trust, wiring};

const NO_SESSIONS: &str = "no data available: no sessions found in database";

#[derive(Debug, clap::Args)]
pub(crate) struct StatsArgs {
    /// Cover every project that `crush projects` lists
    #[arg(long)]
    all: bool,
    /// Cover every project found below this folder, instead of --all
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    crawl_dir: Option<PathBuf>,
    /// Print the numbers as JSON, and write no page
    #[arg(long)]
    json: bool,
}

pub(crate) async fn main(global: &Global, args: StatsArgs) -> Result<Status, Failure> {
    let config = wiring::config(global, &Start::default()).await?;
    trust::require(&config)?;
    let settings = config.settings();
    let scope = match args.crawl_dir {
        Some(folder) => Scope::Below(settings.cwd.join(folder)),
        None if args.all => Scope::Known { global_data_dir: config.dirs().data.clone() },
        None => Scope::One(Source { project: settings.cwd.clone(), data_dir: settings.data_dir.clone() }),
    };
    let report = match (&scope, &settings.storage) {
        (Scope::One(_), Storage::Postgres(_)) => gather_shared(&config).await?,
        _ => {
            // On another thread, so that a signal can end a long crawl.
            let gathered = tokio::task::spawn_blocking(move || gather(scope)).await;
            gathered.map_err(|error| Failure::new(format!("cannot gather statistics: {error}")))??
        }
    };
    if args.json {
        output::json(&serde_json::json!(report)).await?;
        return Ok(Status::Done);
    }

    let file = settings.data_dir.join("stats/index.html");
    save(&file, &page::render(&report, &jiff::Zoned::now()))
        .map_err(|error| Failure::new(format!("cannot write {}: {error}", file.display())))?;
    console::print(&format!("Stats generated: {}", file.display()))?;
    let browser = crush_desktop::local(&settings.env, &config.dirs().data, &settings.cwd).browser;
    if io::stdout().is_terminal()
        && let Err(failure) = browser.open(&file.to_string_lossy())
    {
        console::note(&format!("warning: {failure}"));
    }
    Ok(Status::Done)
}

fn gather(scope: Scope) -> Result<Report, Failure> {
    let is_only_one = matches!(scope, Scope::One(_));
    let zone = Zone(TimeZone::system());
    let mut tally = Tally::new(&zone);
    for Source { project, data_dir } in scope.sources()? {
        // A database that fails halfway must add nothing.
        let (project, mut grown) = (project.to_string_lossy(), tally.clone());
        let scanned = crush_store::scan(&data_dir, &mut |row| add(&mut grown, &project, row));
        match scanned {
            Ok(()) => tally = grown,
            Err(failure) if is_only_one => return Err(failure),
            Err(failure) => console::note(&format!("warn: {failure}")),
        }
    }
    let none = Failure::new(NO_SESSIONS);
    tally.report().ok_or(if is_only_one { none.hint("`crush stats --all` covers every project") } else { none })
}

async fn gather_shared(config: &Config) -> Result<Report, Failure> {
    let settings = config.settings();
    let (zone, project) = (Zone(TimeZone::system()), settings.cwd.to_string_lossy());
    let mut tally = Tally::new(&zone);
    if let Some(archive) = storage::existing_archive(config)? {
        archive.scan(|row| add(&mut tally, &project, row)).await?;
    }
    tally.report().ok_or_else(|| Failure::new(NO_SESSIONS))
}

fn add(tally: &mut Tally<'_>, project: &str, row: ScannedRow) {
    match row {
        ScannedRow::Session(session) => tally.add_session(project, &session),
        ScannedRow::Message(message) => tally.add_message(project, &message),
    }
}

struct Zone(TimeZone);

impl Calendar for Zone {
    fn offset(&self, at: Timestamp) -> i64 {
        jiff::Timestamp::from_second(at).map_or(0, |at| self.0.to_offset(at).seconds().into())
    }

    fn date(&self, day: i64) -> String {
        let midnight = jiff::Timestamp::from_second(day * 86_400);
        midnight.map(|at| TimeZone::UTC.to_datetime(at).date().to_string()).unwrap_or_default()
    }
}

fn save(file: &Path, page: &str) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::NotFound)?;
    // A repository could ship one that leads to a file of the user's.
    if let Some(link) = [folder, file].into_iter().find(|path| path.is_symlink()) {
        return Err(io::Error::other(format!("{} is a symbolic link; remove it", link.display())));
    }
    crush_files::create_private_dir(folder)?;
    // The page names other projects' sessions, and this data directory may have no ignore file yet.
    let ignore_file = folder.join(".gitignore");
    if ignore_file.symlink_metadata().is_err() {
        std::fs::write(ignore_file, "*\n")?;
    }
    crush_files::replace(file, page.as_bytes(), Visibility::OwnerOnly)
}
