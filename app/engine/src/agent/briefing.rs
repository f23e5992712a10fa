//! What a model is told besides the conversation. It depends on how much the model can hold.

use std::sync::Arc;

use crush_domain::context::system_prompt;
use crush_domain::model::cost::estimate_tokens;
use crush_domain::model::window::Window;
use crush_domain::permission::plan;
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_domain::tool::edit::patch;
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
        let (settings, mission) = (self.settings(), self.child.as_ref().map(|child| &child.mission));
        let stock = self.shared.tools.stock(&settings, window, self.patron.is_attended());
        let mut system = match mission {
            None => settings.prompt_overrides.frame(&self.surroundings(&settings, window)),
            Some(mission) if mission.specialist.is_some() => {
                format!("{}\n{}", mission.instructions, self.surroundings(&settings, window))
            }
            Some(mission) => format!(
                "{}\n{}",
                mission.instructions,
                system_prompt::environment(settings.for_prompt(), &self.shared.clock.today())
            ),
        };
        let mut tools = match mission.filter(|mission| !mission.inherits_tools()) {
            Some(mission) => self.shared.tools.among(|name| mission.may_use(name), &settings),
            None => {
                system += &text::clip_middle(stock.instructions(), window.instruction_bytes() / 2);
                let mut state = self.live.state();
                if state.has_dropped() {
                    state.loaded.insert(builtin::RECALL.into());
                }
                stock.described(&state.loaded)
            }
        };
        let (is_planning, takes_patches) = (self.mode().plan, self.model().is_ok_and(|model| patch::suits(&model.id)));
        tools.retain(|ToolSpec { name, .. }| {
            mission.is_none_or(|mission| mission.may_use(name))
                && (takes_patches || name != builtin::PATCH)
                && !(is_planning && builtin::writes_files(name))
        });
        tools.iter_mut().for_each(|spec| self.adapt(spec, &settings));
        if is_planning && mission.is_none() {
            system += plan::INSTRUCTIONS;
        }
        Briefing { system, tools }
    }

    fn surroundings(&self, settings: &Settings, window: Window) -> Arc<str> {
        let kept = self.live.state().system.clone().filter(|(made_for, _)| *made_for == window);
        let (_, composed) = kept.unwrap_or_else(|| {
            let composed = system_prompt::compose(
                settings.for_prompt(),
                &self.shared.context_files.context_files(),
                &self.shared.clock.today(),
                window,
            );
            self.live.state().system.insert((window, composed.into())).clone()
        });
        composed
    }

    /// Adds what depends on the settings, so that nobody else pays for its tokens.
    fn adapt(&self, spec: &mut ToolSpec, settings: &Settings) {
        match &*spec.name {
            "bash" => self.shared.jobs.sandbox(settings).describe(&mut spec.description, &mut spec.parameters),
            "agent" => crate::delegation::offer(&settings.agent_definitions, spec),
            _ => {}
        }
    }
}
