//! Matches paths against the pattern in a rule such as `edit(src/**)`.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::worktree::in_main_checkout;

/// The folders that a pattern can start from.
#[derive(Debug, Clone, Copy)]
pub(super) struct Anchors<'a> {
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
}

/// A glob of paths. It matches narrowly in an allow rule, and broadly in a deny or ask rule.
#[derive(Debug, Clone)]
pub(super) struct PathPattern {
    ours: Interpretation,
    /// What the same text means to Claude Code, if that differs. It is used only to restrict, never to allow.
    claude: Option<Interpretation>,
    /// The folders that a relative pattern starts from. If there are none, it starts from the workspace.
    bases: Vec<PathBuf>,
    /// Paths that a deny or ask rule leaves alone.
    exemptions: Vec<PathPattern>,
}

/// One meaning of a pattern's text.
#[derive(Debug, Clone)]
struct Interpretation {
    start: Start,
    glob: Glob,
    /// Compiled on first use, so that a long list of rules does not slow start-up.
    matcher: OnceLock<GlobMatcher>,
    /// Whether the pattern may name a folder, and so covers what is in it.
    is_tree: bool,
}

/// The folder that a pattern is relative to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Start {
    Root,
    Home,
    /// One of the pattern's base folders, or the folder this many levels above it.
    Base(usize),
    /// A pattern without a slash, which matches a name at any depth, as in `.gitignore`.
    Anywhere,
}

impl PathPattern {
    pub(super) fn parse(text: &str, is_claude_syntax: bool) -> Result<Self, String> {
        let text = text.replace(MAIN_SEPARATOR, "/");
        let claude = match translate_claude_syntax(&text) {
            Some(translated) if is_claude_syntax => Some(Interpretation::parse(&translated)?),
            _ => None,
        };
        Ok(Self { ours: Interpretation::parse(&text)?, claude, bases: Vec::new(), exemptions: Vec::new() })
    }

    /// Makes a relative pattern, and its exemptions, start from each of `folders`.
    pub(super) fn anchor_at(&mut self, folders: &[PathBuf]) {
        self.bases = folders.to_vec();
        for exemption in &mut self.exemptions {
            exemption.anchor_at(folders);
        }
    }

    /// Whether two patterns with the same text cover the same paths.
    pub(super) fn covers_same_paths(&self, other: &Self) -> bool {
        let ours = self.exemptions.iter().map(|exemption| &exemption.ours.glob);
        let theirs = other.exemptions.iter().map(|exemption| &exemption.ours.glob);
        self.bases == other.bases && ours.eq(theirs)
    }

    /// Exempts paths from the pattern. As in Claude Code, only a relative pattern can have exemptions.
    pub(super) fn exempt(&mut self, exemption: Self) {
        if matches!(self.ours.start, Start::Base(_) | Start::Anywhere) {
            self.exemptions.push(exemption);
        }
    }

    /// Whether the pattern covers `path` in an allow rule.
    pub(super) fn allows(&self, path: &Path, anchors: Anchors<'_>) -> bool {
        let starts = self.starts(&self.ours, anchors);
        let mut below = starts.iter().filter_map(|start| path.strip_prefix(start).ok());
        if self.ours.is_tree {
            below.any(|path| self.ours.matches_path_or_parent(path))
        } else {
            below.any(|path| self.ours.matches(path))
        }
    }

    /// Whether the pattern covers `path` in a deny or ask rule. This covers more than [`Self::allows`]: the content of
    /// any folder that matches, every checkout of the project, and for a bare name also paths outside the workspace.
    pub(super) fn denies(&self, path: &Path, anchors: Anchors<'_>) -> bool {
        let mut interpretations = std::iter::once(&self.ours).chain(&self.claude);
        interpretations.any(|interpretation| self.interpretation_denies(interpretation, path, anchors))
            && !self.exemptions.iter().any(|exemption| exemption.denies(path, anchors))
    }

    fn interpretation_denies(&self, interpretation: &Interpretation, path: &Path, anchors: Anchors<'_>) -> bool {
        let mut is_below_a_start = false;
        for start in self.starts(interpretation, anchors) {
            if let Ok(below) = path.strip_prefix(start) {
                if interpretation.matches_path_or_parent(below) {
                    return true;
                }
                is_below_a_start = true;
            }
            if (may_be_in_worktree(path) || may_be_in_worktree(start))
                && let Ok(below) = in_main_checkout(path).strip_prefix(in_main_checkout(start))
            {
                if interpretation.matches_path_or_parent(below) {
                    return true;
                }
                is_below_a_start = true;
            }
        }
        interpretation.start == Start::Anywhere && !is_below_a_start && interpretation.matches_path_or_parent(path)
    }

    /// Returns the files or folders that the pattern names, or nothing if it has a wildcard or an exemption.
    pub(super) fn plain_paths(&self, anchors: Anchors<'_>) -> Vec<PathBuf> {
        let text = self.ours.glob.glob();
        if text.contains(['*', '?', '[', '{', '\\']) || !self.exemptions.is_empty() {
            return Vec::new();
        }
        self.starts(&self.ours, anchors).into_iter().map(|start| start.join(text)).collect()
    }

    /// Returns the folders that the glob of `interpretation` is relative to.
    fn starts<'a>(&'a self, interpretation: &Interpretation, anchors: Anchors<'a>) -> Vec<&'a Path> {
        let levels_up = match interpretation.start {
            // On Windows the drive is part of the pattern, so nothing is stripped from the path.
            Start::Root => return vec![Path::new(if cfg!(windows) { "" } else { "/" })],
            Start::Home => return anchors.home.into_iter().collect(),
            Start::Base(levels_up) => levels_up,
            Start::Anywhere => 0,
        };
        if self.bases.is_empty() {
            return anchors.cwd.ancestors().nth(levels_up).into_iter().collect();
        }
        self.bases.iter().filter_map(|base| base.ancestors().nth(levels_up)).collect()
    }
}

/// A quick test that spares most paths the slower one, because a search judges every file that it meets.
fn may_be_in_worktree(path: &Path) -> bool {
    path.to_string_lossy().contains("worktrees")
}

/// Rewrites a pattern of Claude Code in our syntax, or returns `None` if it means the same in both. There, `/x` starts
/// at the project, and `dir/**` matches that folder at any depth.
fn translate_claude_syntax(text: &str) -> Option<String> {
    if text.starts_with('/') && !text.starts_with("//") {
        return Some(format!(".{text}"));
    }
    let folder = text.strip_suffix("/**")?;
    let is_a_name = !folder.contains('/') && !matches!(folder, "" | "." | ".." | "~" | "**");
    if is_a_name { Some(format!("**/{text}")) } else { None }
}

impl Interpretation {
    fn parse(text: &str) -> Result<Self, String> {
        let (start, rest) = split_start(text);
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
        Ok(Self { start, glob, matcher: OnceLock::new(), is_tree })
    }

    fn matches(&self, path: &Path) -> bool {
        self.matcher.get_or_init(|| self.glob.compile_matcher()).is_match(path)
    }

    fn matches_path_or_parent(&self, path: &Path) -> bool {
        let mut parents = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        self.matches(path) || parents.any(|parent| self.matches(parent))
    }
}

/// Splits a pattern into the folder that it starts from and the glob below that folder.
fn split_start(text: &str) -> (Start, &str) {
    if let Some(rest) = text.strip_prefix("~/") {
        return (Start::Home, rest);
    }
    if Path::new(text).has_root() {
        return (Start::Root, text.trim_start_matches('/'));
    }
    let is_relative_path = text.trim_end_matches('/').contains('/') || matches!(text, "**" | "." | "./" | "../");
    if !is_relative_path {
        return (Start::Anywhere, text);
    }
    let relative = text.trim_start_matches("./");
    let rest = relative.trim_start_matches("../");
    let levels_up = (relative.len() - rest.len()) / "../".len();
    (Start::Base(levels_up), if rest == "." { "" } else { rest })
}

/// Returns the pattern that matches only `path`, and its content if it is a folder.
pub(super) fn exact_pattern(path: &Path, cwd: &Path) -> Option<String> {
    Some(match path.strip_prefix(cwd) {
        Ok(inside) => format!("./{}", globset::escape(inside.to_str()?)),
        Err(_) => globset::escape(path.to_str()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn anchors(cwd: &str) -> Anchors<'_> {
        Anchors { cwd: Path::new(cwd), home: Some(Path::new("/home/u")) }
    }

    #[test]
    fn patterns_allow_and_deny_these_paths() {
        let anchors = anchors("/home/u/app");
        for (pattern, path, allows, denies) in [
            ("src/**", "/home/u/app/src/a/b.rs", true, true),
            ("src/**", "/home/u/app/src", true, true),
            ("src/**", "/home/u/app/lib/src/a.rs", false, false),
            ("src/**", "/home/u/app/srcs/a.rs", false, false),
            ("src/**", "/home/u/app/.crush/worktrees/x/src/a.rs", false, true),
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
            let parsed = PathPattern::parse(pattern, false).unwrap();
            let verdicts = (parsed.allows(path.as_ref(), anchors), parsed.denies(path.as_ref(), anchors));
            assert_eq!(verdicts, (allows, denies), "{pattern} {path}");
        }
    }

    #[test]
    fn claude_codes_patterns_deny_what_they_do_there() {
        for (pattern, path, denies) in [
            ("./secrets/**", "/app/secrets/a", true),
            ("./secrets/**", "/app/web/secrets/a", false),
            ("secrets/**", "/app/web/secrets/a", true),
            ("/secrets/**", "/app/secrets/a", true),
            ("//etc/**", "/etc/hosts", true),
            ("//etc/**", "/app/etc/hosts", false),
        ] {
            let parsed = PathPattern::parse(pattern, true).unwrap();
            assert_eq!(parsed.denies(path.as_ref(), anchors("/app")), denies, "{pattern} {path}");
        }
    }

    #[test]
    fn in_a_worktree_a_pattern_allows_only_there_and_denies_in_the_main_checkout_too() {
        let mut pattern = PathPattern::parse("src/**", false).unwrap();
        pattern.anchor_at(&["/r/.crush/worktrees/x".into()]);
        let anchors = anchors("/r/.crush/worktrees/x/web");
        assert!(pattern.allows("/r/.crush/worktrees/x/src/a".as_ref(), anchors));
        assert!(!pattern.allows("/r/src/a".as_ref(), anchors));
        assert!(pattern.denies("/r/src/a".as_ref(), anchors));
    }
}
