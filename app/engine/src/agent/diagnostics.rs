//! Language servers' word on what a call has changed.

use crush_domain::tool::code;
use crush_ports::tool::{Effect, ToolContext, ToolOutput};

use super::Agent;

impl Agent {
    /// Empty if there is nothing to tell. A file that was only read is shown to its server, which then starts early.
    pub(super) async fn diagnose(&self, output: &ToolOutput, context: &ToolContext) -> String {
        let (code, settings) = (&self.shared.code, &context.settings);
        let edited = output.effects.iter().filter_map(|effect| match effect {
            Effect::Edited(change) => Some(change.path.clone()),
            _ => None,
        });
        let edited: Vec<_> = edited.collect();
        if edited.is_empty() {
            for effect in &output.effects {
                if let Effect::Seen(path, _) = effect {
                    code.open(path);
                }
            }
            return String::new();
        }
        let before = code.diagnostics();
        if self.cancel.run_until_cancelled(code.check(&edited)).await.is_none() {
            return String::new();
        }
        let mut caused = code::caused(&before, code.diagnostics(), &edited);
        caused.retain(|it| !settings.rules.hides("view", &it.spot.path, &settings.cwd));
        let report = code::report(caused, &edited, &settings.cwd);
        if report.is_empty() { report } else { format!("\n{report}") }
    }
}
