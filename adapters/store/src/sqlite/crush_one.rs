//! The tables and columns that Crush 1.0 adds to the database that it shares with us. None of them need be there.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::settings::SwitchedOff;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};

use super::cached::{Bind, execute};
use super::connect;
use super::location::database_file;

/// The MCP servers and the skills that the user has turned off in Crush 1.0's interface. This function blocks.
pub fn switched_off(data_dir: &Path) -> Result<SwitchedOff, Failure> {
    connect::read_snapshot(&database_file(data_dir), |db| {
        Ok(SwitchedOff { servers: names_in(db, "mcp_disabled_servers")?, skills: names_in(db, "disabled_skills")? })
    })
}

fn names_in(db: &mut SqliteConnection, table: &'static str) -> QueryResult<Vec<String>> {
    if !has_column(db, table, "name")? {
        return Ok(Vec::new());
    }
    diesel::select(sql::<Text>(&format!("name FROM {table} WHERE typeof(name) = 'text'"))).load(db)
}

/// Forgets where Crush 1.0 cut the conversation for its summary, if the session is about to get another summary. Crush
/// 1.0 would apply that cut to ours.
pub(super) fn forget_summary_cut(db: &mut SqliteConnection, session: &str, summary: Option<&str>) -> QueryResult<()> {
    if !has_column(db, "sessions", "prev_summary_cut_message_id")? {
        return Ok(());
    }
    let sql = "UPDATE sessions
        SET summary_cut_message_id = NULL, prev_summary_message_id = NULL, prev_summary_cut_message_id = NULL
        WHERE id = ?1 AND summary_message_id IS NOT ?2";
    execute(db, sql, &[Bind::Text(session), Bind::MaybeText(summary)])?;
    Ok(())
}

fn has_column(db: &mut SqliteConnection, table: &'static str, column: &'static str) -> QueryResult<bool> {
    let exists = format!("EXISTS (SELECT 1 FROM pragma_table_info('{table}') WHERE name = '{column}')");
    diesel::select(sql::<Bool>(&exists)).get_result(db)
}
