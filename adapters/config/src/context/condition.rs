//! When a rule of Claude Code's or Cursor's applies, as its front matter says.

use std::path::Path;

use crush_domain::extension::front_matter::FrontMatter;
use crush_domain::extension::path_globs::PathGlobs;
use crush_domain::text;

const MAX_DESCRIPTION_CHARS: usize = 1024;

pub(super) enum Condition {
    Always,
    /// The rule applies once the agent works on a file that matches.
    Files(PathGlobs),
    /// The model is given this description, and reads the rule if it fits the task.
    Described(String),
    /// The rule applies only if the user attaches it.
    Mentioned,
}

pub(super) fn of_claude_rule(front: &mut FrontMatter, base: &Path) -> Result<Condition, String> {
    let patterns = front.take_globs("paths")?;
    if patterns.iter().all(|pattern| pattern == "**") {
        return Ok(Condition::Always);
    }
    Ok(Condition::Files(PathGlobs::below(base, &patterns)?))
}

pub(super) fn of_cursor_rule(front: &mut FrontMatter, base: &Path) -> Result<Condition, String> {
    let description = front.take_text("description")?;
    let mut patterns = front.take_globs("globs")?;
    if front.take_flag("alwaysApply")? == Some(true) {
        return Ok(Condition::Always);
    }
    if !patterns.is_empty() {
        // Cursor's rules write `*.ts` for such files in any folder.
        for pattern in patterns.iter_mut().filter(|pattern| !pattern.contains('/')) {
            pattern.insert_str(0, "**/");
        }
        return Ok(Condition::Files(PathGlobs::below(base, &patterns)?));
    }
    match description {
        Some(description) => Ok(Condition::Described(text::one_line(&description, MAX_DESCRIPTION_CHARS))),
        None => Ok(Condition::Mentioned),
    }
}
