//! Reads a server's address, token and timeouts from the flags and the environment, for the server and its clients.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use crush_config::Dirs;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_files::Visibility;
use crush_http::{Address, Build, Launcher, Lifetimes, Remote, Role};
use crush_ports::protocol::ClientKind;

use crate::args::GlobalArgs;

pub(crate) const TOKEN_VARIABLE: &str = "CRUSH_SERVER_TOKEN";
const CLIENT_SERVER_VARIABLE: &str = "CRUSH_CLIENT_SERVER";
/// Durations are capped at ten years, so that adding one to the current time cannot overflow.
const MAX_DURATION: Duration = Duration::from_secs(10 * 365 * 86_400);
/// How long `crush run` waits for a lost server. The TUI waits for ever, since its user can quit.
const SCRIPT_RECONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Whether the front end is to use a server, instead of running the workspace in its own process.
pub(crate) fn is_requested(global: &GlobalArgs) -> bool {
    let env = std::env::vars_os().filter(|(name, _)| name == CLIENT_SERVER_VARIABLE).collect();
    global.host.is_some() || crush_config::switch(&env, CLIENT_SERVER_VARIABLE) == Some(true)
}

/// The address of `--host`, or else the user's own socket.
pub(crate) fn address(global: &GlobalArgs, env: &Environment) -> Result<Address, Failure> {
    let address = match &global.host {
        Some(host) => Address::parse(host)?,
        None => Address::default_for_user(env),
    };
    if !address.is_local() && !global.insecure_http {
        let message = format!("{address} is not loopback, and the token and your code would cross it unencrypted");
        return Err(Failure::new(message).hint("use an SSH tunnel or a proxy with TLS, or pass --insecure-http"));
    }
    Ok(address)
}

/// Identifies this binary, so that a client can tell whether a server runs the same one.
pub(crate) fn build() -> Build {
    Build { version: env!("CARGO_PKG_VERSION").into(), build_id: build_id().unwrap_or_default() }
}

/// The time and the size of the binary's file, which tell two builds of one version apart.
fn build_id() -> Option<String> {
    let metadata = std::env::current_exe().and_then(fs::metadata).ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{:x}-{:x}", modified.as_secs(), metadata.len()))
}

pub(crate) fn lifetimes(env: &Environment, role: Role) -> Result<Lifetimes, Failure> {
    Ok(Lifetimes {
        create_grace: read_duration(env, "CRUSH_SERVER_CREATE_GRACE", 30)?,
        detach_grace: read_duration(env, "CRUSH_SERVER_DETACH_GRACE", 10)?,
        idle: read_duration(env, "CRUSH_SERVER_IDLE_TIMEOUT", 60)?,
        role,
    })
}

/// Describes the server that a client of this kind is to join.
pub(super) fn remote(address: Address, kind: ClientKind, env: &Environment, dirs: &Dirs) -> Result<Remote, Failure> {
    let ready_within = read_duration(env, "CRUSH_SERVER_READY_TIMEOUT", 10)?;
    Ok(Remote {
        launcher: launcher(&address, dirs, ready_within),
        token: client_token(&address, env, dirs),
        address,
        build: build(),
        reconnect_timeout: (kind == ClientKind::Script).then_some(SCRIPT_RECONNECT_TIMEOUT),
    })
}

/// Describes the server that is to run a turn in the background, which must be of this build. A server of another build
/// is left alone while it has work, and this build then starts its own beside it.
pub(super) async fn remote_for_background(
    global: &GlobalArgs,
    env: &Environment,
    dirs: &Dirs,
) -> Result<Remote, Failure> {
    let default = remote(address(global, env)?, ClientKind::Script, env, dirs)?;
    if default.runs_our_build().await? {
        return Ok(default);
    }
    if global.host.is_some() {
        let failure = Failure::new(format!("the server at {} is of another build of Crush", default.address));
        return Err(failure.hint("start it again with this one, or leave --host out"));
    }
    remote(Address::for_user(env, &format!("-{}", build().build_id)), ClientKind::Script, env, dirs)
}

/// Describes the process at `address`, which runs a turn that a client wants to reach. It is never started or replaced.
pub(super) fn remote_of_turn(
    address: &str,
    global: &GlobalArgs,
    env: &Environment,
    dirs: &Dirs,
) -> Result<Remote, Failure> {
    let address = self::address(&GlobalArgs { host: Some(address.to_owned()), ..global.clone() }, env)?;
    let remote = remote(address, ClientKind::Script, env, dirs)?;
    Ok(Remote { launcher: None, reconnect_timeout: Some(Duration::ZERO), ..remote })
}

/// Says how to start a server that is not running. A server on TCP is only ever started by the user.
fn launcher(address: &Address, dirs: &Dirs, ready_within: Duration) -> Option<Launcher> {
    if matches!(address, Address::Tcp(_)) {
        return None;
    }
    Some(Launcher {
        program: std::env::current_exe().ok()?,
        arguments: ["serve", "--on-demand", "--host", &address.to_string()].map(String::from).into(),
        folder: address.folder(&dirs.cache),
        ready_within,
    })
}

fn read_duration(env: &Environment, name: &str, default_seconds: u64) -> Result<Duration, Failure> {
    let text = env.get(name).unwrap_or_default().trim();
    if text.is_empty() {
        return Ok(Duration::from_secs(default_seconds));
    }
    let Some(duration) = parse_duration(text) else {
        let failure = Failure::new(format!("{name} is not a duration"));
        return Err(failure.hint("give seconds, or a time such as 500ms or 1m30s"));
    };
    Ok(duration.min(MAX_DURATION))
}

/// Accepts a number of seconds, or a time with units.
fn parse_duration(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
    {
        return Some(duration);
    }
    text.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
}

/// The file in which a server keeps its token, if the environment gives none.
pub(crate) fn token_file(dirs: &Dirs) -> PathBuf {
    dirs.data.join("server-token")
}

/// The token that a client sends. Only TCP needs one, since a socket or a pipe is private to its user.
fn client_token(address: &Address, env: &Environment, dirs: &Dirs) -> Option<Secret> {
    if !matches!(address, Address::Tcp(_)) {
        return None;
    }
    if let Some(token) = token_from_env(env) {
        return Some(token);
    }
    // The stored token belongs to this machine's server, and must go to no other.
    if !address.is_local() {
        return None;
    }
    parse_token(&fs::read_to_string(token_file(dirs)).ok()?)
}

/// The token that a server on TCP demands. It is created on first use, unless the environment gives one.
pub(crate) fn server_token(env: &Environment, dirs: &Dirs) -> Result<Secret, Failure> {
    let token = match token_from_env(env) {
        Some(token) => token,
        None => load_or_create_token(dirs).map_err(|error| {
            Failure::new(format!("cannot keep a token in {}: {error}", token_file(dirs).display()))
                .hint(format!("set {TOKEN_VARIABLE}"))
        })?,
    };
    if !token.expose().chars().all(|character| character == ' ' || character.is_ascii_graphic()) {
        let failure = Failure::new("the server's token has characters that a header cannot hold");
        return Err(failure.hint("use one line of ASCII"));
    }
    Ok(token)
}

fn load_or_create_token(dirs: &Dirs) -> io::Result<Secret> {
    let file = token_file(dirs);
    crush_files::create_private_dir(&dirs.data)?;
    let _lock = crush_files::lock(&file)?;
    let stored = match fs::read_to_string(&file) {
        Ok(text) => parse_token(&text),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let token = stored.unwrap_or_else(|| Secret::new(uuid::Uuid::new_v4().simple().to_string()));
    // A stored token is written again too, which makes its file private.
    crush_files::replace(&file, token.expose().as_bytes(), Visibility::OwnerOnly)?;
    Ok(token)
}

fn token_from_env(env: &Environment) -> Option<Secret> {
    parse_token(env.get(TOKEN_VARIABLE)?)
}

/// Removes the byte order mark and the white space that an editor may have added. An empty token counts as none.
fn parse_token(text: &str) -> Option<Secret> {
    let token = text.trim_start_matches('\u{feff}').trim();
    if token.is_empty() { None } else { Some(Secret::new(token)) }
}
