//! Tests that an image is scaled down before it is sent, wherever it comes from.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::kit::{Machine, McpServer, Reply, Terminal};

/// A GIF image of 4000 by 20 pixels, of which only the first is drawn.
pub(super) const WIDE: &[u8] = b"GIF89a\xa0\x0f\x14\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// Reads the width and the height from the header of the PNG image in the latest request.
pub(super) fn size_sent(machine: &Machine) -> [u32; 2] {
    let sent = machine.last_sent();
    let (_, data) = sent.split_once("data:image/png;base64,").expect("no image was sent");
    let header = BASE64_STANDARD.decode(&data[..32]).unwrap();
    [16, 20].map(|at| u32::from_be_bytes(header[at..at + 4].try_into().unwrap()))
}

#[test]
fn an_image_of_view_or_of_an_mcp_tool_is_scaled_down() {
    let from_server = Reply::call("mcp_rail_picture", json!({"text": BASE64_STANDARD.encode(WIDE)}));
    for call in [Reply::call("view", json!({"file_path": "wide.gif"})), from_server] {
        let machine = Machine::new(vec![call, Reply::text("Done.")]);
        McpServer::start(&machine, "stdio", &[]).install(&machine, json!({}));
        machine.write("wide.gif", WIDE);
        machine.crush(&["run", "-y", "go"]).exits(0);
        assert_eq!(size_sent(&machine), [2000, 10]);
        assert!(machine.results()[0].contains("4000x20 pixels, shown at 2000x10"), "{:?}", machine.results());
    }
}

#[test]
fn a_mentioned_image_is_scaled_down() {
    let machine = Machine::new(vec![Reply::text("Done.")]);
    machine.write("wide.gif", WIDE);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.press("see @wid").shows("wide.gif").press("\t").press_after_a_pause("\r").shows("Done.");
    assert_eq!(size_sent(&machine), [2000, 10]);
}
