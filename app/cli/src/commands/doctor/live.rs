//! Runs the live check of a model, and words its report as findings.

use crush_config::Config;
use crush_domain::live_check::Verdict;
use crush_engine::LiveReport;

use super::finding::{Checklist, Finding, with_default_fix};
use crate::wiring;

/// `config` is `None` if it does not load. As with `crush run`, nothing is sent while it waits for trust.
pub(super) async fn check_model(config: Option<&Config>, typed: Option<&str>) -> Checklist {
    let mut checklist = Checklist::default();
    let Some(config) = config.filter(|config| wiring::config::require_trust(config).is_ok()) else {
        checklist.add("model", [Finding::Skipped("no request was sent, since the config cannot be used".into())]);
        return checklist;
    };
    let outcome = wiring::live_check::build(config).run(typed).await;
    config.credential_store().wait_for_renewal().await;
    match outcome {
        Ok(report) => add_report(&mut checklist, report),
        Err(failure) => {
            checklist.add("model", [Finding::Broken(with_default_fix(failure, "choose one of `crush models`"))])
        }
    }
    checklist
}

fn add_report(checklist: &mut Checklist, report: LiveReport) {
    let bill = format!("{}; {}", describe_requests(&report), describe_cost(&report));
    for notice in report.notices {
        checklist.add("model", [Finding::warning(notice, "check the model's settings")]);
    }
    checklist.add("tool call", [to_finding(report.verdicts.tool_call)]);
    checklist.add("reasoning", [to_finding(report.verdicts.reasoning)]);
    checklist.add("cache", [to_finding(report.verdicts.cache)]);
    checklist.add("cost", [Finding::Fine(bill)]);
}

fn to_finding(verdict: Verdict) -> Finding {
    match verdict {
        Verdict::Worked(evidence) => Finding::Fine(evidence),
        Verdict::Failed(failure) => Finding::Broken(failure),
        Verdict::DoesNotApply(reason) => Finding::DoesNotApply(reason),
        Verdict::NotReached => Finding::Skipped("a request failed before this could be checked".into()),
    }
}

fn describe_requests(report: &LiveReport) -> String {
    let count = report.usage.len();
    let requests = format!("{count} request{} to {}", if count == 1 { "" } else { "s" }, report.model);
    let counts = || report.usage.iter().flatten();
    if counts().next().is_none() {
        return format!("{requests}, with no tokens reported");
    }
    let input = counts().map(|usage| usage.prompt_tokens()).fold(0, u64::saturating_add);
    let output = counts().map(|usage| usage.output).fold(0, u64::saturating_add);
    format!("{requests}, {input} tokens in and {output} out")
}

fn describe_cost(report: &LiveReport) -> String {
    match report.cost {
        _ if report.is_flat_rate => "covered by the provider's flat rate".into(),
        Some(dollars) => format!("${dollars:.4}"),
        None => "no price is known".into(),
    }
}
