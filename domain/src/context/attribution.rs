//! Attribution: the lines by which commits and pull requests say that an agent helped.

use serde::{Deserialize, Serialize};

use crate::text;

const GENERATED_WITH: &str = "💘 Generated with Crush";

/// The git trailer that the agent adds to its commits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrailerStyle {
    #[default]
    AssistedBy,
    CoAuthoredBy,
    None,
}

/// The attribution that the user wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Attribution {
    pub trailer_style: TrailerStyle,
    /// Whether commits and pull requests end with a "Generated with Crush" line.
    pub generated_with: bool,
}

impl Default for Attribution {
    fn default() -> Self {
        Self { trailer_style: TrailerStyle::default(), generated_with: true }
    }
}

impl Attribution {
    /// The section of the system prompt that asks for the attribution. It is empty if none is wanted.
    pub fn instructions(self, model_id: &str) -> String {
        let mut requests = String::new();
        if self.generated_with {
            requests += &format!(
                "\nEnd commit messages and pull request descriptions with a blank line and `{GENERATED_WITH}`."
            );
        }
        if let Some(trailer) = self.trailer(model_id) {
            requests += &format!("\nGive each commit, last and after a blank line, the trailer `{trailer}`.");
        }
        if requests.is_empty() {
            return String::new();
        }
        format!("\n# Attribution{requests}\n")
    }

    fn trailer(self, model_id: &str) -> Option<String> {
        match self.trailer_style {
            TrailerStyle::AssistedBy => Some(format!("Assisted-by: Crush:{}", text::one_line(model_id, 200))),
            TrailerStyle::CoAuthoredBy => Some("Co-Authored-By: Crush <noreply@crush-rs.invalid>".to_owned()),
            TrailerStyle::None => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_asks_for_its_own_lines() {
        let quoted = |trailer_style, generated_with| {
            let text = Attribution { trailer_style, generated_with }.instructions("m-1");
            text.split('`').skip(1).step_by(2).map(str::to_owned).collect::<Vec<_>>()
        };
        assert_eq!(quoted(TrailerStyle::AssistedBy, true), ["💘 Generated with Crush", "Assisted-by: Crush:m-1"]);
        assert_eq!(quoted(TrailerStyle::CoAuthoredBy, false), ["Co-Authored-By: Crush <noreply@crush-rs.invalid>"]);
        assert_eq!(quoted(TrailerStyle::None, true), ["💘 Generated with Crush"]);
        assert_eq!(Attribution { trailer_style: TrailerStyle::None, generated_with: false }.instructions("m"), "");
    }
}
