//! The parts of `crush stats` that surround the domain's tally: finding databases, the local calendar and the page.

mod calendar;
mod charts;
mod page;
mod sources;

use std::path::Path;
use std::{fs, io};

use crush_domain::session::stats::Report;
use crush_files::Visibility;

pub use self::calendar::LocalCalendar;
pub use self::sources::{Source, crawl, with_distinct_databases};

/// Writes `report` to `file` as a page that only its owner can read.
pub fn save_page(report: &Report, file: &Path) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::NotFound)?;
    for path in [folder, file] {
        // A cloned repository could bring a link that leads to one of the user's files.
        if path.is_symlink() {
            return Err(io::Error::other(format!("{} is a symbolic link; remove it", path.display())));
        }
    }
    crush_files::create_private_dir(folder)?;
    // The page names other projects' sessions, and this data directory may have no ignore file yet.
    let ignore_file = folder.join(".gitignore");
    if ignore_file.symlink_metadata().is_err() {
        fs::write(ignore_file, "*\n")?;
    }
    let page = page::render(report, &jiff::Zoned::now());
    crush_files::replace(file, page.as_bytes(), Visibility::OwnerOnly)
}
