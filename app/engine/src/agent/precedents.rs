//! Telling the model that a command has failed this way before.

use crush_domain::recall::precedent;
use crush_domain::tool::builtin;
use crush_ports::recall::SearchScope;

use super::Agent;

impl Agent {
    pub(super) fn can_recall(&self) -> bool {
        let has_it = self.child.as_ref().is_none_or(|child| child.mission.may_use(builtin::RECALL));
        has_it && crate::recall::is_on(&self.settings())
    }

    /// The result with a few lines on the latest precedent, if there is anything to say.
    pub(super) async fn with_precedent(&self, tool: &str, result: String) -> String {
        let Some(signature) = precedent::signature(tool, &result).filter(|_| self.can_recall()) else { return result };
        let (root, mut rules) = (self.root(), self.settings().rules.clone());
        if !root.state().failures.insert(signature) {
            return result;
        }
        // Nobody asked for this, so --yolo is not leave enough.
        rules.allow.extend(root.state().grants.clone());
        let breadth = if rules.allows_every(builtin::RECALL, crate::recall::ACTION) {
            SearchScope::Everywhere
        } else {
            SearchScope::Here
        };
        let found = self.cancel.run_until_cancelled(self.shared.recall.precedents(signature, breadth, &root.id)).await;
        let found =
            found.transpose().inspect_err(|failure| tracing::warn!(error = %failure.message, "could not recall"));
        let telling = found.ok().flatten().into_iter().flatten().find(|precedent| !precedent.sequel().is_empty());
        telling.map(|precedent| precedent.add_to(&result)).unwrap_or(result)
    }
}
