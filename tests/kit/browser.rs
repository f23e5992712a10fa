//! Stands in for a user who opens the address that a sign-in prints.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::process::{Child, Command};

use super::Ran;

/// Returns a loopback port that was unused a moment ago.
pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Opens a loopback URL, follows its redirects, and returns the final page.
pub(crate) fn browse(url: &str) -> String {
    assert!(["http://127.0.0.1:", "http://localhost:"].iter().any(|start| url.starts_with(start)), "{url}");
    let visit = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())";
    let output = Command::new("/usr/bin/python3").args(["-c", visit, url]).env_clear().output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Waits for a command to exit, and opens each sign-in URL that it prints on the way.
pub(crate) fn approving(mut child: Child) -> Ran {
    let stdout = child.stdout.take().unwrap();
    let stderr = child.stderr.take().unwrap();
    let stderr_reader = std::thread::spawn(|| open_sign_in_urls(stderr));
    let stdout = open_sign_in_urls(stdout);
    let stderr = stderr_reader.join().unwrap();
    Ran { stdout, stderr, code: child.wait().unwrap().code() }
}

/// Reads `stream` to its end. Returns its text, with the page of each sign-in URL after the line that gave it.
fn open_sign_in_urls(stream: impl Read) -> String {
    let mut text = String::new();
    for line in BufReader::new(stream).lines() {
        let line = line.unwrap();
        text += &line;
        text.push('\n');
        if let Some((_, url)) = line.split_once(" at ")
            && url.contains("code_challenge")
        {
            text += &browse(url);
        }
    }
    text
}
