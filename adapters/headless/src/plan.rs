//! Lets the user accept, edit or reject the plan that a run with `--plan` has written.

use std::io::{self, Write};
use std::sync::Arc;

use crush_domain::permission::plan;
use crush_ports::desktop::TextEditor;

use crate::console;
use crate::keyboard::{self, Keyboard};

/// Returns the prompt that executes the plan, or `None` if the plan is rejected or there is nobody to ask.
pub(crate) async fn review(plan: String, editor: Option<Arc<dyn TextEditor>>) -> Option<String> {
    let prompt = keyboard::prompt_user(move |keyboard| ask(keyboard, &plan, editor.as_deref())).await.flatten();
    if prompt.is_none() {
        console::note("Nothing was changed. To carry the plan out, run again with --continue and without --plan.");
    }
    prompt
}

fn ask(keyboard: &mut Keyboard, plan: &str, editor: Option<&dyn TextEditor>) -> io::Result<Option<String>> {
    let edit_choice = if editor.is_some() { "e  edit it first   " } else { "" };
    write!(keyboard.screen(), "\nCarry out this plan?\n  a  accept   {edit_choice}r  reject\n")?;
    loop {
        match (keyboard.read_choice()?.as_deref(), editor) {
            (Some("a" | "y" | "yes"), _) => return Ok(Some(plan::go_ahead(None))),
            (Some("r" | "n" | "no") | None, _) => return Ok(None),
            (Some("e"), Some(editor)) => match editor.edit(plan) {
                Ok(edited) if edited.trim().is_empty() => return Ok(None),
                Ok(edited) => return Ok(Some(plan::go_ahead(Some(&edited)))),
                Err(failure) => console::note(&format!("error: {failure}")),
            },
            _ => {}
        }
    }
}
