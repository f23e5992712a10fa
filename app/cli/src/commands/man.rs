//! `crush man`: one page for every command.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use crush_domain::failure::Failure;

use super::output;
use crate::args::Cli;
use crate::status::Status;

pub(crate) async fn main() -> Result<Status, Failure> {
    let page = render(&Cli::command()).map_err(|error| Failure::new(format!("cannot make the page: {error}")))?;
    output::verbatim(&page).await
}

fn render(root: &Command) -> io::Result<Vec<u8>> {
    let (man, mut page) = (Man::new(root.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    render_commands(root, root.get_name(), &mut page)?;
    Ok(page)
}

fn render_commands(parent: &Command, path: &str, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let path = format!("{path} {}", command.get_name());
        let (man, mut sections) = (Man::new(command.clone().bin_name(&path).disable_help_flag(true)), Vec::new());
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        if command.get_after_help().is_some() {
            man.render_extra_section(&mut sections)?;
        }
        writeln!(page, ".SS {path}")?;
        for line in String::from_utf8_lossy(&sections).lines() {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
        render_commands(command, &path, page)?;
    }
    Ok(())
}
