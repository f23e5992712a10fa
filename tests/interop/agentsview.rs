//! Checks that agentsview, a program that reads Crush's database directly, understands our sessions.

use diesel::prelude::*;
use diesel::sql_types::Text;

use super::installed;
use crate::binary::bash;
use crate::binary::undo::turn;
use crate::kit::Machine;

#[test]
#[ignore = "needs agentsview"]
fn it_reads_our_sessions_as_we_show_them() {
    let mut machine = Machine::new(Vec::new());
    turn(&machine, "aardvark", [bash("touch made; echo failed; exit 1")]);
    machine.crush(&["session", "compact"]).exits(0);
    turn(&machine, "buffalo", []);
    machine.crush(&["session", "undo"]).exits(0);

    machine.program = installed("python/bin/agentsview");
    let quiet = [
        ("AGENTSVIEW_NO_DAEMON", "1"),
        ("AGENTSVIEW_TELEMETRY_ENABLED", "0"),
        ("AGENTSVIEW_DISABLE_UPDATE_CHECK", "1"),
    ];
    machine.env.extend(quiet.map(|(name, value)| (name, value.into())));
    machine.set("HTTPS_PROXY", machine.model.origin());
    machine.crush(&["sync"]).exits(0);

    let mut db = SqliteConnection::establish(machine.home.join(".agentsview/sessions.db").to_str().unwrap()).unwrap();
    let mut all = |query| diesel::select(diesel::dsl::sql::<Text>(query)).get_result::<String>(&mut db).unwrap();
    assert_eq!(all("group_concat(agent) FROM sessions"), "crush");
    assert_eq!(all("group_concat(tool_name) FROM tool_calls"), "bash");
    let said = all("group_concat(content) FROM messages");
    assert!(said.contains("Did aardvark.") && !said.contains("buffalo"), "{said}");
}
