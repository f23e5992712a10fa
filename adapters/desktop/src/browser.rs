//! Opens a page in the user's browser.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_ports::desktop::Browser;
use wait_timeout::ChildExt;

use crate::program::ProgramRunner;
use crate::system::System;

const OPEN_COMMAND: &[&str] = System::CURRENT.open_command();
/// A command that has not failed within this time has become the browser or is waiting for it, which counts as success.
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(1);

/// The browser that the system opens pages in by default.
pub(crate) struct SystemBrowser {
    pub runner: ProgramRunner,
}

impl SystemBrowser {
    fn launch(&self, address: &str) -> io::Result<()> {
        // The address may come from a server, and for any other kind of address the command would start some program.
        if !is_web_page(address) {
            return Err(io::Error::other("that is not a web page"));
        }
        let mut command = self.runner.command(OPEN_COMMAND[0]);
        command.args(&OPEN_COMMAND[1..]).arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // The browser gets a process group of its own, so that Ctrl+C in the terminal does not reach it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        match command.spawn()?.wait_timeout(LAUNCH_TIMEOUT)? {
            Some(status) if !status.success() => Err(io::Error::other(status.to_string())),
            _ => Ok(()),
        }
    }
}

impl Browser for SystemBrowser {
    fn open(&self, address: &str) -> Result<(), Failure> {
        self.launch(address).map_err(|error| {
            Failure::new(format!("could not open a browser ({}: {error})", OPEN_COMMAND[0])).hint("open it yourself")
        })
    }
}

/// Whether `address` is an HTTP address, or the absolute path of an HTML file.
fn is_web_page(address: &str) -> bool {
    let is_http = address.starts_with("https://") || address.starts_with("http://");
    is_http || (Path::new(address).is_absolute() && address.ends_with(".html"))
}
