//! The prompt: piped input, then the arguments.

use std::time::Duration;

use crush_domain::command::Invocation;
use crush_domain::failure::Failure;
use crush_ports::protocol::{Answer, Connection, Prompt, Query};
use tokio::io::AsyncReadExt;

use crate::console;
use crate::platform::{self, Stdin};

const MAX_BYTES: u64 = 32 << 20;
const QUIET_WAIT: Duration = Duration::from_secs(1);

/// Empty if there is none.
pub(super) async fn piped(has_words: bool, no_stdin: bool) -> Result<String, Failure> {
    let piped = match platform::stdin() {
        // Launchers pass input over a socket, but also leave one open that they never write to.
        kind @ (Stdin::Data | Stdin::Socket) if !no_stdin => read_stdin(kind == Stdin::Socket && has_words).await?,
        _ => String::new(),
    };
    Ok(piped.trim_end().trim_start_matches(['\r', '\n']).to_owned())
}

/// A custom command or a skill that `words` name is expanded. An error is one of usage.
pub(super) async fn prompt(connection: &dyn Connection, piped: &str, words: &[String]) -> Result<Prompt, Failure> {
    let typed = match Invocation::parse(words) {
        None => words.join(" ").as_str().into(),
        Some(invocation) => match connection.query(Query::Invoke { invocation }).await? {
            Answer::Form { form } => form.prompt()?.as_str().into(),
            Answer::Prompt { prompt } => prompt,
            _ => Prompt::default(),
        },
    };
    let parts: Vec<_> = [piped, &typed.text].into_iter().filter(|part| !part.is_empty()).collect();
    Ok(Prompt { text: parts.join("\n\n"), ..typed })
}

/// Slow input must not be lost, so there is no deadline, only a word on why nothing happens.
async fn read_stdin(may_be_idle: bool) -> Result<String, Failure> {
    let (mut stdin, mut bytes) = (tokio::io::stdin().take(MAX_BYTES + 1), Vec::new());
    if may_be_idle && tokio::time::timeout(QUIET_WAIT, stdin.read_buf(&mut bytes)).await.is_err() {
        console::note("Nothing came on stdin, so it is skipped. Use --no-stdin to not wait for it.");
        return Ok(String::new());
    }
    let explain = async {
        tokio::time::sleep(QUIET_WAIT).await;
        console::note("Waiting for piped input to end. Use --no-stdin to skip it.");
        std::future::pending().await
    };
    let read = tokio::select! {
        read = stdin.read_to_end(&mut bytes) => read,
        never = explain => never,
    };
    match read {
        Ok(_) if bytes.len() as u64 <= MAX_BYTES => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
        Ok(_) => Err(Failure::new(format!("piped input is over {} MiB", MAX_BYTES >> 20))
            .hint("save it to a file and name the file in the prompt")),
        Err(error) => Err(Failure::new(format!("cannot read piped input: {error}"))),
    }
}
