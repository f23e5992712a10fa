//! Stands in for a user who opens the address that a sign-in prints.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::process::{Child, Command};

use super::Ran;

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Follows redirects, and gives the last page.
pub(crate) fn browse(url: &str) -> String {
    assert!(["http://127.0.0.1:", "http://localhost:"].iter().any(|start| url.starts_with(start)), "{url}");
    let visit = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())";
    let output = Command::new("/usr/bin/python3").args(["-c", visit, url]).env_clear().output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Waits for a command to end, and approves each sign-in that it prints on the way.
pub(crate) fn approving(mut child: Child) -> Ran {
    fn follow(stream: impl Read) -> String {
        let lines = BufReader::new(stream).lines().map(Result::unwrap);
        let visit = |line: String| match line.split_once(" at ").filter(|(_, url)| url.contains("code_challenge")) {
            Some((_, url)) => format!("{line}\n{}", browse(url)),
            None => line + "\n",
        };
        lines.map(visit).collect()
    }
    let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
    let stderr = std::thread::spawn(|| follow(stderr));
    Ran { stdout: follow(stdout), stderr: stderr.join().unwrap(), code: child.wait().unwrap().code() }
}
