//! Assembles tool calls from the fragments in which they are streamed.
//!
//! Servers label fragments in every possible way: with an index, an id, both or neither, and sometimes wrongly. The
//! tests at the end list the ways that are understood.

use crush_domain::session::message::ToolCall;

/// Part or all of a tool call, as one event gives it. Any field may be missing or empty.
#[derive(Default)]
pub(crate) struct CallFragment<'a> {
    pub(crate) index: Option<u64>,
    pub(crate) id: &'a str,
    pub(crate) name: &'a str,
    pub(crate) arguments: &'a str,
}

/// The tool calls of one reply, in the order in which they began.
#[derive(Default)]
pub(crate) struct CallAssembler {
    calls: Vec<PartialCall>,
}

impl CallAssembler {
    pub(crate) fn len(&self) -> usize {
        self.calls.len()
    }

    /// Adds a fragment to its call. Returns the tool's name if this fragment is the first to name it.
    pub(crate) fn add(&mut self, fragment: &CallFragment<'_>) -> Option<&str> {
        let starts_object = fragment.arguments.trim_start().starts_with('{');
        let position = match self.find_continued_call(fragment) {
            Some(position) if starts_object && self.calls[position].is_complete() => {
                self.place_second_object(position, fragment)?
            }
            Some(position) => position,
            None => self.push(PartialCall::default()),
        };
        let call = &mut self.calls[position];
        let is_first_name = call.name.is_empty() && !fragment.name.is_empty();
        call.append(fragment);
        is_first_name.then_some(&call.name)
    }

    /// Returns the position of the call that `fragment` continues, or `None` if it begins a new one.
    fn find_continued_call(&self, fragment: &CallFragment<'_>) -> Option<usize> {
        let by_id = self.calls.iter().rposition(|call| call.shares_id(fragment) && call.fits_index(fragment));
        let by_index = || self.calls.iter().rposition(|call| call.fits_index(fragment));
        if let Some(position) = by_id.or_else(by_index) {
            return if self.calls[position].is_followed_by(fragment) { None } else { Some(position) };
        }

        // Some servers number the fragments and not the calls, so an unknown index may still continue the last call.
        let last = self.calls.last()?;
        let names_no_other_call = fragment.name.is_empty() && (fragment.id.is_empty() || last.shares_id(fragment));
        (names_no_other_call && !last.is_complete()).then_some(self.calls.len() - 1)
    }

    /// Finds the place for an object of arguments that follows the complete one at `position`.
    ///
    /// If either object is empty, it is a placeholder and is dropped: the result is `None` when that is the new one.
    /// Otherwise the new object begins another call to the same tool.
    fn place_second_object(&mut self, position: usize, fragment: &CallFragment<'_>) -> Option<usize> {
        let call = &mut self.calls[position];
        // A server that gives no ids repeats the name for each call, and then an empty object is a real call.
        let is_call_without_id = call.id.is_empty() && !fragment.name.is_empty();
        if !is_call_without_id {
            if fragment.arguments.trim() == "{}" {
                return None;
            }
            if call.arguments.trim() == "{}" {
                call.arguments.clear();
                call.braces = BraceCounter::default();
                return Some(position);
            }
        }
        let repeated =
            PartialCall { index: call.index, id: call.id.clone(), name: call.name.clone(), ..PartialCall::default() };
        Some(self.push(repeated))
    }

    /// Adds a call and returns its position.
    fn push(&mut self, call: PartialCall) -> usize {
        self.calls.push(call);
        self.calls.len() - 1
    }

    /// Drops each call whose arguments have not ended, for a reply that was stopped early.
    pub(crate) fn discard_incomplete(&mut self) {
        self.calls.retain(PartialCall::is_complete);
    }

    /// Returns the calls, without those that have neither a name nor arguments.
    pub(crate) fn finish(self) -> impl Iterator<Item = ToolCall> {
        self.calls.into_iter().filter(|call| !call.is_blank()).map(PartialCall::into_tool_call)
    }
}

/// A tool call whose fragments are still arriving.
#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    braces: BraceCounter,
}

impl PartialCall {
    fn append(&mut self, fragment: &CallFragment<'_>) {
        self.index = fragment.index.or(self.index);
        if self.id.is_empty() {
            self.id.push_str(fragment.id);
        }
        // Some servers repeat the whole name in every fragment, and others send it in parts.
        if self.name != fragment.name {
            self.name.push_str(fragment.name);
        }
        self.arguments.push_str(fragment.arguments);
        self.braces.advance(fragment.arguments);
    }

    /// Whether the two indexes agree. A missing index agrees with any.
    fn fits_index(&self, fragment: &CallFragment<'_>) -> bool {
        fragment.index.is_none() || self.index.is_none() || self.index == fragment.index
    }

    fn shares_id(&self, fragment: &CallFragment<'_>) -> bool {
        !fragment.id.is_empty() && self.id == fragment.id
    }

    /// Whether `fragment` begins the next call, although its index fits this one.
    fn is_followed_by(&self, fragment: &CallFragment<'_>) -> bool {
        // Only a fragment with a name can begin a call, because some servers give every fragment a fresh id.
        if fragment.name.is_empty() {
            return false;
        }
        let has_other_id = !fragment.id.is_empty() && !self.id.is_empty() && self.id != fragment.id;
        let has_other_name = !self.name.is_empty() && self.name != fragment.name;
        let is_rest_of_name = fragment.id.is_empty() && !self.id.is_empty() && self.arguments.is_empty();
        has_other_id || (has_other_name && !is_rest_of_name)
    }

    /// Whether the object of arguments has ended.
    fn is_complete(&self) -> bool {
        self.braces.has_opened && self.braces.depth == 0
    }

    fn is_blank(&self) -> bool {
        self.name.is_empty() && self.arguments.trim().is_empty()
    }

    fn into_tool_call(self) -> ToolCall {
        let input = if matches!(self.arguments.trim(), "" | "null") { "{}".into() } else { self.arguments };
        ToolCall { id: self.id, name: self.name, input }
    }
}

/// Counts the braces of JSON as it arrives, so that the arguments are not parsed again for each fragment.
#[derive(Default)]
struct BraceCounter {
    depth: usize,
    has_opened: bool,
    in_string: bool,
    after_backslash: bool,
}

impl BraceCounter {
    fn advance(&mut self, json: &str) {
        for byte in json.bytes() {
            if self.after_backslash {
                self.after_backslash = false;
                continue;
            }
            match byte {
                b'"' => self.in_string = !self.in_string,
                b'\\' if self.in_string => self.after_backslash = true,
                b'{' if !self.in_string => {
                    self.depth += 1;
                    self.has_opened = true;
                }
                b'}' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fragment is written as `index|id|name|arguments`, and a call as `id|name|input`.
    #[track_caller]
    fn check(fragments: &[&str], expected: &[&str]) {
        let mut assembler = CallAssembler::default();
        for fragment in fragments {
            let fields: Vec<_> = fragment.split('|').collect();
            let [index, id, name, arguments] = fields[..] else { panic!("{fragment}") };
            assembler.add(&CallFragment { index: index.parse().ok(), id, name, arguments });
        }
        let calls: Vec<_> = assembler.finish().map(|call| [call.id, call.name, call.input].join("|")).collect();
        assert_eq!(calls, expected);
    }

    #[test]
    fn fragments_of_one_call_join_however_they_are_labelled() {
        for fragments in [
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
            check(&fragments, &["a|ls|{x}"]);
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
