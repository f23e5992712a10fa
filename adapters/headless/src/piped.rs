//! Reads the part of the prompt that is piped in on stdin.

use std::time::Duration;

use crush_domain::failure::Failure;
use tokio::io::{AsyncReadExt, Stdin};

use crate::console;
use crate::platform::{self, StdinKind};

const MAX_BYTES: u64 = 32 << 20;
/// If the input has not ended after this long, the user is told what the run is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(1);
/// Some launchers pass input over a socket, and others leave one open that they never write to. A run that already has
/// a prompt goes on without a socket that has been silent for this long.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(5);

/// What came on stdin.
#[derive(Default)]
pub(crate) struct PipedInput {
    /// The text is empty if nothing was piped in.
    pub text: String,
    /// Stdin is kept here if it is a socket that was skipped for being silent.
    silent_socket: Option<Stdin>,
}

impl PipedInput {
    /// Reads stdin to its end, unless it is a terminal. `has_prompt` says whether the run can do without it.
    pub(crate) async fn read(has_prompt: bool) -> Result<Self, Failure> {
        let kind = platform::stdin_kind();
        if kind == StdinKind::Other {
            return Ok(Self::default());
        }
        let may_stay_silent = kind == StdinKind::Socket && has_prompt;
        let explain_the_wait = async {
            tokio::time::sleep(EXPLAIN_AFTER).await;
            console::note("Waiting for piped input to end. Use --no-stdin to skip it.");
            std::future::pending().await
        };
        tokio::select! {
            piped = Self::read_to_end(may_stay_silent) => piped,
            never = explain_the_wait => never,
        }
    }

    /// Once input has begun there is no deadline, because slow input must not be lost.
    async fn read_to_end(may_stay_silent: bool) -> Result<Self, Failure> {
        let mut stdin = tokio::io::stdin().take(MAX_BYTES + 1);
        let mut bytes = Vec::new();
        if may_stay_silent {
            let first_read = tokio::time::timeout(SOCKET_TIMEOUT, stdin.read_buf(&mut bytes)).await;
            if first_read.is_err() {
                console::note("Nothing came on stdin, so it is skipped. The run fails if input comes after all.");
                return Ok(Self { text: String::new(), silent_socket: Some(stdin.into_inner()) });
            }
        }
        if let Err(error) = stdin.read_to_end(&mut bytes).await {
            return Err(Failure::new(format!("cannot read piped input: {error}")));
        }
        Ok(Self { text: decode(&bytes)?, silent_socket: None })
    }

    /// Completes only if input arrives after the prompt was sent without it.
    pub(crate) async fn wait_for_late_input(&mut self) -> Failure {
        if let Some(socket) = &mut self.silent_socket
            && socket.read_u8().await.is_ok()
        {
            let seconds = SOCKET_TIMEOUT.as_secs();
            return Failure::new(format!("input came on stdin after more than {seconds} s, too late for the prompt"))
                .hint("pass it through a pipe or a file, which are waited for, or use --no-stdin");
        }
        std::future::pending().await
    }
}

fn decode(bytes: &[u8]) -> Result<String, Failure> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Failure::new(format!("piped input is over {} MiB", MAX_BYTES >> 20))
            .hint("save it to a file and name the file in the prompt"));
    }
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
    if has_bad_bytes {
        return Err(Failure::new("the piped input on stdin is not valid UTF-8")
            .hint("convert it first, for example with `iconv -f windows-1252 -t utf-8`"));
    }
    // Leading spaces are kept, since they may be the indentation of code.
    Ok(text.trim_end().trim_start_matches(['\r', '\n']).to_owned())
}
