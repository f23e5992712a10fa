//! Changing a file of saved settings for a client.

use std::path::Path;

use crush_domain::failure::{Failure, Kind};
use crush_domain::secret::Secret;
use crush_ports::config::{Configuration, Edit, Scope};
use serde_json::Value;

use crate::effective::Source;
use crate::json::{self, Object};
use crate::places::real;
use crate::{Config, file, state};

const MAX_DEPTH: usize = 16;

/// The keys from the top down, and the value. Null stands for none.
type Setting = (Vec<String>, Value);

impl Config {
    pub(crate) async fn rewrite(&self, scope: Scope, edit: Edit) -> Result<(), Failure> {
        let settings = settings_of(edit);
        settings.iter().try_for_each(check).map_err(|failure| failure.of(Kind::Invalid))?;
        let file = match scope {
            Scope::Global => state::location(self.dirs()),
            Scope::Workspace => self.settings().data_dir.join("crush.json"),
        };
        // A cloned project can bring a link that leads to any of the user's files.
        if scope == Scope::Workspace && file.is_symlink() {
            return Err(Failure::new(format!("{} is a symbolic link", file.display())).hint("remove it"));
        }
        let earlier = self.put(&file, settings).await?;
        if let Err(failure) = self.reload().await {
            self.put(&file, earlier).await?;
            return Err(failure.of(Kind::Invalid));
        }
        Ok(())
    }

    /// Returns what puts the file back as it was.
    async fn put(&self, file: &Path, settings: Vec<Setting>) -> Result<Vec<Setting>, Failure> {
        let (was_trusted, path) = (self.is_trusted(&real(file)), file.to_owned());
        let write = move |_: &_| {
            let mut earlier = Vec::new();
            file::update_json(&path, |top| earlier.extend(settings.into_iter().filter_map(|it| replace(top, it))))?;
            Ok(earlier)
        };
        let earlier = self.write(write).await?;
        if was_trusted {
            self.renew_trust(real(file)).await?;
        }
        Ok(earlier)
    }
}

fn settings_of(edit: Edit) -> Vec<Setting> {
    match edit {
        Edit::Set { path, value } => vec![(path, value)],
        Edit::Key { provider, key, oauth } => {
            let path = |key: &str| vec!["providers".into(), provider.clone(), key.into()];
            vec![(path("api_key"), state::literal(&Secret::new(key)).into()), (path("oauth"), oauth.into())]
        }
    }
}

fn check((path, value): &Setting) -> Result<(), Failure> {
    if !(1..=MAX_DEPTH).contains(&path.len()) || path.iter().any(String::is_empty) {
        return Err(Failure::new(format!("a key is 1 to {MAX_DEPTH} names with dots between them")));
    }
    if value.is_null() {
        return Ok(());
    }
    json::check(&Source::of("", path, value.clone()).layer).map(drop).map_err(|invalid| Failure::new(invalid.message))
}

fn replace(top: &mut Object, (path, value): Setting) -> Option<Setting> {
    let (last, parents) = path.split_last()?;
    let earlier = if value.is_null() {
        parents.iter().try_fold(top, |object, key| object.get_mut(key)?.as_object_mut())?.shift_remove(last)
    } else {
        parents.iter().fold(top, |object, key| state::section(object, key)).insert(last.clone(), value)
    };
    Some((path, earlier.unwrap_or_default()))
}
