//! Separates the reasoning in a leading `<think>…</think>` from the answer, however the text is split into pieces.

/// The opening and the closing tag of each form.
const TAGS: [(&str, &str); 3] = [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];

#[derive(Default)]
pub(super) struct ThinkTags {
    place: Place,
    /// The text that may yet turn out to be a tag.
    held: String,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    Reasoning {
        closing_tag: &'static str,
    },
    /// The blank lines between the reasoning and the answer.
    Gap,
    Answer,
}

/// What a piece of text has turned out to be. The reasoning comes first.
#[derive(Default)]
pub(super) struct Split {
    pub reasoning: String,
    pub text: String,
}

impl ThinkTags {
    pub(super) fn push(&mut self, text: String) -> Split {
        let mut split = Split::default();
        if matches!(self.place, Place::Answer) {
            split.text = text;
            return split;
        }
        self.held.push_str(&text);
        if matches!(self.place, Place::Start) {
            self.read_opening_tag();
        }
        if let Place::Reasoning { closing_tag } = self.place {
            split.reasoning = self.take_reasoning(closing_tag);
        }
        if matches!(self.place, Place::Gap) {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.place = Place::Answer;
            }
        }
        if matches!(self.place, Place::Answer) {
            split.text = std::mem::take(&mut self.held);
        }
        split
    }

    /// Returns what is still held when the text ends.
    pub(super) fn finish(&mut self) -> Split {
        let held = std::mem::take(&mut self.held);
        match self.place {
            Place::Reasoning { .. } => Split { reasoning: held, ..Split::default() },
            _ => Split { text: held, ..Split::default() },
        }
    }

    fn read_opening_tag(&mut self) {
        let start = self.held.trim_start();
        for (opening_tag, closing_tag) in TAGS {
            if let Some(rest) = start.strip_prefix(opening_tag) {
                self.held = rest.to_owned();
                self.place = Place::Reasoning { closing_tag };
                return;
            }
        }
        if !TAGS.iter().any(|(opening_tag, _)| opening_tag.starts_with(start)) {
            self.place = Place::Answer;
        }
    }

    /// Takes the held text up to the closing tag, or up to an end that may be the start of that tag.
    fn take_reasoning(&mut self, closing_tag: &str) -> String {
        if let Some((reasoning, rest)) = self.held.split_once(closing_tag) {
            let reasoning = reasoning.to_owned();
            self.held = rest.to_owned();
            self.place = Place::Gap;
            return reasoning;
        }
        let partial_tag = (1..closing_tag.len()).rfind(|&length| self.held.ends_with(&closing_tag[..length]));
        let rest = self.held.split_off(self.held.len() - partial_tag.unwrap_or(0));
        std::mem::replace(&mut self.held, rest)
    }
}
