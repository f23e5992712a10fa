//! `crush login` and `crush logout` sign in to Hyper and out of it.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_ports::config::{CredentialStore, ModelCatalog};
use crush_ports::desktop::{Browser, Desktop};
use crush_ports::login::SignInPrompt;

use crate::args::{AccountArgs, GlobalArgs};
use crate::output::{self, Status};
use crate::wiring;

const HYPER: &str = "hyper";

pub(crate) async fn login(global: &GlobalArgs, args: AccountArgs) -> Result<Status, Failure> {
    check_platform(args.platform.as_deref())?;
    let config = wiring::config::load(global).await?;
    if !args.force && config.credential_store().is_signed_in(HYPER)? {
        output::print("You are already signed in to Hyper. --force signs in again.")?;
        return Ok(Status::Done);
    }
    config.credential_store().sign_in(HYPER, &sign_in_callback(&config)).await?;
    output::print("You are signed in to Hyper.")?;
    config.model_catalog().discover_models().await;
    Ok(Status::Done)
}

pub(crate) async fn logout(global: &GlobalArgs, args: AccountArgs) -> Result<Status, Failure> {
    check_platform(args.platform.as_deref())?;
    let config = wiring::config::load(global).await?;
    if !config.credential_store().is_signed_in(HYPER)? {
        output::print("You are not signed in to any platform.")?;
    } else if args.force || confirm("Sign out of Hyper? (y/N)").await? {
        config.credential_store().sign_out(HYPER).await?;
        output::print("You are signed out of Hyper.")?;
    } else {
        output::print("Logout cancelled.")?;
    }
    Ok(Status::Done)
}

fn check_platform(platform: Option<&str>) -> Result<(), Failure> {
    match platform.unwrap_or(HYPER).to_lowercase().as_str() {
        HYPER => Ok(()),
        "copilot" | "github" | "github-copilot" => {
            Err(Failure::new("Copilot takes only its own clients").hint("choose another provider"))
        }
        other => Err(Failure::new(format!("unknown platform: {other}")).hint("the only one is hyper")),
    }
}

/// Asks a question on stdout, and returns whether the answer on stdin is yes.
pub(super) async fn confirm(question: &str) -> Result<bool, Failure> {
    output::print(question)?;
    let Ok(Some(Ok(answer))) = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await else {
        return Ok(false);
    };
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Returns the function by which a sign-in tells the user where to go.
pub(super) fn sign_in_callback(config: &Config) -> impl Fn(SignInPrompt) + Send + Sync + use<> {
    let desktop = wiring::config::desktop(config);
    move |prompt| show_sign_in_prompt(prompt, &desktop)
}

/// Prints the address. At a terminal, it also copies any code, and opens the page when the user presses Enter.
fn show_sign_in_prompt(prompt: SignInPrompt, desktop: &Desktop) {
    let SignInPrompt { url, code } = prompt;
    let is_at_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    let mut message = if code.is_empty() { "Sign in".to_owned() } else { format!("Confirm the code {code}") };
    if is_at_terminal && !code.is_empty() {
        let copied = desktop.clipboard.copy(&code);
        if copied.is_ok() {
            message += " (copied)";
        }
    }
    message += &format!(" at {url}");
    if is_at_terminal {
        message += "\nEnter opens it in your browser.";
    }
    // The sign-in goes on if this fails, since the user may have the address some other way.
    let _ = output::print(&message);
    if is_at_terminal {
        open_after_enter(desktop.browser.clone(), url);
    }
}

fn open_after_enter(browser: Arc<dyn Browser>, url: String) {
    tokio::task::spawn_blocking(move || {
        if io::stdin().lines().next().is_none() {
            return;
        }
        if let Err(failure) = browser.open(&url) {
            output::warn(failure);
        }
    });
}
