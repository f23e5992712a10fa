//! Which of the database's projects a workspace belongs to.

use std::path::PathBuf;
use std::time::Duration;

use crush_domain::environment::Environment;
use crush_domain::project::identity::{self, ProjectIdentity};
use crush_domain::settings::Settings;
use diesel::prelude::{BoolExpressionMethods, ExpressionMethods, QueryDsl, QueryResult};
use diesel_async::{AsyncPgConnection, RunQueryDsl, SimpleAsyncConnection};

use super::schema::{checkouts, projects};
use super::{migrations, text};

const GIT_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Checkout {
    pub workspace: PathBuf,
    git_root: Option<PathBuf>,
    name: Option<String>,
    env: Environment,
}

impl Checkout {
    pub(super) fn of(settings: &Settings) -> Self {
        let Settings { cwd, git_root, project_name, env, .. } = settings;
        Self { workspace: cwd.clone(), git_root: git_root.clone(), name: project_name.clone(), env: env.clone() }
    }

    /// The project's id, with a note that it is used in this folder.
    pub(super) async fn register(&self, connection: &mut AsyncPgConnection) -> QueryResult<i64> {
        let project = self.recognise(connection).await?;
        let row = (checkouts::path.eq(self.workspace.to_string_lossy()), checkouts::project.eq(project));
        // A role that may only read still gets its sessions.
        if let Err(error) =
            diesel::insert_into(checkouts::table).values(row).on_conflict_do_nothing().execute(connection).await
        {
            tracing::debug!(%error, "could not record the checkout");
        }
        Ok(project)
    }

    /// The project's id, which is made if it is new.
    async fn recognise(&self, connection: &mut AsyncPgConnection) -> QueryResult<i64> {
        let mut ours = ProjectIdentity {
            name: self.name.as_deref().map(|name| text(name).into_owned()),
            remote: self.remote().await,
            first_commit: None,
            folder: Some(self.git_root.as_ref().unwrap_or(&self.workspace).to_string_lossy().into_owned()),
        };
        // Finding the first commit takes seconds in a long history, so a known project is spared it.
        let is_settled = |known: &ProjectIdentity| ours.remote.is_some() && known.clone().with(ours.clone()) == *known;
        if let Some((id, _)) = find(connection, &ours).await?.filter(|(_, known)| is_settled(known)) {
            return Ok(id);
        }
        ours.first_commit = self.first_commit().await;
        connection.batch_execute(migrations::BEGIN_EXCLUSIVE).await?;
        let found = find(connection, &ours).await?;
        let ProjectIdentity { name, remote, first_commit, folder } =
            found.clone().map(|(_, known)| known).unwrap_or_default().with(ours);
        let row = (
            (projects::name.eq(name), projects::remote.eq(remote)),
            (projects::first_commit.eq(first_commit), projects::folder.eq(folder)),
        );
        let id = match found {
            Some((id, _)) => diesel::update(projects::table.find(id)).set(row).execute(connection).await.map(|_| id),
            None => {
                diesel::insert_into(projects::table).values(row).returning(projects::id).get_result(connection).await
            }
        }?;
        connection.batch_execute("COMMIT").await.map(|()| id)
    }

    /// `origin`, or else the first.
    async fn remote(&self) -> Option<String> {
        let remotes = self.git(&["config", "--get-regexp", r"^remote\..*\.url$"]).await?;
        let chosen = remotes.lines().min_by_key(|line| !line.starts_with("remote.origin.url "))?;
        identity::remote(chosen.split_once(' ')?.1)
    }

    async fn first_commit(&self) -> Option<String> {
        self.git(&["rev-parse", "--is-shallow-repository"]).await.filter(|is_shallow| is_shallow == "false")?;
        self.git(&["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]).await
    }

    async fn git(&self, arguments: &[&str]) -> Option<String> {
        let root = self.git_root.as_ref()?;
        let mut git = tokio::process::Command::new("git");
        // Named outright, since a CI job's checkout often has another owner, and git then would not find it.
        git.arg("--git-dir").arg(root.join(".git")).args(arguments).env_clear().envs(self.env.iter());
        let output = crush_process::output(git, &[], GIT_TIMEOUT, 1 << 20).await.ok()?;
        (output.code == 0).then(|| output.stdout.text().trim().to_owned())
    }
}

async fn find(
    connection: &mut AsyncPgConnection,
    ours: &ProjectIdentity,
) -> QueryResult<Option<(i64, ProjectIdentity)>> {
    let by_name_or_remote = projects::name.eq(&ours.name).or(projects::remote.eq(&ours.remote));
    let by_the_rest = projects::first_commit.eq(&ours.first_commit).or(projects::folder.eq(&ours.folder));
    let rows: Vec<(i64, _, _, _, _)> =
        projects::table.filter(by_name_or_remote.or(by_the_rest)).order(projects::id).load(connection).await?;
    let marked =
        |(id, name, remote, first_commit, folder)| (id, ProjectIdentity { name, remote, first_commit, folder });
    let (ids, mut known): (Vec<i64>, Vec<_>) = rows.into_iter().map(marked).unzip();
    Ok(ours.find_among(&known).map(|index| (ids[index], known.swap_remove(index))))
}
