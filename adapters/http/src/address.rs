//! The address at which a server listens, as `--host` spells it.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_net::Url;

/// The longest socket path that every Unix system accepts.
#[cfg(unix)]
const MAX_SOCKET_PATH_BYTES: usize = 103;

/// Where a server listens, and where its clients connect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    /// A Unix socket.
    Socket(PathBuf),
    /// A host and port, held as an `http` URL. The URL's path comes before every route.
    Tcp(Url),
    /// A Windows named pipe, as `\\.\pipe\NAME`.
    Pipe(String),
}

impl Address {
    /// The user's default address. It differs from Go Crush's, or each program would stop the other's server as out
    /// of date.
    pub fn default_for_user(env: &Environment) -> Self {
        Self::for_user(env, "")
    }

    /// An address beside the user's default one. `suffix` tells it from the others.
    pub fn for_user(env: &Environment, suffix: &str) -> Self {
        #[cfg(windows)]
        return Self::Pipe(format!(r"\\.\pipe\crush-rs-{}{suffix}.sock", env.get("USERNAME").unwrap_or_default()));
        #[cfg(unix)]
        return Self::Socket(socket_path(env, suffix));
    }

    pub fn parse(text: &str) -> Result<Self, Failure> {
        let invalid =
            || Failure::new("invalid host").hint("write unix://PATH, tcp://HOST:PORT or npipe:////./pipe/NAME");
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(invalid)?;
        if rest.is_empty() {
            return Err(invalid());
        }
        match scheme.to_lowercase().as_str() {
            "unix" => std::path::absolute(rest).map(Self::Socket).map_err(|_| invalid()),
            "npipe" => Ok(Self::Pipe(rest.replace('/', r"\"))),
            "tcp" => parse_tcp(rest).map(Self::Tcp).ok_or_else(invalid),
            _ => Err(invalid()),
        }
    }

    /// Whether everything sent to this address stays on this machine.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Socket(_) => true,
            Self::Pipe(name) => name.starts_with(r"\\.\"),
            Self::Tcp(url) => {
                let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
                host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
            }
        }
    }

    /// The folder inside `cache` that holds the logs of the server at this address.
    pub fn folder(&self, cache: &Path) -> PathBuf {
        let name = self.to_string().replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
        cache.join(format!("server-{name}"))
    }

    /// The part of a request's path that comes before `/v1`. Only a TCP address can have one.
    pub(crate) fn base_path(&self) -> &str {
        match self {
            Self::Tcp(url) => url.path().trim_end_matches('/'),
            Self::Socket(_) | Self::Pipe(_) => "",
        }
    }

    /// The error for a kind of address that this operating system lacks.
    pub(crate) fn unsupported(&self) -> Failure {
        Failure::new(format!("this system has no {self}")).hint("named pipes are for Windows, unix:// for the others")
    }
}

#[cfg(unix)]
fn socket_path(env: &Environment, suffix: &str) -> PathBuf {
    let name = format!("crush-rs-{}{suffix}.sock", rustix::process::geteuid().as_raw());
    if let Some(folder) = env.path("XDG_RUNTIME_DIR").or_else(|| env.path("TMPDIR")) {
        let path = folder.join(&name);
        if path.is_absolute() && path.as_os_str().len() <= MAX_SOCKET_PATH_BYTES {
            return path;
        }
    }
    Path::new("/tmp").join(name)
}

/// Parses `HOST:PORT[/PATH]`. A missing host means every interface. Credentials and a query are refused.
fn parse_tcp(text: &str) -> Option<Url> {
    let default_host = if text.starts_with(':') { "0.0.0.0" } else { "" };
    // An `http` URL hides port 80, so the port is looked for under a scheme that has no default.
    let has_port = Url::parse(&format!("tcp://{default_host}{text}")).is_ok_and(|url| url.port().is_some());
    let url = Url::parse(&format!("http://{default_host}{text}")).ok()?;
    if !has_port || url.authority().contains('@') || url.query().is_some() {
        return None;
    }
    Some(url)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => write!(f, "unix://{}", path.display()),
            Self::Pipe(name) => write!(f, "npipe://{}", name.replace('\\', "/")),
            Self::Tcp(url) => {
                let host = url.host_str().unwrap_or_default();
                let port = url.port_or_known_default().unwrap_or(0);
                write!(f, "tcp://{host}:{port}{}", self.base_path())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_as_it_was_written_and_only_loopback_is_local() {
        for (text, is_local) in [
            ("unix:///run/a.sock", true),
            ("npipe:////./pipe/a", true),
            ("tcp://localhost:80/base", true),
            ("tcp://[::1]:9", true),
            ("tcp://0.0.0.0:9", false),
            ("tcp://localhost.example.com:9", false),
        ] {
            let address = Address::parse(text).unwrap();
            assert_eq!(address.to_string(), text);
            assert_eq!(address.is_local(), is_local, "{text}");
        }
        for text in ["localhost:9", "http://localhost:9", "tcp://localhost", "tcp://a:b@localhost:9", "unix://"] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }

    fn default_address(runtime_folder: &str) -> String {
        let env = [("XDG_RUNTIME_DIR", runtime_folder)].into_iter().collect();
        Address::default_for_user(&env).to_string()
    }

    #[test]
    fn the_default_socket_is_in_the_runtime_folder_if_its_path_fits() {
        assert!(default_address("/run/user").starts_with("unix:///run/user/crush-rs-"));
        assert!(default_address(&"/long".repeat(20)).starts_with("unix:///tmp/crush-rs-"));
    }
}
