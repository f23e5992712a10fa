//! The pattern in `edit(src/**)`.

use std::path::{MAIN_SEPARATOR, Path};

use globset::{GlobBuilder, GlobMatcher};

/// The folders that a pattern can start from.
#[derive(Debug, Clone, Copy)]
pub(super) struct Anchors<'a> {
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
}

#[derive(Debug, Clone)]
pub(super) struct PathPattern {
    start: Start,
    glob: GlobMatcher,
    /// Whether it names a folder, and so covers what is in it.
    is_tree: bool,
}

#[derive(Debug, Clone, Copy)]
enum Start {
    Root,
    Home,
    /// The workspace, or a folder this many levels above it.
    Workspace(usize),
    /// A pattern without a slash, which matches a name at any depth, as in `.gitignore`.
    Anywhere,
}

impl PathPattern {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = &*text.replace(MAIN_SEPARATOR, "/");
        let (start, rest) = if let Some(rest) = text.strip_prefix("~/") {
            (Start::Home, rest)
        } else if Path::new(text).has_root() {
            (Start::Root, text.trim_start_matches('/'))
        } else if text.trim_end_matches('/').contains('/') || matches!(text, "**" | "." | "./" | "../") {
            let below = text.trim_start_matches("./");
            let rest = below.trim_start_matches("../");
            (Start::Workspace((below.len() - rest.len()) / 3), if rest == "." { "" } else { rest })
        } else {
            (Start::Anywhere, text)
        };
        let folder = rest.strip_suffix("/**").or(rest.strip_suffix('/'));
        let is_tree = folder.is_some() || !rest.rsplit('/').next().is_some_and(|name| name.contains('*'));
        let glob = match (start, folder.unwrap_or(rest)) {
            (Start::Anywhere, name) => format!("**/{name}"),
            (_, "") => "**".to_owned(),
            (_, glob) => glob.to_owned(),
        };
        let glob = GlobBuilder::new(&glob)
            .literal_separator(true)
            .case_insensitive(cfg!(any(windows, target_os = "macos")))
            .build()
            .map_err(|error| error.kind().to_string())?;
        Ok(Self { start, glob: glob.compile_matcher(), is_tree })
    }

    pub(super) fn allows(&self, path: &Path, anchors: Anchors<'_>) -> bool {
        self.below_start(path, anchors).is_some_and(|path| self.matches(path, self.is_tree))
    }

    /// Reaches further than `allows`: into any folder that matches, and for a bare name beyond the workspace.
    pub(super) fn denies(&self, path: &Path, anchors: Anchors<'_>) -> bool {
        let elsewhere = matches!(self.start, Start::Anywhere).then_some(path);
        self.below_start(path, anchors).or(elsewhere).is_some_and(|path| self.matches(path, true))
    }

    fn below_start<'p>(&self, path: &'p Path, anchors: Anchors<'_>) -> Option<&'p Path> {
        let start = match self.start {
            // A drive is part of the pattern.
            Start::Root => Path::new(if cfg!(windows) { "" } else { "/" }),
            Start::Home => anchors.home?,
            Start::Workspace(up) => anchors.cwd.ancestors().nth(up)?,
            Start::Anywhere => anchors.cwd,
        };
        path.strip_prefix(start).ok()
    }

    fn matches(&self, path: &Path, or_parents: bool) -> bool {
        let parents = path.ancestors().skip(1).filter(|parent| or_parents && !parent.as_os_str().is_empty());
        std::iter::once(path).chain(parents).any(|path| self.glob.is_match(path))
    }
}

/// The pattern for `path` alone, or for all that is in it if it is a folder.
pub(super) fn exactly(path: &Path, cwd: &Path) -> Option<String> {
    Some(match path.strip_prefix(cwd) {
        Ok(inside) => format!("./{}", globset::escape(inside.to_str()?)),
        Err(_) => globset::escape(path.to_str()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_allow_and_deny_these_paths() {
        let anchors = Anchors { cwd: Path::new("/home/u/app"), home: Some(Path::new("/home/u")) };
        for (pattern, path, allows, denies) in [
            ("src/**", "/home/u/app/src/a/b.rs", true, true),
            ("src/**", "/home/u/app/src", true, true),
            ("src/**", "/home/u/app/lib/src/a.rs", false, false),
            ("src/**", "/home/u/app/srcs/a.rs", false, false),
            ("./src", "/home/u/app/src/a.rs", true, true),
            ("src/*", "/home/u/app/src/a/b.rs", false, true),
            ("*.md", "/home/u/app/docs/a.md", true, true),
            ("*.md", "/etc/a.md", false, true),
            ("**", "/home/u/app/a", true, true),
            ("**", "/home/u/other/a", false, false),
            ("../other/**", "/home/u/other/a", true, true),
            ("~/notes/", "/home/u/notes/a", true, true),
            ("/tmp/*.log", "/tmp/a.log", true, true),
            ("/**", "/etc/hosts", true, true),
            ("u", "/home/u/app/a", false, false),
        ] {
            let (parsed, path) = (PathPattern::parse(pattern).unwrap(), Path::new(path));
            assert_eq!(
                (parsed.allows(path, anchors), parsed.denies(path, anchors)),
                (allows, denies),
                "{pattern} {path:?}"
            );
        }
    }
}
