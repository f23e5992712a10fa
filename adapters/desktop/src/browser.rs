//! Opening a page in the user's browser.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_ports::desktop::Browser;
use wait_timeout::ChildExt;

use crate::program::Programs;
use crate::system::System;

const OPENER: &[&str] = System::THIS.opener();
/// An opener that has not failed by now has become the browser, or is waiting for it.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct SystemBrowser(pub Programs);

impl SystemBrowser {
    fn launch(&self, address: &str) -> io::Result<()> {
        let mut command = self.0.command(OPENER[0]);
        command.args(&OPENER[1..]).arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // Ctrl+C is not meant for the browser.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        match command.spawn()?.wait_timeout(PATIENCE)? {
            Some(status) if !status.success() => Err(io::Error::other(status.to_string())),
            _ => Ok(()),
        }
    }
}

impl Browser for SystemBrowser {
    fn open(&self, address: &str) -> Result<(), Failure> {
        // The address may come from a server, and an opener starts a program for any other scheme.
        let is_page = ["https://", "http://"].iter().any(|scheme| address.starts_with(scheme))
            || (std::path::Path::new(address).is_absolute() && address.ends_with(".html"));
        let opened = if is_page { self.launch(address) } else { Err(io::Error::other("that is not a web page")) };
        opened.map_err(|error| {
            Failure::new(format!("could not open a browser ({}: {error})", OPENER[0])).hint("open it yourself")
        })
    }
}
