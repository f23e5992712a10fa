//! Settling a plan on a terminal.

use std::io::{self, Write};
use std::sync::Arc;

use crush_domain::permission::plan;
use crush_ports::desktop::TextEditor;

use super::keyboard::{self, Keyboard};
use crate::console;

/// The prompt that carries it out. `None` if it is rejected, or there is nobody to ask.
pub(super) async fn settle(plan: String, editor: Option<Arc<dyn TextEditor>>) -> Option<String> {
    let settled = keyboard::converse(move |keyboard| ask(keyboard, &plan, editor.as_deref())).await.flatten();
    if settled.is_none() {
        console::note("Nothing was changed. To carry the plan out, run again with --continue and without --plan.");
    }
    settled
}

fn ask(keyboard: &mut Keyboard, plan: &str, editor: Option<&dyn TextEditor>) -> io::Result<Option<String>> {
    let edit = if editor.is_some() { "e  edit it first   " } else { "" };
    write!(keyboard.screen(), "\nCarry out this plan?\n  a  accept   {edit}r  reject\n")?;
    loop {
        match (keyboard.choice()?.as_deref(), editor) {
            (Some("a" | "y" | "yes"), _) => return Ok(Some(plan::go_ahead(None))),
            (Some("r" | "n" | "no") | None, _) => return Ok(None),
            (Some("e"), Some(editor)) => match editor.edit(plan) {
                Ok(edited) => return Ok((!edited.trim().is_empty()).then(|| plan::go_ahead(Some(&edited)))),
                Err(failure) => console::note(&format!("error: {failure}")),
            },
            _ => {}
        }
    }
}
