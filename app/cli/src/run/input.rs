//! The prompt: piped input, then the arguments.

use std::time::Duration;

use crush_domain::extension::command::Invocation;
use crush_domain::failure::Failure;
use crush_ports::protocol::{Connection, Prompt};
use tokio::io::AsyncReadExt;

use crate::console;
use crate::platform::{self, Stdin};

const MAX_BYTES: u64 = 32 << 20;
/// After this long without the end of the input, the user is told what we are waiting for.
const QUIET_WAIT: Duration = Duration::from_secs(1);
/// Launchers pass input over a socket, but also leave one open that they never write to. A socket that is silent for
/// this long does not hold up a run that has a prompt.
const SOCKET_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Piped {
    /// Empty if there is none.
    pub text: String,
    /// Standard input, if it is a socket that has been silent so far.
    silent_socket: Option<tokio::io::Stdin>,
}

impl Piped {
    pub(super) async fn read(has_words: bool, no_stdin: bool) -> Result<Self, Failure> {
        let kind = platform::stdin();
        if no_stdin || kind == Stdin::Other {
            return Ok(Self::default());
        }
        let explain = async {
            tokio::time::sleep(QUIET_WAIT).await;
            console::note("Waiting for piped input to end. Use --no-stdin to skip it.");
            std::future::pending().await
        };
        tokio::select! {
            piped = Self::read_to_end(kind == Stdin::Socket && has_words) => piped,
            never = explain => never,
        }
    }

    /// Slow input must not be lost, so a pipe has no deadline.
    async fn read_to_end(may_be_idle: bool) -> Result<Self, Failure> {
        let mut stdin = tokio::io::stdin().take(MAX_BYTES + 1);
        let mut bytes = Vec::new();
        if may_be_idle && tokio::time::timeout(SOCKET_WAIT, stdin.read_buf(&mut bytes)).await.is_err() {
            console::note("Nothing came on stdin, so it is skipped. The run fails if input comes after all.");
            return Ok(Self { text: String::new(), silent_socket: Some(stdin.into_inner()) });
        }
        stdin
            .read_to_end(&mut bytes)
            .await
            .map_err(|error| Failure::new(format!("cannot read piped input: {error}")))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Failure::new(format!("piped input is over {} MiB", MAX_BYTES >> 20))
                .hint("save it to a file and name the file in the prompt"));
        }
        let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
        if has_bad_bytes {
            return Err(Failure::new("the piped input on stdin is not valid UTF-8")
                .hint("convert it first, for example with `iconv -f windows-1252 -t utf-8`"));
        }
        Ok(Self { text: text.trim_end().trim_start_matches(['\r', '\n']).to_owned(), silent_socket: None })
    }

    /// Ends only if input comes after the prompt was sent without it.
    pub(super) async fn late_input(&mut self) -> Failure {
        if let Some(socket) = &mut self.silent_socket
            && socket.read_u8().await.is_ok()
        {
            let seconds = SOCKET_WAIT.as_secs();
            return Failure::new(format!("input came on stdin after more than {seconds} s, too late for the prompt"))
                .hint("pass it through a pipe or a file, which are waited for, or use --no-stdin");
        }
        std::future::pending().await
    }
}

/// A custom command or a skill that `words` name is expanded. An error is one of usage.
pub(super) async fn prompt(connection: &dyn Connection, piped: &str, words: &[String]) -> Result<Prompt, Failure> {
    let typed = match Invocation::parse(words) {
        None => words.join(" ").as_str().into(),
        Some(invocation) => connection.invoke(invocation).await?.into_prompt()?,
    };
    let parts: Vec<_> = [piped, &typed.text].into_iter().filter(|part| !part.is_empty()).collect();
    Ok(Prompt { text: parts.join("\n\n"), ..typed })
}
