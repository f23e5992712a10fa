//! The text that the full-text table is given, and the writes that keep it in step with the table of passages.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use diesel::prelude::*;

use super::tables::{PassageRow, SessionRow, passages, words};

/// Turns a place into a *tag*: one more word in each of its passages, which the stemmer leaves alone and nobody types.
/// A column for the place would slow every query.
pub(super) fn place_tag(place: &str) -> String {
    format!("\u{e000}{:016x}0", xxhash_rust::xxh3::xxh3_64(place.as_bytes()))
}

/// Puts spaces around each character of a script that is written without them. Each is then a word, so any run of them
/// can be found as a phrase.
pub(super) fn separate_characters(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut separated = String::with_capacity(text.len());
    for character in text.chars() {
        if is_written_without_spaces(character) {
            separated.extend([' ', character, ' ']);
        } else {
            separated.push(character);
        }
    }
    separated.into()
}

/// The ranges are Thai and Lao, Japanese and Chinese, and Korean.
fn is_written_without_spaces(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

fn indexed_text(session: &SessionRow, passage: &PassageRow) -> String {
    format!("{} {}", separate_characters(&passage.text), session.place)
}

/// Stores a passage and indexes its words.
pub(super) fn add_passage(db: &mut SqliteConnection, session: &SessionRow, passage: &PassageRow) -> QueryResult<()> {
    diesel::insert_into(passages::table).values(passage).execute(db)?;
    let row = (words::rowid.eq(passage.id), words::text.eq(indexed_text(session, passage)));
    diesel::insert_into(words::table).values(row).execute(db)?;
    Ok(())
}

/// Deletes the session's passages that have these ids, and their words.
pub(super) fn remove_passages(
    db: &mut SqliteConnection,
    session: &SessionRow,
    ids: RangeInclusive<i64>,
) -> QueryResult<()> {
    let rows = passages::table.filter(passages::id.between(ids.start(), ids.end()));
    for passage in rows.load::<PassageRow>(db)? {
        // The full-text table keeps no text, so a deletion must repeat the text that was indexed.
        let text = indexed_text(session, &passage);
        let command = (words::command.eq("delete"), words::rowid.eq(passage.id), words::text.eq(text));
        diesel::insert_into(words::table).values(command).execute(db)?;
    }
    diesel::delete(rows).execute(db)?;
    Ok(())
}
