//! Which models their vendors sell a prompt cache for.

use super::{Family, Generation};

impl Family {
    /// Whether a repeated prefix should be read from a cache, whatever prices the model is listed with.
    pub fn has_prompt_cache(self) -> bool {
        match self {
            Self::Gemini(generation) => generation >= Generation(2, 5),
            _ => self.is_claude_since(Generation(4, 0)) || self.is_gpt_since(Generation(5, 0)),
        }
    }
}
