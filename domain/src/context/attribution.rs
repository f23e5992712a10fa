//! How commits and pull requests say that an agent helped.

use serde::{Deserialize, Serialize};

use crate::text;

const GENERATED_WITH: &str = "💘 Generated with Crush";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrailerStyle {
    #[default]
    AssistedBy,
    CoAuthoredBy,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Attribution {
    pub trailer_style: TrailerStyle,
    pub generated_with: bool,
}

impl Default for Attribution {
    fn default() -> Self {
        Self { trailer_style: TrailerStyle::default(), generated_with: true }
    }
}

impl Attribution {
    /// What the model is asked to add. Empty when that is nothing.
    pub fn instructions(self, model_id: &str) -> String {
        let trailer = match self.trailer_style {
            TrailerStyle::AssistedBy => Some(format!("Assisted-by: Crush:{}", text::one_line(model_id, 200))),
            TrailerStyle::CoAuthoredBy => Some("Co-Authored-By: Crush <noreply@crush-rs.invalid>".to_owned()),
            TrailerStyle::None => None,
        };
        let line = self.generated_with.then(|| {
            format!("\nEnd commit messages and pull request descriptions with a blank line and `{GENERATED_WITH}`.")
        });
        let trailer =
            trailer.map(|trailer| format!("\nGive each commit, last and after a blank line, the trailer `{trailer}`."));
        let asked: String = line.into_iter().chain(trailer).collect();
        if asked.is_empty() { asked } else { format!("\n\n# Attribution{asked}") }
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
