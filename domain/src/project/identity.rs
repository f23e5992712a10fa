//! Recognising a project that is checked out elsewhere.

/// What a project is known by, the most telling first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProjectIdentity {
    /// What the user calls it.
    pub name: Option<String>,
    /// As [`remote`] gives it.
    pub remote: Option<String>,
    pub first_commit: Option<String>,
    /// Only of a folder that git says nothing about.
    pub folder: Option<String>,
}

impl ProjectIdentity {
    fn fields_by_rank(&self) -> [&Option<String>; 4] {
        [&self.name, &self.remote, &self.first_commit, &self.folder]
    }

    /// The index of the known project that this is. The most telling mark that both have decides, so a
    /// project keeps its sessions when it gains a remote, and forks with remotes of their own stay apart.
    pub fn find_among(&self, known: &[Self]) -> Option<usize> {
        let rank = |other: &Self| {
            let mut pairs = self.fields_by_rank().into_iter().zip(other.fields_by_rank()).enumerate();
            let (rank, (ours, theirs)) = pairs.find(|(_, (ours, theirs))| ours.is_some() && theirs.is_some())?;
            (ours == theirs).then_some(rank)
        };
        known.iter().enumerate().filter_map(|(index, other)| Some((rank(other)?, index))).min().map(|(_, index)| index)
    }

    /// These marks, with any that they lack from `newer`. A path is often reused, so it is kept only as a last resort.
    #[must_use]
    pub fn with(self, newer: Self) -> Self {
        let (name, remote) = (self.name.or(newer.name), self.remote.or(newer.remote));
        let first_commit = self.first_commit.or(newer.first_commit);
        let is_marked = name.is_some() || remote.is_some() || first_commit.is_some();
        Self { name, remote, first_commit, folder: self.folder.or(newer.folder.filter(|_| !is_marked)) }
    }
}

/// A git remote as `host/path`, whichever protocol and credentials reach it. `None` for one on this machine.
pub fn remote(url: &str) -> Option<String> {
    let (authority, path) = match url.trim().split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.trim().split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?;
    let host = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(host, _)| host);
    let path = path.split('?').next()?.trim_matches('/').trim_end_matches(".git");
    (!host.is_empty()).then(|| format!("{host}/{path}").to_lowercase())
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

    fn identity(text: &str) -> ProjectIdentity {
        let mut given = text.split(' ').map(|field| (field != "-").then(|| field.to_owned()));
        let [name, remote, first_commit, folder] = std::array::from_fn(|_| given.next().flatten());
        ProjectIdentity { name, remote, first_commit, folder }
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
