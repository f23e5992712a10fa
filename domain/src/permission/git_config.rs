//! Recognises the settings of a repository that make even `git status` or `git log` run a program.

use super::command_pattern::wildcard_matches;

/// Keys whose value is a program that a reading command may run.
const PROGRAM_KEYS: [&str; 13] = [
    "core.alternaterefscommand",
    "core.fsmonitor",
    "diff.*.command",
    "diff.*.textconv",
    "diff.external",
    "filter.*.clean",
    "filter.*.process",
    "filter.*.smudge",
    "gpg.*program",
    "hook.*.command",
    "lfs.customtransfer.*",
    "lfs.extension.*",
    "merge.*.driver",
];
/// Keys whose program runs during a fetch. They count only in a partial clone, where any command may fetch a missing
/// object.
const FETCHING_KEYS: [&str; 7] = [
    "core.askpass",
    "core.gitproxy",
    "core.sshcommand",
    "credential.*helper",
    "protocol.*allow",
    "remote.*.uploadpack",
    "remote.*.vcs",
];
const PARTIAL_CLONE_KEYS: [&str; 3] = ["extensions.partialclone", "remote.*.partialclonefilter", "remote.*.promisor"];
/// Values that only turn a feature on or off, and those that `git lfs install` writes.
const HARMLESS_VALUES: [&str; 8] =
    ["", "0", "1", "false", "true", "git-lfs clean -- %f", "git-lfs filter-process", "git-lfs smudge -- %f"];

/// Returns the key of the first setting that names a program. `settings` holds the repository's own keys and values.
pub fn names_a_program<'a>(settings: &[(&'a str, &str)]) -> Option<&'a str> {
    let is_among = |key: &str, patterns: &[&str]| {
        let key = key.to_lowercase();
        patterns.iter().any(|pattern| wildcard_matches(pattern, &key))
    };
    let may_fetch = settings.iter().any(|(key, _)| is_among(key, &PARTIAL_CLONE_KEYS));
    for (key, value) in settings {
        let takes_a_program = is_among(key, &PROGRAM_KEYS) || (may_fetch && is_among(key, &FETCHING_KEYS));
        if takes_a_program && !HARMLESS_VALUES.contains(value) {
            return Some(key);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_settings_name_no_program() {
        let everyday = [
            ("core.fsmonitor", "true"),
            ("core.hookspath", ".husky"),
            ("core.sshcommand", "ssh -i key"),
            ("filter.lfs.clean", "git-lfs clean -- %f"),
        ];
        assert_eq!(names_a_program(&everyday), None);
        assert_eq!(names_a_program(&[("diff.Pdf.textconv", "pdftotext")]), Some("diff.Pdf.textconv"));
        assert_eq!(names_a_program(&[everyday[2], ("remote.origin.promisor", "true")]), Some("core.sshcommand"));
    }
}
