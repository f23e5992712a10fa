//! `crush login` and `crush logout`.

use std::io::{self, IsTerminal};

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_ports::config::{CredentialStore, ModelCatalog};
use crush_ports::login::SignInPrompt;

use crate::args::{Global, Start};
use crate::status::Status;
use crate::{console, wiring};

const HYPER: &str = "hyper";

#[derive(Debug, clap::Args)]
pub(crate) struct AccountArgs {
    /// The only one is hyper
    platform: Option<String>,
    /// Sign in again, or sign out without asking
    #[arg(short, long)]
    force: bool,
}

impl AccountArgs {
    fn check(&self) -> Result<(), Failure> {
        match self.platform.as_deref().map_or(HYPER.into(), str::to_lowercase).as_str() {
            HYPER => Ok(()),
            "copilot" | "github" | "github-copilot" => {
                Err(Failure::new("Copilot takes only its own clients").hint("choose another provider"))
            }
            other => Err(Failure::new(format!("unknown platform: {other}")).hint("the only one is hyper")),
        }
    }
}

pub(crate) async fn login(global: &Global, args: AccountArgs) -> Result<Status, Failure> {
    args.check()?;
    let config = wiring::config(global, &Start::default()).await?;
    if !args.force && config.credential_store().is_signed_in(HYPER)? {
        console::print("You are already signed in to Hyper. --force signs in again.")?;
        return Ok(Status::Done);
    }
    config.credential_store().sign_in(HYPER, &inviting(&config)).await?;
    console::print("You are signed in to Hyper.")?;
    config.model_catalog().discover_models().await;
    Ok(Status::Done)
}

/// Tells the user where to go. At a terminal, it copies any code, and Enter opens the page.
pub(crate) fn inviting(config: &Config) -> impl Fn(SignInPrompt) + Send + Sync + use<> {
    let settings = config.settings();
    let desktop = crush_desktop::local(&settings.env, &config.dirs().data, &settings.cwd);
    let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal();
    move |SignInPrompt { url, code }| {
        let task = match code.as_str() {
            "" => "Sign in".to_owned(),
            code if is_attended && desktop.clipboard.copy(code).is_ok() => format!("Confirm the code {code} (copied)"),
            code => format!("Confirm the code {code}"),
        };
        let offer = if is_attended { "\nEnter opens it in your browser." } else { "" };
        // The sign-in goes on for whoever has the address some other way.
        let _ = console::print(&format!("{task} at {url}{offer}"));
        let browser = desktop.browser.clone();
        tokio::task::spawn_blocking(move || {
            if is_attended
                && io::stdin().lines().next().is_some()
                && let Err(failure) = browser.open(&url)
            {
                console::note(&format!("warning: {failure}"));
            }
        });
    }
}

pub(crate) async fn logout(global: &Global, args: AccountArgs) -> Result<Status, Failure> {
    args.check()?;
    let config = wiring::config(global, &Start::default()).await?;
    let outcome = if !config.credential_store().is_signed_in(HYPER)? {
        "You are not signed in to any platform."
    } else if args.force || is_confirmed("Sign out of Hyper? (y/N)").await? {
        config.credential_store().sign_out(HYPER).await?;
        "You are signed out of Hyper."
    } else {
        "Logout cancelled."
    };
    console::print(outcome).map(|()| Status::Done)
}

async fn is_confirmed(question: &str) -> Result<bool, Failure> {
    console::print(question)?;
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()?.ok()).await.ok().flatten();
    Ok(answer.is_some_and(|answer| ["y", "yes"].contains(&&*answer.trim().to_lowercase())))
}
