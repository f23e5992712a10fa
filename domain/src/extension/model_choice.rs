//! The model and the reasoning effort that a sub-agent's or a command's file asks for.

use super::front_matter::FrontMatter;
use crate::failure::Failure;
use crate::model::selection::ModelSettings;
use crate::model::{ModelRef, Slot};

const EFFORTS: [&str; 6] = ["minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ModelChoice {
    /// The model as the file names it. It is empty if the file names none.
    pub name: String,
    pub effort: Option<String>,
}

impl ModelChoice {
    /// Takes the keys `model` and `effort`.
    pub(super) fn read(front: &mut FrontMatter) -> Result<Self, String> {
        let name = front.take_text("model")?.unwrap_or_default();
        let mut effort = front.take_text("effort")?.map(|effort| effort.to_lowercase());
        if effort.as_deref().is_some_and(|effort| !EFFORTS.contains(&effort)) {
            front.note_unused("effort", &format!("it must be one of {}", EFFORTS.join(", ")));
            effort = None;
        }
        Ok(Self { name, effort })
    }

    /// Returns the provider of the model, or `None` if that is whichever provider the session has.
    pub fn own_provider(&self, settings: &ModelSettings) -> Option<String> {
        let parent = ModelRef::new("", "");
        let model = self.model(settings, &parent, &parent).ok()?;
        if model == parent { None } else { Some(model.provider) }
    }

    /// Returns the model, given the session's `large` and `small` ones. A family such as `sonnet` is looked for at the
    /// session's provider, so that the file works with any provider.
    pub fn model(&self, settings: &ModelSettings, large: &ModelRef, small: &ModelRef) -> Result<ModelRef, Failure> {
        match &*self.name.to_lowercase() {
            "" | "inherit" | "large" => Ok(large.clone()),
            "haiku" | "small" => Ok(small.clone()),
            family @ ("sonnet" | "opus" | "fable") => {
                if large.model.contains(family) {
                    return Ok(large.clone());
                }
                let (provider, _) = settings.lookup(large)?;
                let in_family = provider.models.iter().map(|model| &model.id).find(|id| id.contains(family));
                Ok(in_family.map_or_else(|| large.clone(), |id| ModelRef::new(&large.provider, id)))
            }
            _ => settings.find(Slot::Large, &self.name),
        }
    }
}
