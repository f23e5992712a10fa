//! The globs that say which files a rule or a skill is for, or which context files are left out.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::text;

/// A set of globs in which `*` stays within one folder. A glob that matches a folder matches all that is in it.
#[derive(Debug, Clone, Default)]
pub struct PathGlobs {
    /// The folder that the globs start at. It is empty if they are absolute.
    base: PathBuf,
    globs: Vec<Glob>,
    /// Compiling takes time, and most sets are never used, so it waits for the first use.
    compiled: OnceLock<Option<GlobSet>>,
}

impl PathGlobs {
    /// Parses globs that start at `base`.
    pub fn below(base: &Path, patterns: &[String]) -> Result<Self, String> {
        let mut set = Self { base: base.to_owned(), ..Self::default() };
        for pattern in patterns {
            set.globs.push(parse(pattern.trim_start_matches("./").trim_start_matches('/'))?);
        }
        Ok(set)
    }

    /// Adds a glob on absolute paths. One that does not start with `/`, `~/` or `**` starts at `cwd`.
    pub fn add_absolute(&mut self, pattern: &str, cwd: &Path, home: Option<&Path>) -> Result<(), String> {
        let below = |folder: &Path, rest: &str| {
            format!("{}/{rest}", globset::escape(folder.to_string_lossy().replace('\\', "/").trim_end_matches('/')))
        };
        let absolute = match (pattern.strip_prefix("~/"), home) {
            (Some(rest), Some(home)) => below(home, rest),
            _ if pattern.starts_with("**") || Path::new(pattern).has_root() => pattern.to_owned(),
            _ => below(cwd, pattern.trim_start_matches("./")),
        };
        self.globs.push(parse(&absolute)?);
        self.compiled = OnceLock::new();
        Ok(())
    }

    pub fn matches(&self, path: &Path) -> bool {
        if self.globs.is_empty() {
            return false;
        }
        let Ok(relative) = path.strip_prefix(&self.base) else { return false };
        // Compiling fails only for a set of absurd size, which then matches nothing.
        let Some(set) = self.compiled.get_or_init(|| GlobSet::new(&self.globs).ok()) else { return false };
        // A bare `*` would match the first folder of every path, so only the file's own path may match a wildcard end.
        let matches_folder =
            |folder: &Path| set.matches(folder).into_iter().any(|index| !self.globs[index].glob().ends_with('*'));
        set.is_match(relative) || relative.ancestors().skip(1).any(matches_folder)
    }
}

fn parse(pattern: &str) -> Result<Glob, String> {
    let glob = GlobBuilder::new(pattern.trim_end_matches('/')).literal_separator(true).build();
    glob.map_err(|error| format!("{:?} is not a valid glob: {}", text::one_line(pattern, 80), error.kind()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_start_at_their_folder() {
        let patterns = ["*.md", "src/**/*.{ts,tsx}", "./api/", "lib/*"].map(String::from);
        let globs = PathGlobs::below("/app".as_ref(), &patterns).unwrap();
        for path in ["/app/a.md", "/app/src/a.ts", "/app/src/x/a.tsx", "/app/api/v1/a.rs", "/app/lib/a"] {
            assert!(globs.matches(path.as_ref()), "{path}");
        }
        for path in ["/app/docs/a.md", "/a.md", "/app/src/a.rs", "/app/lib/x/a"] {
            assert!(!globs.matches(path.as_ref()), "{path}");
        }
        assert!(PathGlobs::below("/app".as_ref(), &["[a".into()]).unwrap_err().contains("\"[a\""));
    }

    #[test]
    fn an_absolute_glob_may_start_anywhere() {
        let mut globs = PathGlobs::default();
        for pattern in ["**/old/CLAUDE.md", "~/a.md", "b.md", "/etc/*.md"] {
            globs.add_absolute(pattern, "/a[1]".as_ref(), Some("/home".as_ref())).unwrap();
        }
        for path in ["/x/old/CLAUDE.md", "/home/a.md", "/a[1]/b.md", "/etc/c.md"] {
            assert!(globs.matches(path.as_ref()), "{path}");
        }
        assert!(!globs.matches("/x/b.md".as_ref()));
    }
}
