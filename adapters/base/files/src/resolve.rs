//! Works out which file a path really leads to, so that a permission check judges the file that would be touched.

use std::io;
use std::path::{Component, Path, PathBuf};

/// The most links that are followed in one path. Linux has the same limit.
const MAX_LINKS: u32 = 40;

/// Where an absolute `path` leads once links and `..` are followed as the kernel would.
///
/// Unlike `canonicalize`, the path need not exist, and a dangling link gives its target: that is
/// where a write would land.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    follow(path, &mut resolved, &mut 0)?;
    Ok(resolved)
}

/// Appends `path` to `resolved`, replacing each link with its target. `links` counts the links followed so far.
fn follow(path: &Path, resolved: &mut PathBuf, links: &mut u32) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                let Ok(target) = resolved.read_link() else {
                    crate::platform::normalize_spelling(resolved);
                    continue;
                };
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(io::Error::other("too many levels of symbolic links"));
                }
                resolved.pop();
                follow(dunce::simplified(&target), resolved, links)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_before_parents_and_need_no_target() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("far/away")).unwrap();
        symlink("far/away", root.join("near")).unwrap();
        symlink(root.join("far/new"), root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();

        assert_eq!(resolve(&root.join("near/../x")).unwrap(), root.join("far/x"));
        assert_eq!(resolve(&root.join("missing/../near/./y")).unwrap(), root.join("far/away/y"));
        assert_eq!(resolve(&root.join("dangling")).unwrap(), root.join("far/new"));
        assert!(resolve(&root.join("loop")).is_err());
    }
}
