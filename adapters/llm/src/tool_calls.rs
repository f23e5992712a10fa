//! Tool calls, put together from pieces that servers label in every possible way.

use crush_domain::session::message::ToolCall;

/// Any of these may be missing or empty.
#[derive(Default)]
pub(crate) struct CallFragment<'a> {
    pub(crate) index: Option<u64>,
    pub(crate) id: &'a str,
    pub(crate) name: &'a str,
    pub(crate) arguments: &'a str,
}

#[derive(Default)]
pub(crate) struct CallAssembler(Vec<PartialCall>);

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    nesting: Nesting,
}

impl CallAssembler {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the name of the tool, if this piece is the first to name it for a call.
    pub(crate) fn add(&mut self, fragment: &CallFragment<'_>) -> Option<&str> {
        let at = match self.owner(fragment) {
            Some(at) if self.0[at].nesting.is_closed() && fragment.arguments.trim_start().starts_with('{') => {
                self.second_object(at, fragment)?
            }
            Some(at) => at,
            None => self.open(PartialCall::default()),
        };
        let call = &mut self.0[at];
        call.index = fragment.index.or(call.index);
        if call.id.is_empty() {
            call.id.push_str(fragment.id);
        }
        call.arguments.push_str(fragment.arguments);
        call.nesting.advance(fragment.arguments);
        let is_first_name = call.name.is_empty() && !fragment.name.is_empty();
        if call.name != fragment.name {
            call.name.push_str(fragment.name);
        }
        is_first_name.then_some(&call.name)
    }

    /// The call that `fragment` continues.
    fn owner(&self, fragment: &CallFragment<'_>) -> Option<usize> {
        let is_at_index =
            |call: &PartialCall| fragment.index.is_none() || call.index.is_none() || call.index == fragment.index;
        let has_id = |call: &PartialCall| !fragment.id.is_empty() && call.id == fragment.id;
        let same_id = self.0.iter().rposition(|call| has_id(call) && is_at_index(call));
        let Some(at) = same_id.or_else(|| self.0.iter().rposition(is_at_index)) else {
            // Some servers count pieces, not calls.
            let last = self.0.len().checked_sub(1)?;
            let is_stray = fragment.name.is_empty() && (fragment.id.is_empty() || has_id(&self.0[last]));
            return (is_stray && !self.0[last].nesting.is_closed()).then_some(last);
        };
        let call = &self.0[at];
        let is_other_id = !fragment.id.is_empty() && !call.id.is_empty() && !has_id(call);
        let is_other_name = !call.name.is_empty() && call.name != fragment.name;
        let is_rest_of_name = fragment.id.is_empty() && !call.id.is_empty() && call.arguments.is_empty();
        // Only a piece with a name can begin a call: some servers give every piece a fresh id.
        let begins_call = !fragment.name.is_empty() && (is_other_id || (is_other_name && !is_rest_of_name));
        (!begins_call).then_some(at)
    }

    /// Where arguments go that follow complete ones. An empty object on either side is a placeholder.
    fn second_object(&mut self, at: usize, fragment: &CallFragment<'_>) -> Option<usize> {
        let call = &mut self.0[at];
        let is_unlabelled_call = call.id.is_empty() && !fragment.name.is_empty();
        if !is_unlabelled_call && fragment.arguments.trim() == "{}" {
            return None;
        }
        if !is_unlabelled_call && call.arguments.trim() == "{}" {
            (call.arguments, call.nesting) = Default::default();
            return Some(at);
        }
        let again =
            PartialCall { index: call.index, id: call.id.clone(), name: call.name.clone(), ..PartialCall::default() };
        Some(self.open(again))
    }

    fn open(&mut self, call: PartialCall) -> usize {
        self.0.push(call);
        self.0.len() - 1
    }

    /// When the reply was stopped early, a call whose arguments had not ended is left out.
    pub(crate) fn finish(self, stopped_early: bool) -> impl Iterator<Item = ToolCall> {
        let is_whole = move |call: &PartialCall| !stopped_early || call.nesting.is_closed();
        let is_call = |call: &PartialCall| !call.name.is_empty() || !call.arguments.trim().is_empty();
        self.0.into_iter().filter(is_call).filter(is_whole).map(|PartialCall { id, name, arguments, .. }| {
            let input = if matches!(arguments.trim(), "" | "null") { "{}".into() } else { arguments };
            ToolCall { id, name, input }
        })
    }
}

/// Follows braces through JSON as it arrives, so that nothing is parsed again for each piece.
#[derive(Default)]
struct Nesting {
    depth: usize,
    has_opened: bool,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn advance(&mut self, json: &str) {
        for byte in json.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = self.in_string,
                b'{' if !self.in_string => (self.depth, self.has_opened) = (self.depth + 1, true),
                b'}' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn is_closed(&self) -> bool {
        self.has_opened && self.depth == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pieces are `index|id|name|arguments`, and calls `id|name|input`.
    #[track_caller]
    fn check(pieces: &[&str], expected: &[&str]) {
        let mut calls = CallAssembler::default();
        for fragment in pieces {
            let [index, id, name, arguments] = fragment.split('|').collect::<Vec<_>>()[..] else {
                panic!("{fragment}")
            };
            calls.add(&CallFragment { index: index.parse().ok(), id, name, arguments });
        }
        let calls: Vec<_> = calls.finish(false).map(|call| [call.id, call.name, call.input].join("|")).collect();
        assert_eq!(calls, expected);
    }

    #[test]
    fn pieces_of_one_call_join_however_they_are_labelled() {
        for pieces in [
            ["0|a|ls|", "0|||{x", "0|||}"],
            ["0|a|ls|", "|||{x", "|||}"],
            ["|a|ls|{", "0|||x", "|a||}"],
            ["0|a|ls|{", "0|a|ls|x", "0|a|ls|}"],
            ["0|a|ls|{", "0|b||x", "0|c||}"],
            ["0|a|ls|{", "1|||x", "2|||}"],
            ["0||ls|{", "0|a||x}", "0|||"],
            ["0|a||", "0||ls|{x}", "0|a|ls|"],
            ["0|a|l|", "0||s|", "0|||{x}"],
            ["0|a|ls|{}", "0|||{x", "0|||}"],
            ["0|a|ls|{x}", "0|||{}", "1|||"],
        ] {
            check(&pieces, &["a|ls|{x}"]);
        }
    }

    #[test]
    fn separate_calls_stay_apart_however_they_are_labelled() {
        let both = ["a|ls|{x}", "b|ls|{y}"];
        check(&["0|a|ls|{", "1|b|ls|{", "0|||x}", "1|||y}"], &both);
        check(&["0|a|ls|{x}", "0|b|ls|{", "0|||y}"], &both);
        check(&["|a|ls|{", "|b|ls|{", "|a||x}", "|b||y}"], &both);
        check(&["0|a|ls|{x}", "1|a|ls|", "1|||{y}"], &["a|ls|{x}", "a|ls|{y}"]);
        check(&["||ls|{}", "||ls|{y}", "||view|"], &["|ls|{}", "|ls|{y}", "|view|{}"]);
        check(&["0||ls|", "0|||{x}", "0||ls|", "0|||{y}"], &["|ls|{x}", "|ls|{y}"]);
    }

    #[test]
    fn braces_in_strings_do_not_end_a_call() {
        check(&[r#"0|a|ls|{"t":"\"}"#, r#"0|||{b}\\"}"#], &[r#"a|ls|{"t":"\"}{b}\\"}"#]);
    }
}
