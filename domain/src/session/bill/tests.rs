//! Tests of the rule that finds and prices misses, and of the statement.

use super::*;
use crate::model::ModelRef;
use crate::model::cost::Usage;
use crate::session::SessionId;
use crate::session::message::MessageId;
use crate::session::request::{PrefixBreak, Purpose, RequestRecord};

/// Builds step `number`, which follows the step before it by a minute. A miss costs $1 for each 10,000 tokens.
fn step(number: i64, prompt: u64, cached: u64) -> RequestRecord {
    RequestRecord {
        reply: reply(number),
        follows: if number > 1 { reply(number - 1) } else { None },
        usage: Some(Usage { cache_read: cached, cache_write: prompt - cached, output: 10, ..Usage::default() }),
        cost: 0.5,
        miss_price: 100.0,
        cache_seconds: Some(300),
        ..RequestRecord::new(number * 60, ModelRef::new("acme", "large"), Purpose::Step)
    }
}

fn reply(number: i64) -> Option<MessageId> {
    Some(MessageId(number.to_string()))
}

/// Builds a step of a model that reports no cached tokens.
fn uncached_step(number: i64) -> RequestRecord {
    let usage = Some(Usage { input: 50_000, ..Usage::default() });
    RequestRecord { model: ModelRef::new("local", "plain"), usage, ..step(number, 0, 0) }
}

fn last_request(records: &[RequestRecord]) -> BilledRequest {
    Bill::new(0.0, records).requests.pop().unwrap()
}

fn text(bill: &Bill) -> Vec<String> {
    statement(bill).into_iter().map(|line| line.text).collect()
}

#[test]
fn only_a_shortfall_beyond_rounding_is_a_miss() {
    let miss = |earlier, cached| last_request(&[step(1, earlier, 0), step(2, 90_000, cached)]).miss;
    assert_eq!([miss(50_000, 50_000), miss(50_000, 45_905), miss(4095, 0), miss(50_000, 60_000)], [None; 4]);
    assert_eq!(miss(50_000, 30_000), Some(Miss { cause: MissCause::Unknown, tokens: 20_000, cost: 2.0 }));
}

#[test]
fn a_small_miss_counts_if_it_has_a_cause_and_pruned_tokens_do_not() {
    let pruned = RequestRecord { prefix_break: Some(PrefixBreak::Pruning), pruned_tokens: 6000, ..step(2, 9000, 3000) };
    assert_eq!(last_request(&[step(1, 10_000, 3000), pruned]).miss.map(|miss| miss.tokens), Some(1000));
}

#[test]
fn tokens_that_are_no_longer_sent_are_not_missed() {
    let summarised = RequestRecord { prefix_break: Some(PrefixBreak::Summary), ..step(2, 15_000, 5000) };
    let miss = Miss { cause: MissCause::Break(PrefixBreak::Summary), tokens: 10_000, cost: 1.0 };
    assert_eq!(last_request(&[step(1, 150_000, 0), summarised]).miss, Some(miss));
}

#[test]
fn a_recorded_break_comes_before_an_undo_and_an_undo_before_expiry() {
    let cause = |prefix_break, follows, pause: i64| {
        let third = RequestRecord { prefix_break, follows: reply(follows), at: 120 + pause, ..step(3, 30_000, 0) };
        last_request(&[step(1, 10_000, 0), step(2, 20_000, 10_000), third]).miss.unwrap().cause
    };
    assert_eq!(cause(Some(PrefixBreak::Pruning), 1, 301), MissCause::Break(PrefixBreak::Pruning));
    assert_eq!(cause(None, 1, 301), MissCause::Break(PrefixBreak::Undo));
    assert_eq!(cause(None, 2, 301), MissCause::Expiry);
    assert_eq!(cause(None, 2, 300), MissCause::Unknown);
}

#[test]
fn an_undo_is_a_break_even_if_the_cache_hit() {
    for follows in [reply(1), None] {
        let third = RequestRecord { follows, ..step(3, 30_000, 10_000) };
        let request = last_request(&[step(1, 10_000, 0), step(2, 20_000, 10_000), third]);
        assert_eq!((request.record.prefix_break, request.miss), (Some(PrefixBreak::Undo), None));
    }
}

#[test]
fn other_agents_and_side_requests_between_two_steps_break_nothing() {
    let of_subagent = |record| RequestRecord { subagent: Some(SessionId("child".into())), ..record };
    let records = [
        step(1, 10_000, 0),
        RequestRecord::new(70, ModelRef::new("acme", "small"), Purpose::Title),
        of_subagent(RequestRecord { follows: None, ..step(8, 70_000, 0) }),
        of_subagent(step(9, 80_000, 70_000)),
        step(2, 20_000, 10_000),
    ];
    let bill = Bill::new(2.0, &records);
    assert!(bill.requests.iter().all(|request| request.record.prefix_break.is_none() && request.miss.is_none()));
    assert_eq!(bill.totals().hit_rate(), Some(80.0 / 180.0));
}

#[test]
fn a_step_that_follows_one_without_a_record_or_without_counts_has_no_miss() {
    let first_of_a_fork = last_request(&[step(7, 50_000, 0)]);
    assert_eq!((first_of_a_fork.record.prefix_break, first_of_a_fork.miss), (None, None));
    assert_eq!(last_request(&[RequestRecord { usage: None, ..step(1, 0, 0) }, step(2, 50_000, 0)]).miss, None);
}

#[test]
fn a_model_that_reports_no_cached_tokens_is_named_once() {
    let switch = RequestRecord { prefix_break: Some(PrefixBreak::ModelChange), ..uncached_step(2) };
    let mut records = vec![step(1, 50_000, 0), switch];
    assert_eq!(last_request(&records).miss.unwrap().cause, MissCause::Break(PrefixBreak::ModelChange));

    records.extend((3..9).map(uncached_step));
    let bill = Bill::new(4.0, &records);
    assert_eq!(bill.totals().misses, 0);
    assert_eq!(text(&bill).join("\n").matches("local/plain reports no cached tokens").count(), 1);
}

#[test]
fn the_total_holds_what_the_records_do_not_explain() {
    let amounts = |total| {
        let bill = Bill::new(total, &[step(1, 10, 0), step(2, 20, 0)]);
        (bill.cost, bill.unrecorded_cost)
    };
    assert_eq!([3.0, 1.0, 0.25, f64::NAN].map(amounts), [(3.0, 2.0), (1.0, 0.0), (1.0, 0.0), (1.0, 0.0)]);
    assert!(text(&Bill::new(3.0, &[]))[2].starts_with("$3.0000 of the total has no records"));
}

#[test]
fn absurd_counts_and_times_do_not_overflow() {
    let records = [RequestRecord { at: i64::MIN, ..step(1, u64::MAX, 1) }, step(2, u64::MAX, 0)];
    let bill = Bill::new(1.0, &records);
    assert_eq!(bill.requests[1].miss.unwrap().cause, MissCause::Expiry);
    assert!(text(&bill)[2].contains("18,446,744,073,709,551,615 in prompts"));
}

#[test]
fn a_long_session_is_summed_up_on_the_first_screen() {
    let cached = |number| if number % 50 == 1 { 0 } else { 100_000 };
    let records: Vec<_> = (1..=500).map(|number| step(number, 100_000, cached(number))).collect();
    let lines = text(&Bill::new(250.0, &records));
    let start = [
        "Total     $250.0000",
        "Requests  500",
        "Tokens    50,000,000 in prompts, 5,000 of output",
        "Cache     98.0% hit rate, 49,000,000 read, 1,000,000 written",
        "",
        "Cache misses: 9, which added $90.0000",
        "  $90.0000  unknown, on the provider's side (#51, #101, #151 and 6 more)",
        "",
        "   #  For          Prompt    Cached  Output      Cost  Model",
        "   1  step        100,000         0      10   $0.5000  large",
    ];
    assert_eq!(lines[..start.len()], start);
    assert_eq!(lines.len(), 9 + 500 + 9);
}

#[test]
fn an_attempt_that_was_cut_keeps_its_miss() {
    let switch = RequestRecord { prefix_break: Some(PrefixBreak::ModelChange), ..step(2, 50_000, 0) };
    let cut = RequestRecord { purpose: Purpose::FailedAttempt, reply: None, ..switch.clone() };
    let retry = RequestRecord { usage: step(2, 50_000, 50_000).usage, ..switch };
    let bill = Bill::new(0.0, &[step(1, 50_000, 10_000), cut, retry]);
    let causes: Vec<_> = bill.requests.iter().map(|request| request.miss.map(|miss| miss.cause)).collect();
    assert_eq!(causes, [None, Some(MissCause::Break(PrefixBreak::ModelChange)), None]);
}

#[test]
fn a_change_of_effort_explains_a_miss() {
    let harder = RequestRecord { effort: Some("high".into()), ..step(2, 50_000, 0) };
    assert_eq!(last_request(&[step(1, 50_000, 10_000), harder]).miss.unwrap().cause, MissCause::ReasoningChange);
}

#[test]
fn a_model_without_a_price_is_named() {
    let bill = Bill::new(0.0, &[RequestRecord { cost: 0.0, ..step(1, 50_000, 0) }]);
    assert!(statement(&bill).iter().any(|line| line.text.ends_with("so its requests count as free.")));
}
