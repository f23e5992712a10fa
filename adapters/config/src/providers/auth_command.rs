//! Runs `aws_auth_refresh`, and passes on the page and the code that it asks the user to visit.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::{secret, text};
use crush_ports::login::{SignInCallback, SignInPrompt};
use crush_process::{Capture, Tree};
use tokio::io::AsyncReadExt;

use crate::expand::Expander;

const LIMIT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 16 << 10;

pub(super) async fn run(script: &str, at: &Expander<'_>, show_prompt: SignInCallback<'_>) -> Result<(), Failure> {
    let mut output = Capture::new(MAX_OUTPUT_BYTES);
    let ending = match tokio::time::timeout(LIMIT, watch(script, at, &mut output, show_prompt)).await {
        Ok(Ok(0)) => return Ok(()),
        Ok(Ok(code)) => format!("exited with {code}"),
        Ok(Err(error)) => format!("could not run: {error}"),
        Err(_) => format!("took over {} minutes", LIMIT.as_secs() / 60),
    };
    let output = secret::scrub(&output.text(), at.env);
    let last_words = text::one_line(output.trim_end().lines().last().unwrap_or_default(), 300);
    Err(Failure::new(format!("aws_auth_refresh {ending}: {last_words}")).hint("run it in a terminal to see why"))
}

async fn watch(
    script: &str,
    at: &Expander<'_>,
    output: &mut Capture,
    show_prompt: SignInCallback<'_>,
) -> io::Result<i32> {
    let mut command = at.shell.command(&format!("exec 2>&1\n{script}"), at.cwd, at.env.iter());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut tree = Tree::spawn(command)?;
    let mut pipe = tree.child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (mut buffer, mut shown) = ([0; 4096], None);
    loop {
        // A browser that it starts may keep the pipe open.
        let read = tokio::select! {
            biased;
            Ok(read @ 1..) = pipe.read(&mut buffer) => read,
            status = tree.child.wait() => return status.map(crush_process::exit_code),
        };
        output.push(&buffer[..read]);
        let asked = invitation(&output.text());
        if asked != shown {
            shown = asked.inspect(|asked| show_prompt(asked.clone()));
        }
    }
}

/// The first web address and the first word like `ABCD-EFGH`, among the words that are whole.
fn invitation(output: &str) -> Option<SignInPrompt> {
    let words = || output[..output.rfind(char::is_whitespace).unwrap_or(0)].split_whitespace();
    let is_half = |half: &str| half.len() == 4 && half.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit());
    let code = words().find(|word| word.split_once('-').is_some_and(|(a, b)| is_half(a) && is_half(b)));
    let url = words().find(|word| word.starts_with("https://"))?;
    Some(SignInPrompt { url: url.into(), code: code.unwrap_or_default().into() })
}
