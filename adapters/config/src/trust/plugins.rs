//! Trust in a project's package. Any of its files may be run by another, so trust is for the whole of its folder.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::worktree::in_main_checkout;
use crush_ports::protocol::UntrustedFile;
use crush_ports::repositories::TreeFile;

use super::{FileKind, TrustFilter, fingerprint, scripts};
use crate::dirs::{Dirs, real_path};
use crate::sources::plugins::installed::InstalledPlugin;
use crate::sources::plugins::{Plugin, names, tree};

/// The fingerprint of a project's package. It fails if the package is too large, or reaches outside its folder.
pub(crate) fn fingerprint_of(installed: &InstalledPlugin, dirs: &Dirs) -> Result<String, Failure> {
    let folder = real_path(&installed.path);
    if !folder.starts_with(in_main_checkout(dirs.root())) {
        return Err(names::leads_outside(&installed.path.to_string_lossy()));
    }
    if !dirs.has_same_owner(&folder) {
        return Err(Failure::new("its owner is not the workspace's"));
    }
    let files = tree::read(&folder, &[".git"])?;
    tree::check_links(&folder, &files)?;
    let listing: String = files.iter().map(|file| format!("{:?} {}\n", file.path, of_tree_file(file))).collect();
    Ok(fingerprint::of_bytes(listing.as_bytes()))
}

/// The fingerprint of a file's kind and content.
pub(crate) fn of_tree_file(file: &TreeFile) -> String {
    format!("{:?} {}", file.kind, fingerprint::of_bytes(&file.content))
}

/// Checks the folder of a package, whose fingerprint is `hash`. The user is shown the lines of `review`.
pub(crate) fn admit_folder(trust: &mut TrustFilter, folder: &Path, hash: String, review: &[String]) -> bool {
    let shown = UntrustedFile { path: folder.to_owned(), reason: "is a plugin".into(), content: review.join("\n") };
    trust.admit(shown, FileKind::Foreign, hash)
}

/// Checks the scripts that a package's hooks and servers name. They may lie anywhere in the project.
pub(crate) fn admit_scripts(trust: &mut TrustFilter, plugin: &Plugin, dir: &Path, dirs: &Dirs) -> bool {
    let mut are_all_trusted = true;
    for file in &plugin.files {
        let scripts = [scripts::run_by(&file.layer, dirs), scripts::run_by_hooks(&file.layer, dir, dirs)].concat();
        are_all_trusted &= trust.admit_scripts_as(FileKind::Foreign, scripts, &file.path);
    }
    are_all_trusted
}
