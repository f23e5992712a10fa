//! What a model is told besides the conversation. It depends on how much the model can hold.

use crush_domain::cost::estimate_tokens;
use crush_domain::window::Window;
use crush_domain::{system_prompt, text, tools};
use crush_ports::tool::ToolSpec;

use super::Agent;

pub(super) struct Briefing {
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

impl Briefing {
    /// Guesses.
    pub(super) fn parts(&self) -> [(&'static str, u64); 2] {
        let tools = self.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
        [
            ("Instructions and context files", estimate_tokens(self.system.len())),
            ("Tool definitions", estimate_tokens(tools.sum())),
        ]
    }

    pub(super) fn tokens(&self) -> u64 {
        self.parts().iter().map(|part| part.1).sum()
    }
}

impl Agent {
    pub(super) fn briefing(&self, window: Window) -> Briefing {
        let (config, settings) = (&self.shared.config, self.settings());
        if let Some(child) = &self.child {
            let environment = system_prompt::environment(&settings, &self.shared.clock.today());
            let tools = self.shared.tools.among(&child.mission.tools, &settings);
            return Briefing { system: format!("{}\n{environment}", child.mission.instructions), tools };
        }
        let kept = self.live.state().system.clone().filter(|(made_for, _)| *made_for == window);
        let (_, system) = kept.unwrap_or_else(|| {
            let composed =
                system_prompt::compose(&settings, &config.context_files(), &self.shared.clock.today(), window);
            self.live.state().system.insert((window, composed.into())).clone()
        });
        let stock = self.shared.tools.stock(&settings, window, self.patron.is_attended());
        let instructions = text::clip_middle(stock.instructions(), window.instruction_bytes() / 2);
        let mut state = self.live.state();
        if state.has_dropped() {
            state.loaded.insert(tools::RECALL.into());
        }
        Briefing { system: format!("{system}{instructions}"), tools: stock.described(&state.loaded) }
    }
}
