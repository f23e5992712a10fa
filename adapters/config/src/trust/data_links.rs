//! Trust in the links that can stand for a project's data directory or its database. A clone could bring one that leads
//! to another project's sessions, or to a file that Crush would then write.

use std::path::{Path, PathBuf};

use crush_domain::worktree::in_main_checkout;
use crush_files::GIT_SUBFOLDER;
use crush_ports::protocol::UntrustedFile;

use super::{FileKind, TrustFilter, fingerprint};
use crate::dirs::{Dirs, real_path};

const DATABASE: &str = "crush.db";

/// Checks the link at `data_dir` or at its database, if there is one that leads out of the project.
pub(crate) fn admit(trust: &mut TrustFilter, data_dir: &Path, dirs: &Dirs) -> bool {
    for link in [data_dir.to_owned(), data_dir.join(DATABASE)] {
        if !link.is_symlink() {
            continue;
        }
        let target = crush_files::resolve(&link).unwrap_or_else(|_| real_path(&link));
        let is_in_project = target != link && target.starts_with(in_main_checkout(dirs.root()));
        if is_in_project || (link != data_dir && is_our_database(&target, data_dir)) {
            continue;
        }
        let content = format!("→ {}", target.display());
        let shown = UntrustedFile { path: link, reason: "is a link that keeps the sessions elsewhere".into(), content };
        // What lies behind a trusted link to the folder is the user's own.
        return trust.admit(shown, FileKind::Config, fingerprint::of_path(&target));
    }
    true
}

/// Where the sessions are kept if the user goes on without trusting the link.
pub(crate) fn substitute_for(data_dir: &Path, dirs: &Dirs) -> PathBuf {
    dirs.data.join("crush-rs/untrusted-links").join(fingerprint::of_path(data_dir))
}

/// Whether `target` is where Crush has put the database of `data_dir`, in this repository or in one around it.
fn is_our_database(target: &Path, data_dir: &Path) -> bool {
    if crush_files::folder_in_git(data_dir).is_some_and(|folder| target == real_path(&folder).join(DATABASE)) {
        return true;
    }
    // The store replaces such a link if it leads nowhere, as after a repository has moved.
    let link_text = data_dir.join(DATABASE).read_link().unwrap_or_default();
    if !target.exists() && link_text.iter().any(|name| name == GIT_SUBFOLDER) {
        return true;
    }
    data_dir.ancestors().skip(1).any(|top| {
        let below = data_dir.strip_prefix(top).unwrap_or(data_dir);
        target == top.join(".git").join(GIT_SUBFOLDER).join(below).join(DATABASE)
    })
}
