//! Where a plugin or a marketplace comes from, as the user or a marketplace writes it.

use std::fmt;
use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::{secret, text};

use crate::dirs::{Dirs, real_path};
use crate::sources::plugins::names::{is_name, name_from};

const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// Displaying a source gives text that parses to the same source from any folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Source {
    Folder(PathBuf),
    Git(Repository),
    Listed { name: String, marketplace: String },
}

/// A git repository, whose address and ref git cannot take for an option or a program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Repository {
    /// A URL, or `OWNER/REPO` on GitHub.
    address: String,
    pub reference: Option<String>,
}

impl Source {
    pub(super) fn parse(written: &str, dirs: &Dirs) -> Result<Self, Failure> {
        if is_url(written) {
            let (url, reference) = split_at(written, '#');
            return Repository::new(url, reference).map(Self::Git);
        }
        let (start, suffix) = split_at(written, '@');
        if let Some(marketplace) = suffix
            && is_name(start)
            && is_name(marketplace)
        {
            return Ok(Self::Listed { name: start.into(), marketplace: marketplace.into() });
        }
        let folder = dirs.locate(written);
        if !written.is_empty() && folder.is_dir() {
            return Ok(Self::Folder(real_path(&folder)));
        }
        if is_on_github(start) {
            return Repository::new(start, suffix).map(Self::Git);
        }
        // Whatever comes before an at sign may be a password.
        let shown = written.rsplit('@').next().unwrap_or_default();
        let shown = text::one_line(&secret::scrub(shown, &Environment::default()), 200);
        Err(Failure::new(format!("there is no folder {shown:?}"))
            .hint("name a folder, a git URL, OWNER/REPO[@REF] or NAME@MARKETPLACE"))
    }

    /// Whether the two differ at most in their ref.
    pub(super) fn has_same_origin(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Git(one), Self::Git(other)) => one.url() == other.url(),
            _ => self == other,
        }
    }

    /// The name of a package that does not name itself.
    pub(super) fn package_name(&self) -> String {
        match self {
            Self::Folder(folder) => name_from(&folder.file_name().unwrap_or_default().to_string_lossy()),
            Self::Git(Repository { address, .. }) => {
                let last = address.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
                name_from(last.trim_end_matches(".git"))
            }
            Self::Listed { name, .. } => name.clone(),
        }
    }

    /// The name of a set of scripts. Crush 1.0 calls those from GitHub `OWNER__REPO`.
    pub(super) fn scripts_name(&self) -> String {
        match self {
            Self::Git(Repository { address, .. }) if is_on_github(address) => address.replace('/', "__"),
            _ => self.package_name(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(f, "{}", folder.display()),
            Self::Git(Repository { address, reference: None }) => f.write_str(address),
            Self::Git(Repository { address, reference: Some(reference) }) => {
                write!(f, "{address}{}{reference}", if is_on_github(address) { '@' } else { '#' })
            }
            Self::Listed { name, marketplace } => write!(f, "{name}@{marketplace}"),
        }
    }
}

impl Repository {
    pub(super) fn new(address: &str, reference: Option<&str>) -> Result<Self, Failure> {
        if !is_on_github(address) {
            check_url(address)?;
        }
        if let Some(reference) = reference
            && !is_reference(reference)
        {
            return Err(Failure::new(format!("{:?} is not a ref", text::one_line(reference, 80)))
                .hint("name a branch, a tag or a commit"));
        }
        Ok(Self { address: address.to_owned(), reference: reference.map(str::to_owned) })
    }

    pub(super) fn url(&self) -> String {
        if !is_on_github(&self.address) {
            return self.address.clone();
        }
        format!("https://github.com/{}.git", self.address.trim_end_matches(".git"))
    }
}

fn split_at(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(start, rest)| (start, Some(rest)))
}

fn is_on_github(address: &str) -> bool {
    address.split_once('/').is_some_and(|(owner, repository)| is_name(owner) && is_name(repository))
}

fn is_url(text: &str) -> bool {
    text.contains("://") || text.contains("::") || is_ssh_address(text)
}

/// Whether the text has the form `USER@HOST:PATH`.
fn is_ssh_address(text: &str) -> bool {
    let Some((login, path)) = text.split_once(':') else { return false };
    login.split_once('@').is_some_and(|(user, host)| is_name(user) && is_name(host)) && !path.starts_with([':', '-'])
}

/// An error never quotes the URL, which may hold a token.
fn check_url(url: &str) -> Result<(), Failure> {
    let unsupported = || {
        Failure::new("the source is not a git URL that Crush downloads from")
            .hint("use https://, http://, ssh://, git://, file:// or USER@HOST:PATH")
    };
    if url.contains(char::is_control) {
        return Err(unsupported());
    }
    if is_ssh_address(url) {
        return Ok(());
    }
    let (scheme, rest) = url.split_once("://").ok_or_else(unsupported)?;
    let authority = rest.split('/').next().unwrap_or_default();
    if !SCHEMES.contains(&scheme) || authority.starts_with('-') || authority.contains("@-") {
        return Err(unsupported());
    }
    let has_credential = match rest.rsplit_once('@') {
        Some((login, _)) if scheme != "file" => login.contains(':') || (scheme != "ssh" && authority.contains('@')),
        _ => false,
    };
    if has_credential || rest.contains('?') {
        return Err(Failure::new("the URL holds a user, a password or a query, which would be saved with the plugin")
            .hint("leave it out, and use a credential helper of git's, or GITHUB_TOKEN"));
    }
    Ok(())
}

fn is_reference(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "-_./+@".contains(c))
        && !text.contains("..")
}
