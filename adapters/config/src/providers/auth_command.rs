//! Runs a provider's `aws_auth_refresh` command, such as `aws sso login`. The command asks the user to open a page and
//! enter a code, and those are picked out of its output and shown.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::{secret, text};
use crush_ports::login::{SignInCallback, SignInPrompt};
use crush_process::{Capture, Tree};
use tokio::io::AsyncReadExt;

use crate::expand::Expander;

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 16 << 10;

/// Runs `script` with the shell, the folder and the environment of `expander`.
pub(super) async fn run(script: &str, expander: &Expander<'_>, show_prompt: SignInCallback<'_>) -> Result<(), Failure> {
    let mut output = Capture::new(MAX_OUTPUT_BYTES);
    let running = run_and_watch(script, expander, &mut output, show_prompt);
    let problem = match tokio::time::timeout(TIMEOUT, running).await {
        Ok(Ok(0)) => return Ok(()),
        Ok(Ok(code)) => format!("exited with {code}"),
        Ok(Err(error)) => format!("could not run: {error}"),
        Err(_) => format!("took over {} minutes", TIMEOUT.as_secs() / 60),
    };
    let output = secret::scrub(&output.text(), expander.env);
    let last_line = text::one_line(output.trim_end().lines().last().unwrap_or_default(), 300);
    Err(Failure::new(format!("aws_auth_refresh {problem}: {last_line}")).hint("run it in a terminal to see why"))
}

/// Returns the command's exit code. The prompt is shown again whenever more output changes it.
async fn run_and_watch(
    script: &str,
    expander: &Expander<'_>,
    output: &mut Capture,
    show_prompt: SignInCallback<'_>,
) -> io::Result<i32> {
    let mut command = expander.shell.command(&format!("exec 2>&1\n{script}"), expander.cwd, expander.env.iter());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut tree = Tree::spawn(command)?;
    let mut pipe = tree.child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let mut buffer = [0; 4096];
    let mut last_prompt = None;
    loop {
        // The end of the output is not waited for, because a browser that the command starts may keep the pipe open.
        let length = tokio::select! {
            biased;
            Ok(length @ 1..) = pipe.read(&mut buffer) => length,
            status = tree.child.wait() => return status.map(crush_process::exit_code),
        };
        output.push(&buffer[..length]);
        let prompt = find_prompt(&output.text());
        if prompt != last_prompt
            && let Some(prompt) = &prompt
        {
            show_prompt(prompt.clone());
        }
        last_prompt = prompt;
    }
}

/// The first web address and the first code in the output so far. The last word is ignored, since it may be cut off.
fn find_prompt(output: &str) -> Option<SignInPrompt> {
    let (whole_words, _) = output.rsplit_once(char::is_whitespace)?;
    let url = whole_words.split_whitespace().find(|word| word.starts_with("https://"))?;
    let code = whole_words.split_whitespace().find(|word| is_device_code(word));
    Some(SignInPrompt { url: url.into(), code: code.unwrap_or_default().into() })
}

/// Whether a word has the form `ABCD-EFGH`.
fn is_device_code(word: &str) -> bool {
    let is_half = |half: &str| half.len() == 4 && half.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    word.split_once('-').is_some_and(|(first, second)| is_half(first) && is_half(second))
}
