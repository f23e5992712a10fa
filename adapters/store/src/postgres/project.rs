//! Finds which of the database's projects a workspace belongs to, so that all clones of a repository share sessions.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::environment::Environment;
use crush_domain::project::identity::{self, ProjectIdentity};
use crush_domain::settings::Settings;
use diesel::prelude::{BoolExpressionMethods, ExpressionMethods, QueryDsl, QueryResult, Queryable};
use diesel_async::{AsyncPgConnection, RunQueryDsl, SimpleAsyncConnection};

use super::migrations;
use super::rows::without_nul;
use super::schema::{checkouts, projects};

const GIT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_GIT_OUTPUT_BYTES: usize = 1 << 20;

/// The copy of a project in which this process works.
pub(super) struct Checkout {
    workspace: PathBuf,
    git_root: Option<PathBuf>,
    /// The user may name the project in the settings.
    name: Option<String>,
    env: Environment,
}

impl Checkout {
    pub(super) fn of(settings: &Settings) -> Self {
        Self {
            workspace: settings.cwd.clone(),
            git_root: settings.git_root.clone(),
            name: settings.project_name.clone(),
            env: settings.env.clone(),
        }
    }

    pub(super) fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Returns the project's id, and records that the project is used in this folder, so that recall can find it.
    pub(super) async fn register(&self, connection: &mut AsyncPgConnection) -> QueryResult<i64> {
        let project = self.find_or_create_project(connection).await?;
        let row = (checkouts::path.eq(self.workspace.to_string_lossy()), checkouts::project.eq(project));
        let insert = diesel::insert_into(checkouts::table).values(row).on_conflict_do_nothing();
        // The error is not passed on, so that a role that may only read still gets its sessions.
        if let Err(error) = insert.execute(connection).await {
            tracing::debug!(%error, "could not record the checkout");
        }
        Ok(project)
    }

    async fn find_or_create_project(&self, connection: &mut AsyncPgConnection) -> QueryResult<i64> {
        let folder = self.git_root.as_ref().unwrap_or(&self.workspace);
        let mut ours = ProjectIdentity {
            name: self.name.as_deref().map(|name| without_nul(name).into_owned()),
            remote: self.remote().await,
            first_commit: None,
            folder: Some(folder.to_string_lossy().into_owned()),
        };
        // Finding the first commit takes seconds in a long history. So that is skipped if we have a remote, and the
        // stored project has nothing to learn from us.
        if let Some(stored) = find_project(connection, &ours).await?
            && ours.remote.is_some()
            && stored.identity.clone().with(ours.clone()) == stored.identity
        {
            return Ok(stored.id);
        }
        ours.first_commit = self.first_commit().await;

        connection.batch_execute(migrations::BEGIN_EXCLUSIVE).await?;
        let id = save_project(connection, ours).await?;
        connection.batch_execute("COMMIT").await?;
        Ok(id)
    }

    /// Returns the address of the remote `origin`, or else of the first remote.
    async fn remote(&self) -> Option<String> {
        let remotes = self.git(&["config", "--get-regexp", r"^remote\..*\.url$"]).await?;
        let origin = remotes.lines().find(|line| line.starts_with("remote.origin.url "));
        let line = origin.or(remotes.lines().next())?;
        let (_key, url) = line.split_once(' ')?;
        identity::remote(url)
    }

    /// Returns `None` for a shallow clone, whose oldest commit is not the project's first.
    async fn first_commit(&self) -> Option<String> {
        let is_shallow = self.git(&["rev-parse", "--is-shallow-repository"]).await?;
        if is_shallow != "false" {
            return None;
        }
        self.git(&["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]).await
    }

    /// Runs git and returns what it prints. Returns `None` if it fails, or if the workspace is not in a repository.
    async fn git(&self, arguments: &[&str]) -> Option<String> {
        let root = self.git_root.as_ref()?;
        let mut git = tokio::process::Command::new("git");
        // The git directory is named, since a CI job's checkout often has another owner and git would not find it.
        git.arg("--git-dir").arg(root.join(".git")).args(arguments).env_clear().envs(self.env.iter());
        let output = crush_process::output(git, &[], GIT_TIMEOUT, MAX_GIT_OUTPUT_BYTES).await.ok()?;
        if output.code != 0 {
            return None;
        }
        Some(output.stdout.text().trim().to_owned())
    }
}

/// A project that the database knows.
struct StoredProject {
    id: i64,
    identity: ProjectIdentity,
}

#[derive(Queryable)]
struct ProjectRow {
    id: i64,
    name: Option<String>,
    remote: Option<String>,
    first_commit: Option<String>,
    folder: Option<String>,
}

/// Loads the projects that have anything in common with ours, and lets the domain choose among them.
async fn find_project(
    connection: &mut AsyncPgConnection,
    ours: &ProjectIdentity,
) -> QueryResult<Option<StoredProject>> {
    let by_name_or_remote = projects::name.eq(&ours.name).or(projects::remote.eq(&ours.remote));
    let by_commit_or_folder = projects::first_commit.eq(&ours.first_commit).or(projects::folder.eq(&ours.folder));
    let rows: Vec<ProjectRow> =
        projects::table.filter(by_name_or_remote.or(by_commit_or_folder)).order(projects::id).load(connection).await?;
    let mut ids = Vec::new();
    let mut identities = Vec::new();
    for ProjectRow { id, name, remote, first_commit, folder } in rows {
        ids.push(id);
        identities.push(ProjectIdentity { name, remote, first_commit, folder });
    }
    let Some(index) = ours.find_among(&identities) else { return Ok(None) };
    Ok(Some(StoredProject { id: ids[index], identity: identities.swap_remove(index) }))
}

/// Adds what we know to the matching project, or creates one, and returns its id. The caller holds the transaction.
async fn save_project(connection: &mut AsyncPgConnection, ours: ProjectIdentity) -> QueryResult<i64> {
    let stored = find_project(connection, &ours).await?;
    let stored_id = stored.as_ref().map(|stored| stored.id);
    let merged = stored.map(|stored| stored.identity).unwrap_or_default().with(ours);
    let row = (
        projects::name.eq(merged.name),
        projects::remote.eq(merged.remote),
        projects::first_commit.eq(merged.first_commit),
        projects::folder.eq(merged.folder),
    );
    if let Some(id) = stored_id {
        diesel::update(projects::table.find(id)).set(row).execute(connection).await?;
        return Ok(id);
    }
    diesel::insert_into(projects::table).values(row).returning(projects::id).get_result(connection).await
}
