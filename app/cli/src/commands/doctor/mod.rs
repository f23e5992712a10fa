//! `crush doctor`: what is wrong with this set-up, and how to mend it.

mod machine;
mod project;

use crush_config::Dirs;
use crush_domain::failure::Failure;
use crush_domain::text::printable;

use super::output;
use crate::args::{Global, Start};
use crate::status::Status;
use crate::wiring;

enum Finding {
    Fine(String),
    /// Crush works, with something missing.
    Warning(Failure),
    Broken(Failure),
}

impl Finding {
    fn warning(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Warning(Failure::new(what).hint(fix))
    }

    fn describe(&self, area: &str) -> String {
        let (level, what, fix) = match self {
            Self::Fine(what) => ("ok", what, &None),
            Self::Warning(failure) => ("warning", &failure.message, &failure.hint),
            Self::Broken(failure) => ("broken", &failure.message, &failure.hint),
        };
        let fix = fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
        let text = printable(&format!("{what}{fix}")).replace('\n', &format!("\n{:18}", ""));
        format!("{level:<8}{area:<10}{text}\n")
    }
}

/// Gives a failure that has no advice of its own this one.
fn or_fix(failure: Failure, fix: impl Into<String>) -> Failure {
    if failure.hint.is_some() { failure } else { failure.hint(fix) }
}

pub(crate) async fn main(global: &Global) -> Result<Status, Failure> {
    let launch = wiring::launch(global, &Start::default())?;
    let mut areas = match wiring::config(global, &Start::default()).await {
        Ok(config) => {
            let settings = config.settings();
            vec![
                ("config", project::config(&config)),
                ("trust", vec![project::trust(&config)]),
                ("keys", project::keys(&config).await),
                ("storage", vec![project::sessions(&config).await]),
                ("tools", machine::usual_tools(&settings.env, &settings.cwd)),
                ("tools", machine::configured_tools(&settings)),
            ]
        }
        Err(failure) => {
            let unchecked = Finding::warning("trust, keys and sessions were not checked", "mend the config first");
            vec![
                ("config", vec![Finding::Broken(or_fix(failure, "correct it and run this again")), unchecked]),
                ("tools", machine::usual_tools(&launch.env, &launch.cwd)),
            ]
        }
    };
    areas.extend(Dirs::find(&launch).map(|places| ("state", vec![machine::state(&places.data)])));
    areas.push(("terminal", vec![machine::terminal(&launch.env)]));

    let findings = || areas.iter().flat_map(|(area, findings)| findings.iter().map(move |finding| (area, finding)));
    output::verbatim(findings().map(|(area, finding)| finding.describe(area)).collect::<String>().as_bytes()).await?;
    Ok(if findings().any(|(_, finding)| matches!(finding, Finding::Broken(_))) { Status::Error } else { Status::Done })
}
