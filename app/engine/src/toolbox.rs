//! The tools of a workspace.

use std::sync::{Arc, Weak};

use crush_domain::permission::Rules;
use crush_domain::window::Window;
use crush_ports::tool::{Tool, ToolSpec};
use futures_util::future::join_all;

use crate::info::CrushInfo;
use crate::question::QuestionTool;
use crate::todos::Todos;
use crate::workspace::{Audience, Shared};

/// All that a small window has room for.
const CORE: [&str; 8] = ["bash", "edit", "glob", "grep", "ls", "multiedit", "view", "write"];

/// Sorted by name, so that every request lists them alike.
pub(crate) struct Toolbox(Vec<(ToolSpec, Arc<dyn Tool>)>);

impl Toolbox {
    pub(crate) fn new(mut tools: Vec<Arc<dyn Tool>>, shared: &Weak<Shared>, audience: Audience) -> Self {
        tools.push(Arc::new(Todos));
        tools.push(Arc::new(CrushInfo(shared.clone())));
        if audience == Audience::Person {
            tools.push(Arc::new(QuestionTool(shared.clone())));
        }
        let mut tools: Vec<_> = tools.into_iter().map(|tool| (tool.spec(), tool)).collect();
        tools.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        Self(tools)
    }

    /// What the model is told of.
    pub(crate) fn offered(&self, rules: &Rules, window: Window) -> Vec<ToolSpec> {
        let specs =
            self.0.iter().map(|(spec, _)| spec).filter(|spec| !window.is_small() || CORE.contains(&&*spec.name));
        specs.filter(|spec| rules.disabling(&spec.name, spec.action).is_none()).cloned().collect()
    }

    pub(crate) fn find(&self, name: &str) -> Option<&(ToolSpec, Arc<dyn Tool>)> {
        self.0.iter().find(|(spec, _)| spec.name == name)
    }

    pub(crate) async fn shut_down(&self) {
        join_all(self.0.iter().map(|(_, tool)| tool.shut_down())).await;
    }
}
