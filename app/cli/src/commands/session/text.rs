//! Sessions for a person to read.

use crush_domain::environment::Environment;
use crush_domain::extension::skill;
use crush_domain::session::Session;
use crush_domain::text::printable;
use crush_ports::store::StoredSession;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{local, rfc_3339};
use crate::commands::output;

const COLUMNS_BEFORE_TITLE: usize = 34;
const MIN_TITLE_COLUMNS: usize = 10;
const MAX_TRANSCRIPT_COLUMNS: usize = 120;

pub(super) fn id(session: &Session) -> String {
    session.id.hash()[..12].to_owned()
}

pub(super) fn list(sessions: &[Session]) -> String {
    let room = output::columns().saturating_sub(COLUMNS_BEFORE_TITLE).max(MIN_TITLE_COLUMNS);
    output::lines(sessions.iter().map(|session| {
        let title = printable(&session.title).replace(['\n', '\t'], " ");
        format!("{} {} {}", session.id.short(), rfc_3339(session.created_at), fit(title, room))
    }))
}

fn fit(text: String, columns: usize) -> String {
    if text.width() <= columns {
        return text;
    }
    let mut used = 0;
    let kept = text.graphemes(true).take_while(|grapheme| {
        used += grapheme.width();
        used < columns
    });
    kept.chain(["…"]).collect()
}

pub(super) fn transcript(StoredSession { session, messages, .. }: &StoredSession, env: &Environment) -> String {
    let mut header = vec![
        format!("ID:    {}", id(session)),
        format!("UUID:  {}", session.id),
        format!("Title: {}", session.title),
        format!("Date:  {}", local(session.created_at, "%a %b %-d %H:%M:%S %Y %z")),
    ];
    let skills: Vec<_> = skill::loaded(messages)
        .iter()
        .map(|skill| format!("{} ({})", skill.name, local(skill.at, "%H:%M:%S %z")))
        .collect();
    header.extend((!skills.is_empty()).then(|| format!("Skills: {}", skills.join(", "))));

    let options = output::appearance(env);
    let width = output::columns().min(MAX_TRANSCRIPT_COLUMNS) as u16;
    format!("{}\n{}\n", output::lines(header), crush_tui::transcript_text(messages, width, &options).trim_end())
}
