//! Where a server listens.

use std::fmt;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_net::Url;

/// The least that any system allows.
#[cfg(unix)]
const MAX_SOCKET_PATH_BYTES: usize = 103;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    Socket(PathBuf),
    /// As an `http` URL, whose path comes before every route.
    Tcp(Url),
    /// A Windows named pipe, as `\\.\pipe\NAME`.
    Pipe(String),
}

impl Address {
    /// The name is not Go Crush's, since each would stop the other's server as out of date.
    pub fn usual(env: &Environment) -> Self {
        #[cfg(windows)]
        return Self::Pipe(format!(r"\\.\pipe\crush-rs-{}.sock", env.get("USERNAME").unwrap_or_default()));
        #[cfg(unix)]
        {
            let name = format!("crush-rs-{}.sock", rustix::process::geteuid().as_raw());
            let path = env.path("XDG_RUNTIME_DIR").or_else(|| env.path("TMPDIR")).map(|folder| folder.join(&name));
            let fits = |path: &PathBuf| path.is_absolute() && path.as_os_str().len() <= MAX_SOCKET_PATH_BYTES;
            Self::Socket(path.filter(fits).unwrap_or_else(|| Path::new("/tmp").join(name)))
        }
    }

    pub fn parse(text: &str) -> Result<Self, Failure> {
        let invalid =
            || Failure::new("invalid host").hint("write unix://PATH, tcp://HOST:PORT or npipe:////./pipe/NAME");
        let (scheme, rest) = text.trim().split_once("://").filter(|(_, rest)| !rest.is_empty()).ok_or_else(invalid)?;
        match scheme.to_lowercase().as_str() {
            "unix" => Ok(Self::Socket(std::path::absolute(rest).map_err(|_| invalid())?)),
            "npipe" => Ok(Self::Pipe(rest.replace('/', r"\"))),
            "tcp" => {
                let every_interface = if rest.starts_with(':') { "0.0.0.0" } else { "" };
                let has_port =
                    Url::parse(&format!("tcp://{every_interface}{rest}")).is_ok_and(|url| url.port().is_some());
                let url = Url::parse(&format!("http://{every_interface}{rest}")).ok();
                let is_plain = |url: &Url| !url.authority().contains('@') && url.query().is_none();
                url.filter(|url| has_port && is_plain(url)).map(Self::Tcp).ok_or_else(invalid)
            }
            _ => Err(invalid()),
        }
    }

    /// Whether nothing sent to it leaves this machine.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Socket(_) => true,
            Self::Pipe(name) => name.starts_with(r"\\.\"),
            Self::Tcp(url) => {
                let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
                host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
            }
        }
    }

    /// The folder in the cache for its logs.
    pub fn folder(&self, cache: &Path) -> PathBuf {
        let name = self.to_string().replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
        cache.join(format!("server-{name}"))
    }

    /// What comes before `/v1`.
    pub(crate) fn base(&self) -> &str {
        if let Self::Tcp(url) = self { url.path().trim_end_matches('/') } else { "" }
    }

    pub(crate) fn unsupported(&self) -> Failure {
        Failure::new(format!("this system has no {self}")).hint("named pipes are for Windows, unix:// for the others")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => write!(f, "unix://{}", path.display()),
            Self::Pipe(name) => write!(f, "npipe://{}", name.replace('\\', "/")),
            Self::Tcp(url) => {
                let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
                write!(f, "tcp://{host}:{port}{}", self.base())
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
            assert_eq!((address.to_string(), address.is_local()), (text.to_owned(), is_local));
        }
        for text in ["localhost:9", "http://localhost:9", "tcp://localhost", "tcp://a:b@localhost:9", "unix://"] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_usual_socket_is_in_the_runtime_folder_if_its_path_fits() {
        let usual = |folder: &str| Address::usual(&[("XDG_RUNTIME_DIR", folder)].into_iter().collect()).to_string();
        assert!(usual("/run/user").starts_with("unix:///run/user/crush-rs-"));
        assert!(usual(&"/long".repeat(20)).starts_with("unix:///tmp/crush-rs-"));
    }
}
