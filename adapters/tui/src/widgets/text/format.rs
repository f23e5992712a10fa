//! Writes numbers and durations in a few characters.

/// Writes a number of tokens briefly, as in `950`, `1.2K`, `34K` or `1.5M`. It rounds down.
pub(crate) fn format_tokens(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..10_000 => format!("{}K", (tokens / 100) as f64 / 10.0),
        10_000..1_000_000 => format!("{}K", tokens / 1000),
        _ => format!("{}M", (tokens / 100_000) as f64 / 10.0),
    }
}

/// Writes a count with its noun, as in `1 line` or `3 matches`.
pub(crate) fn pluralize(count: usize, noun: &str) -> String {
    let suffix = if count == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{suffix}")
}

/// Writes a duration in its largest one or two units, as in `45s`, `2m 5s` or `1h 30m`.
pub(crate) fn format_duration(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        _ => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
    }
}
