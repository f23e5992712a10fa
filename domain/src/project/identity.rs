//! Recognises a project that is checked out in another folder or on another machine, so that its sessions can be found.

/// The facts that identify a project, from the most specific to the least.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProjectIdentity {
    /// The name that the user has given the project.
    pub name: Option<String>,
    /// The git remote, in the form that [`remote`] returns.
    pub remote: Option<String>,
    pub first_commit: Option<String>,
    /// The project's path. It is stored only if none of the other fields is known.
    pub folder: Option<String>,
}

impl ProjectIdentity {
    fn fields_by_rank(&self) -> [&Option<String>; 4] {
        [&self.name, &self.remote, &self.first_commit, &self.folder]
    }

    /// Returns the index of this project in `known`. The most specific field that both identities have decides, so a
    /// project keeps its sessions when it gains a remote, and forks with their own remotes stay apart.
    pub fn find_among(&self, known: &[Self]) -> Option<usize> {
        let matches = known.iter().enumerate().filter_map(|(index, other)| Some((self.match_rank(other)?, index)));
        let (_, index) = matches.min()?;
        Some(index)
    }

    /// Returns the rank of the first field that both identities have, if they agree on it.
    fn match_rank(&self, other: &Self) -> Option<usize> {
        for (rank, (ours, theirs)) in self.fields_by_rank().into_iter().zip(other.fields_by_rank()).enumerate() {
            if ours.is_some() && theirs.is_some() {
                return if ours == theirs { Some(rank) } else { None };
            }
        }
        None
    }

    /// Fills in the missing fields from `newer`. A path is often reused by another project, so the folder is taken only
    /// if nothing else identifies this one.
    #[must_use]
    pub fn with(self, newer: Self) -> Self {
        let name = self.name.or(newer.name);
        let remote = self.remote.or(newer.remote);
        let first_commit = self.first_commit.or(newer.first_commit);
        let is_identified = name.is_some() || remote.is_some() || first_commit.is_some();
        let folder = if is_identified { self.folder } else { self.folder.or(newer.folder) };
        Self { name, remote, first_commit, folder }
    }
}

/// Reduces a git remote's URL to `host/path`, without the protocol, credentials and port. Returns `None` for a remote
/// that is a local path.
pub fn remote(url: &str) -> Option<String> {
    let (authority, path) = match url.trim().split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.trim().split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let mut host = authority.rsplit('@').next()?;
    if let Some((name, port)) = host.rsplit_once(':')
        && port.parse::<u16>().is_ok()
    {
        host = name;
    }
    if host.is_empty() {
        return None;
    }
    let path = path.split('?').next()?.trim_matches('/').trim_end_matches(".git");
    Some(format!("{host}/{path}").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_reach_a_repository_names_it_alike() {
        for url in [
            "git@example.com:Acme/app.git",
            "https://ci:s3cret@example.com/acme/app/\n",
            "ssh://git@example.com:2222/acme/app.git",
        ] {
            assert_eq!(remote(url).as_deref(), Some("example.com/acme/app"), "{url}");
        }
        assert_eq!(["/srv/a:b", "../app", "file:///srv/app", ""].map(remote), [None, None, None, None]);
    }

    /// Builds an identity from its fields in order, separated by spaces. A `-` stands for a missing field.
    fn identity(text: &str) -> ProjectIdentity {
        let words: Vec<_> = text.split(' ').collect();
        let field = |index: usize| words.get(index).filter(|word| **word != "-").map(|word| word.to_string());
        ProjectIdentity { name: field(0), remote: field(1), first_commit: field(2), folder: field(3) }
    }

    #[test]
    fn the_most_specific_shared_field_decides() {
        let known = ["- - c1", "- r2 c2", "- - - /app", "n r2"].map(identity);
        for (ours, expected) in [
            ("- r1 c1 /app", Some(0)),
            ("- r2 - /x", Some(1)),
            ("- - c2 /x", Some(1)),
            ("- fork c2 /x", None),
            ("- - c3 /app", Some(2)),
            ("n r2", Some(3)),
            ("- - - /x", None),
        ] {
            assert_eq!(identity(ours).find_among(&known), expected, "{ours}");
        }
        assert_eq!(ProjectIdentity::default().with(identity("- r - /app")), identity("- r"));
    }
}
