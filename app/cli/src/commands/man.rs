//! `crush man` prints one manual page that covers every command.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use crush_domain::failure::Failure;

use crate::args::Cli;
use crate::output::{self, Status};

pub(crate) async fn main() -> Result<Status, Failure> {
    let page = render(&Cli::command()).map_err(|error| Failure::new(format!("cannot make the page: {error}")))?;
    output::verbatim(&page).await
}

fn render(root: &Command) -> io::Result<Vec<u8>> {
    let man = Man::new(root.clone());
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    render_subcommands(root, root.get_name(), &mut page)?;
    Ok(page)
}

/// Adds a subsection for each command below `parent`. `parent_path` is what the user types to reach `parent`.
fn render_subcommands(parent: &Command, parent_path: &str, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let path = format!("{parent_path} {}", command.get_name());
        let man = Man::new(command.clone().bin_name(&path).disable_help_flag(true));
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        if command.get_after_help().is_some() {
            man.render_extra_section(&mut sections)?;
        }
        writeln!(page, ".SS {path}")?;
        for line in String::from_utf8_lossy(&sections).lines() {
            // A section heading would end the subsection, so it becomes a paragraph break.
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
        render_subcommands(command, &path, page)?;
    }
    Ok(())
}
