//! Tests of the size of the requests, and of how a cache is judged.

use super::*;

fn trial(id: &str, context_window: u64) -> Trial {
    let model = Model { id: id.into(), context_window, ..Model::default() };
    Trial::new(ModelRef::new("p", id), model, Extensions::default(), "run".into())
}

fn answer(trial: &mut Trial, cache_read: u64) {
    let reply = Message::new(MessageId("reply".into()), Role::Assistant, vec![Part::Text("Yes.".into())], 0);
    trial.record_reply(reply, Some(Usage { input: 4800 - cache_read, cache_read, ..Usage::default() }));
}

#[test]
fn the_prefix_is_long_enough_to_cache_and_leaves_room_in_any_window() {
    for window in [0, 8192, 1_000_000] {
        let words = trial("m", window).plan().prefix().system_prompt().split_whitespace().count();
        assert!((4097..5000).contains(&words), "{window}: {words}");
    }
    for window in [2048, 4096, 8192] {
        assert!(trial("m", window).wanted().tokens() < window * 7 / 10, "{window}");
    }
}

#[test]
fn a_miss_fails_only_where_a_hit_was_due_and_is_then_tried_once_more() {
    for (id, window, cache_read, expected, pause) in [
        ("local", 8192, 4700, "Worked", None),
        ("local", 8192, 0, "DoesNotApply", None),
        ("claude-opus-7", 4096, 0, "DoesNotApply", None),
        ("claude-opus-7", 8192, 64, "Failed", Some(CACHE_DELAY)),
    ] {
        let mut trial = trial(id, window);
        answer(&mut trial, 0);
        answer(&mut trial, cache_read);
        assert!(format!("{:?}", trial.verdicts().cache).starts_with(expected), "{id} {window}");
        assert_eq!(trial.next_pause(), pause);
        answer(&mut trial, 4700);
        assert!(matches!(trial.verdicts().cache, Verdict::Worked(_)));
        assert_eq!(trial.next_pause(), None);
    }
}

#[test]
fn an_overflow_makes_the_requests_smaller_only_once() {
    let mut trial = trial("m", 100_000);
    assert!(trial.adapt_to(ErrorKind::ContextOverflow, "maximum context length is 4096 tokens").is_some());
    assert!(trial.wanted().tokens() < 3000);
    assert_eq!(trial.adapt_to(ErrorKind::ContextOverflow, "maximum context length is 2048 tokens"), None);
}
