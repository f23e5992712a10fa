//! A bill in words and columns, as both the command line and the interface show it. The sums come first, so that a long
//! session can be understood without reading its requests.

use super::request::{BilledRequest, MissCause};
use super::totals::{Bill, Totals};
use crate::session::request::{PrefixBreak, Purpose};
use crate::text::one_line;

const MAX_MODEL_CHARS: usize = 80;
/// The line for one cause of misses names at most this many requests.
const MAX_NAMED_REQUESTS: usize = 3;

/// One line of a [`statement`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub kind: LineKind,
    pub text: String,
}

/// What a line is, by which a front end can style and wrap it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Heading,
    Sentence,
    /// The line is a row of a table, whose spaces align its columns.
    Row,
    /// The line describes the miss of the request in the row above it.
    Miss,
}

/// Writes out a bill.
pub fn statement(bill: &Bill) -> Vec<Line> {
    let mut statement = Statement { bill, lines: Vec::new() };
    statement.add_summary();
    statement.add_misses();
    statement.add_models();
    statement.add_requests();
    statement.lines
}

struct Statement<'a> {
    bill: &'a Bill,
    lines: Vec<Line>,
}

impl Statement<'_> {
    fn add(&mut self, kind: LineKind, text: String) {
        self.lines.push(Line { kind, text });
    }

    fn start_section(&mut self, heading: String) {
        self.add(LineKind::Sentence, String::new());
        self.add(LineKind::Heading, heading);
    }

    fn add_summary(&mut self) {
        let bill = self.bill;
        let totals = bill.totals();
        self.add(LineKind::Heading, format!("Total     {}", dollars(bill.cost)));
        self.add(LineKind::Row, format!("Requests  {}", grouped(totals.requests as u64)));
        if let Some(rate) = totals.hit_rate() {
            let usage = totals.usage;
            let [prompt, output, read, written] =
                [usage.prompt_tokens(), usage.output, usage.cache_read, usage.cache_write].map(grouped);
            self.add(LineKind::Row, format!("Tokens    {prompt} in prompts, {output} of output"));
            self.add(LineKind::Row, format!("Cache     {:.1}% hit rate, {read} read, {written} written", rate * 100.0));
        }
        if bill.unrecorded_cost > 0.0 {
            let amount = dollars(bill.unrecorded_cost);
            let text =
                format!("{amount} of the total has no records, which Go Crush and earlier releases do not keep.");
            self.add(LineKind::Sentence, text);
        }
        if bill.requests.iter().any(|request| request.record.usage.is_none()) {
            let text = "A dash marks a request whose provider reported no tokens. Its cost is not in the total.";
            self.add(LineKind::Sentence, text.to_owned());
        }
        let is_counted = |request: &BilledRequest| request.record.usage.is_some_and(|usage| usage.prompt_tokens() > 0);
        for Group { key, totals, .. } in
            group_by(&bill.requests, |request| is_counted(request).then(|| request.record.model.to_string()))
        {
            if totals.cost == 0.0 {
                let name = one_line(&key, MAX_MODEL_CHARS);
                self.add(LineKind::Sentence, format!("{name} has no price for tokens, so its requests count as free."));
            }
        }
        for model in &bill.models_without_cache {
            let name = one_line(&model.to_string(), MAX_MODEL_CHARS);
            self.add(LineKind::Sentence, format!("{name} reports no cached tokens, so no misses are counted for it."));
        }
    }

    /// Adds one line for each cause of misses, with the dearest first.
    fn add_misses(&mut self) {
        let requests = &self.bill.requests;
        let mut causes = group_by(requests, |request| Some(request.miss?.cause));
        if causes.is_empty() {
            return;
        }
        causes.sort_by(|one, other| other.totals.miss_cost.total_cmp(&one.totals.miss_cost));
        let totals = self.bill.totals();
        self.start_section(format!("Cache misses: {}, which added {}", totals.misses, dollars(totals.miss_cost)));
        for Group { key, numbers, totals } in causes {
            let text = format!("{:>10}  {} ({})", dollars(totals.miss_cost), describe(key), name_requests(&numbers));
            self.add(LineKind::Row, text);
        }
    }

    fn add_models(&mut self) {
        let mut models = group_by(&self.bill.requests, |request| Some(request.record.model.to_string()));
        if models.len() < 2 {
            return;
        }
        models.sort_by(|one, other| other.totals.cost.total_cmp(&one.totals.cost));
        self.start_section(format!("{:>10}  Requests  Hit rate  Model", "Cost"));
        for Group { key, totals, .. } in models {
            let rate = totals.hit_rate().map_or("-".to_owned(), |rate| format!("{:.1}%", rate * 100.0));
            let name = one_line(&key, MAX_MODEL_CHARS);
            self.add(LineKind::Row, format!("{:>10}  {:>8}  {rate:>8}  {name}", dollars(totals.cost), totals.requests));
        }
    }

    fn add_requests(&mut self) {
        let bill = self.bill;
        if bill.requests.is_empty() {
            return;
        }
        self.start_section(row(["#", "For", "Prompt", "Cached", "Output", "Cost", "Model"]));
        for (index, request) in bill.requests.iter().enumerate() {
            let record = &request.record;
            let [prompt, cached, output, cost] = match record.usage {
                Some(usage) => [
                    grouped(usage.prompt_tokens()),
                    grouped(usage.cache_read),
                    grouped(usage.output),
                    dollars(record.cost),
                ],
                None => ["-"; 4].map(String::from),
            };
            let number = (index + 1).to_string();
            let model = one_line(&record.model.model, MAX_MODEL_CHARS);
            self.add(LineKind::Row, row([&number, purpose_of(request), &prompt, &cached, &output, &cost, &model]));
            if let Some(miss) = request.miss {
                let [tokens, cost] = [grouped(miss.tokens), dollars(miss.cost)];
                self.add(LineKind::Miss, format!("      missed {tokens} tokens for {cost}: {}", describe(miss.cause)));
            }
        }
    }
}

/// The requests that have something in common.
struct Group<Key> {
    key: Key,
    /// The requests' numbers, which count from 1.
    numbers: Vec<usize>,
    totals: Totals,
}

/// Groups the requests for which `key_of` gives a key.
fn group_by<Key: PartialEq>(
    requests: &[BilledRequest],
    key_of: impl Fn(&BilledRequest) -> Option<Key>,
) -> Vec<Group<Key>> {
    let mut groups: Vec<Group<Key>> = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        let Some(key) = key_of(request) else { continue };
        match groups.iter_mut().find(|group| group.key == key) {
            Some(group) => group.numbers.push(index + 1),
            None => groups.push(Group { key, numbers: vec![index + 1], totals: Totals::default() }),
        }
    }
    for group in &mut groups {
        group.totals = Totals::of(group.numbers.iter().map(|number| &requests[number - 1]));
    }
    groups
}

fn row([number, purpose, prompt, cached, output, cost, model]: [&str; 7]) -> String {
    format!("{number:>4}  {purpose:<9} {prompt:>9} {cached:>9} {output:>7} {cost:>9}  {model}")
}

fn purpose_of(request: &BilledRequest) -> &'static str {
    match request.record.purpose {
        Purpose::Step if request.record.subagent.is_some() => "sub-agent",
        Purpose::Step => "step",
        Purpose::Summary => "summary",
        Purpose::Title => "title",
        Purpose::Hook => "hook",
        Purpose::FailedAttempt => "failed",
    }
}

fn describe(cause: MissCause) -> &'static str {
    match cause {
        MissCause::Break(PrefixBreak::Pruning) => "old tool output was pruned",
        MissCause::Break(PrefixBreak::Summary) => "the conversation was summarised",
        MissCause::Break(PrefixBreak::Undo) => "a turn was undone",
        MissCause::Break(PrefixBreak::ModelChange) => "the model changed",
        MissCause::Break(PrefixBreak::Refusal) => "refused content was left out",
        MissCause::Break(PrefixBreak::Settings) => "the system prompt or the tools changed",
        MissCause::Expiry => "the cache expired in a pause",
        MissCause::ReasoningChange => "the reasoning setting changed",
        MissCause::Unknown => "unknown, on the provider's side",
    }
}

/// Writes the first few numbers, as in `#3, #7, #8 and 5 more`.
fn name_requests(numbers: &[usize]) -> String {
    let named: Vec<_> = numbers.iter().take(MAX_NAMED_REQUESTS).map(|number| format!("#{number}")).collect();
    match numbers.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// Keeps four decimals, since most requests cost less than a cent.
fn dollars(amount: f64) -> String {
    format!("${amount:.4}")
}

/// Writes a number with a comma between its thousands.
fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
