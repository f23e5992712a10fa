//! Where a workspace is not as a later client asked.

use std::collections::BTreeSet;

use crush_domain::sandbox::Standing;
use crush_domain::settings::Environment;

use super::routing::Reply;
use super::space::Space;
use crate::Request;

const MAX_NAMED: usize = 5;
/// The starts of variables that differ between any two terminals.
const INCIDENTAL: &str = "_ ALACRITTY_ COLOR COLUMNS CRUSH_CLIENT_ CRUSH_SERVER_ GHOSTTY_ GNOME_ GPG_TTY ITERM_ KITTY_ \
    KONSOLE_ LINES OLDPWD PWD SHLVL SSH_C SSH_TTY STARSHIP_ STY TERM TMUX VSCODE_ VTE_ WEZTERM_ WINDOW WT_ XDG_SESSION_ ZELLIJ";

pub(super) async fn of(space: &Space, asked: &Request) -> Reply<Vec<String>> {
    let view = space.view().await?;
    let (mode, is_confined) = (view.mode, view.sandbox != Standing::Off);
    let has_other_data = asked.data_dir.as_ref().is_some_and(|dir| space.path.join(dir) != space.hosted.data_dir());
    let switches = [
        ("--yolo", mode.yolo, asked.mode.yolo),
        ("--accept-edits", mode.accept_edits, asked.mode.accept_edits),
        ("--plan", mode.plan, asked.mode.plan),
        ("a sandbox", is_confined, asked.sandbox.unwrap_or(is_confined)),
        ("--debug", space.first.debug && asked.debug, asked.debug),
        ("that --data-dir", false, has_other_data),
    ];
    let differing = switches.into_iter().filter(|(_, is_on, is_wanted)| is_on != is_wanted);
    let mut ways: Vec<_> =
        differing.map(|(flag, is_on, _)| format!("{} {flag}", if is_on { "with" } else { "without" })).collect();
    ways.extend(match (&space.first.env, asked.environment()) {
        (_, None) => None,
        (None, Some(_)) => Some("with the server's environment".into()),
        (Some(first), Some(later)) => variables(first, &later).map(|names| format!("with another {names}")),
    });
    Ok(ways.iter().map(|way| format!("this workspace is already open {way}, and stays so")).collect())
}

/// Their names, since values hold keys.
fn variables(first: &Environment, later: &Environment) -> Option<String> {
    let names = first.iter().chain(later.iter()).filter_map(|(name, _)| name.to_str());
    let matters = |name: &&str| !INCIDENTAL.split(' ').any(|start| name.starts_with(start));
    let differing: BTreeSet<_> = names.filter(matters).filter(|name| first.get(name) != later.get(name)).collect();
    let named: Vec<_> = differing.iter().take(MAX_NAMED).map(|name| format!("${name}")).collect();
    (!named.is_empty()).then(|| named.join(", ") + if differing.len() > MAX_NAMED { " and more" } else { "" })
}
