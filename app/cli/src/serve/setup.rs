//! What the flags and the environment say of a server, for it and for its clients.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use crush_config::Dirs;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_files::Visibility;
use crush_http::{Address, Build, Lifetimes};

use crate::args::Global;

pub(crate) const TOKEN_VARIABLE: &str = "CRUSH_SERVER_TOKEN";
/// Longer than anyone means, and short of what a clock can hold.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

pub(crate) fn address(global: &Global, env: &Environment) -> Result<Address, Failure> {
    let address = global.host.as_deref().map_or_else(|| Ok(Address::default_for_user(env)), Address::parse)?;
    if !address.is_local() && !global.insecure_http {
        return Err(Failure::new(format!(
            "{address} is not loopback, and the token and your code would cross it unencrypted"
        ))
        .hint("use an SSH tunnel or a proxy with TLS, or pass --insecure-http"));
    }
    Ok(address)
}

pub(crate) fn build() -> Build {
    let binary = std::env::current_exe().and_then(std::fs::metadata).ok();
    let id = binary.and_then(|it| {
        Some(format!("{:x}-{:x}", it.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs(), it.len()))
    });
    Build { version: env!("CARGO_PKG_VERSION").into(), build_id: id.unwrap_or_default() }
}

pub(super) fn lifetimes(env: &Environment, is_on_demand: bool) -> Result<Lifetimes, Failure> {
    Ok(Lifetimes {
        create_grace: duration(env, "CRUSH_SERVER_CREATE_GRACE", 30)?,
        detach_grace: duration(env, "CRUSH_SERVER_DETACH_GRACE", 10)?,
        idle: duration(env, "CRUSH_SERVER_IDLE_TIMEOUT", 60)?,
        is_on_demand,
    })
}

pub(crate) fn duration(env: &Environment, name: &str, usual_seconds: u64) -> Result<Duration, Failure> {
    let Some(text) = env.get(name).map(str::trim).filter(|text| !text.is_empty()) else {
        return Ok(Duration::from_secs(usual_seconds));
    };
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok());
    let invalid =
        || Failure::new(format!("{name} is not a duration")).hint("give seconds, or a time such as 500ms or 1m30s");
    parsed.map(|parsed| parsed.min(LONGEST)).ok_or_else(invalid)
}

pub(super) fn token_file(places: &Dirs) -> PathBuf {
    places.data.join("server-token")
}

fn given_token(env: &Environment) -> Option<Secret> {
    env.get(TOKEN_VARIABLE).and_then(token)
}

fn token(text: &str) -> Option<Secret> {
    Some(text.trim_start_matches('\u{feff}').trim()).filter(|token| !token.is_empty()).map(Secret::new)
}

/// The stored one is for this machine's server, and goes to no other.
pub(crate) fn client_token(address: &Address, env: &Environment, places: &Dirs) -> Option<Secret> {
    let stored = || token(&std::fs::read_to_string(token_file(places)).ok()?).filter(|_| address.is_local());
    if matches!(address, Address::Tcp(_)) { given_token(env).or_else(stored) } else { None }
}

pub(super) fn server_token(env: &Environment, places: &Dirs) -> Result<Secret, Failure> {
    let file = token_file(places);
    let stored_or_new = || {
        crush_files::create_private_dir(&places.data)?;
        let _lock = crush_files::lock(&file)?;
        let stored = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => token(&read?),
        };
        let token = stored.unwrap_or_else(|| Secret::new(uuid::Uuid::new_v4().simple().to_string()));
        crush_files::replace(&file, token.expose().as_bytes(), Visibility::OwnerOnly).map(|()| token)
    };
    let token = given_token(env).map_or_else(stored_or_new, Ok).map_err(|error| {
        Failure::new(format!("cannot keep a token in {}: {error}", file.display()))
            .hint(format!("set {TOKEN_VARIABLE}"))
    })?;
    if token.expose().chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
        return Ok(token);
    }
    Err(Failure::new("the server's token has characters that a header cannot hold").hint("use one line of ASCII"))
}
