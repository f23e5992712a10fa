//! Renders the usage report as one page that runs no script and loads nothing.

use crush_domain::session::stats::{Day, Report, Usage, WEEKDAYS};

use super::charts::{self, Column};
use crate::html::{collapsed, count, dollars, escape, table};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("page.css");
/// A ranking shows this many entries, and the rest start collapsed.
const TOP_ENTRIES: usize = 8;

pub(super) fn render(report: &Report, now: &jiff::Zoned) -> String {
    let subject = match &report.by_project[..] {
        [project] => escape(&project.path),
        projects => format!("{} projects", projects.len()),
    };
    let period = match (report.by_day.first(), report.by_day.last()) {
        (Some(first), Some(last)) => format!("{} to {}. ", first.date, last.date),
        _ => String::new(),
    };
    let made = escape(&now.strftime("%Y-%m-%d %H:%M %Z").to_string());
    let totals = totals(report);
    let cards = [
        recent_day_cards(report),
        model_card(report),
        tool_card(report),
        hour_card(report),
        weekday_card(report),
        heat_map_card(report),
        session_card(report),
        project_card(report),
        day_card(report),
    ]
    .concat();
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Crush usage</title>
<style>{STYLE}</style>
</head>
<body>
<header><h1>Crush usage</h1><p class="subject">{subject}</p><p>{period}<time>Made {made}.</time></p></header>
<dl>{totals}</dl>
<main>{cards}</main>
<footer><p>* Only the token counts of each session's latest request are stored. They show how large conversations
grew, not how many tokens were billed. Cost is a running total at list prices, sub-agents included.</p>
<p>Days and hours are in local time. <code>crush stats --json</code> prints these numbers.</p></footer>
</body>
</html>
"#
    )
}

/// The row of large figures at the top of the page.
fn totals(report: &Report) -> String {
    let Report { totals, mean_per_session: mean, .. } = report;
    let calls = report.by_tool.iter().map(|tool| tool.calls).sum();
    let replies = report.by_model.iter().map(|model| model.replies).sum();
    let response_time = match report.mean_response_seconds {
        Some(seconds) => format!("{seconds:.1} s"),
        None => "–".to_owned(),
    };
    [
        tile("Sessions", &count(totals.sessions), &format!("active days: {}", report.by_day.len())),
        tile("Messages", &count(totals.messages), &format!("{:.1} a session", mean.messages)),
        tile("Cost", &dollars(totals.cost), &format!("{} a session", dollars(mean.cost))),
        tile("Latest tokens*", &count(totals.latest_tokens()), &format!("{} a session", rounded(mean.latest_tokens))),
        tile("Tool calls", &count(calls), &format!("model replies: {}", count(replies))),
        tile("Mean response time", &response_time, "request to end of reply"),
    ]
    .concat()
}

fn tile(name: &str, figure: &str, note: &str) -> String {
    format!("<div><dt>{name}</dt><dd>{figure}<small>{note}</small></dd></div>")
}

fn recent_day_cards(report: &Report) -> String {
    let Some(last) = report.recent_days.last() else { return String::new() };
    let period = format!("in the {} days to {}", report.recent_days.len(), last.date);
    let messages = day_columns(&report.recent_days, |usage| usage.messages as f64);
    let costs = day_columns(&report.recent_days, |usage| usage.cost);
    chart_card("Recent activity", &format!("Messages {period}"), &messages, rounded)
        + &chart_card("Recent cost", &format!("Of sessions begun {period}"), &costs, dollars)
}

/// Makes a column for each day. Every seventh is labelled with its date, without the year.
fn day_columns(days: &[Day], value_of: fn(&Usage) -> f64) -> Vec<Column> {
    let mut columns = Vec::new();
    for (index, day) in days.iter().enumerate() {
        let tick = if index % 7 == 0 { day.date.get("YYYY-".len()..) } else { None };
        columns.push(Column { name: day.date.clone(), tick: tick.map(str::to_owned), value: value_of(&day.usage) });
    }
    columns
}

fn model_card(report: &Report) -> String {
    let mut entries = Vec::new();
    for used in &report.by_model {
        let model = if used.model.is_empty() { "unknown" } else { &used.model };
        entries.push((format!("{} <small>{}</small>", isolated(model), isolated(&used.provider)), used.replies));
    }
    card("", "Models", "Replies by each model", &ranking(&entries))
}

fn tool_card(report: &Report) -> String {
    let entries: Vec<_> = report.by_tool.iter().map(|used| (isolated(&used.tool), used.calls)).collect();
    card("", "Tools", "Calls to each tool", &ranking(&entries))
}

/// Lists names with their counts. The entries must be sorted, the largest first.
fn ranking(entries: &[(String, u64)]) -> String {
    let Some(&(_, largest)) = entries.first() else { return "<p>None yet.</p>".into() };
    let (top, rest) = entries.split_at(entries.len().min(TOP_ENTRIES));
    let mut html = bar_list(top, largest);
    if !rest.is_empty() {
        html += &collapsed(&format!("{} more", rest.len()), &bar_list(rest, largest));
    }
    html
}

fn bar_list(entries: &[(String, u64)], largest: u64) -> String {
    let mut items = String::new();
    for (name, value) in entries {
        items += &format!("<li><span>{name}</span><b>{}</b>{}</li>\n", count(*value), charts::bar(*value, largest));
    }
    format!("<ul>{items}</ul>")
}

fn hour_card(report: &Report) -> String {
    let mut columns = Vec::new();
    for (hour, &messages) in report.messages_by_hour.iter().enumerate() {
        let tick = if hour % 3 == 0 { Some(format!("{hour:02}")) } else { None };
        columns.push(Column { name: format!("{hour:02}:00"), tick, value: messages as f64 });
    }
    chart_card("Hours", "Messages by hour of the day", &columns, rounded)
}

fn weekday_card(report: &Report) -> String {
    let mut columns = Vec::new();
    for (weekday, messages) in WEEKDAYS.into_iter().zip(report.messages_by_weekday) {
        columns.push(Column { name: weekday.into(), tick: Some(weekday[..3].into()), value: messages as f64 });
    }
    chart_card("Weekdays", "Messages by day of the week", &columns, rounded)
}

fn heat_map_card(report: &Report) -> String {
    let week = &report.messages_by_weekday_and_hour;
    let headings: [&str; 8] = std::array::from_fn(|column| match column {
        0 => "Hour",
        day => &WEEKDAYS[day - 1][..3],
    });
    let rows = (0..24).map(|hour| {
        std::array::from_fn(|column| match column {
            0 => format!("{hour:02}:00"),
            day => count(week[day - 1][hour]),
        })
    });
    let content = charts::heat_map(week) + &collapsed("Numbers", &table(headings, rows));
    card("wide", "The week", "Messages by weekday and hour", &content)
}

fn session_card(report: &Report) -> String {
    let mut rows = Vec::new();
    for session in &report.recent_sessions {
        let mut details = session.id.to_string();
        if let Some(date) = &session.last_active {
            details += &format!(" · {date}");
        }
        if report.by_project.len() > 1 {
            let folder = session.project.rsplit(std::path::is_separator).next().unwrap_or_default();
            details += &format!(" · {}", isolated(folder));
        }
        let name = format!("{}<small>{details}</small>", isolated(&session.title));
        rows.push([name, count(session.messages), dollars(session.cost)]);
    }
    card("wide", "Recent sessions", "The latest first", &table(["Session", "Messages", "Cost"], rows))
}

/// The card is left out of a report on a single project.
fn project_card(report: &Report) -> String {
    if report.by_project.len() <= 1 {
        return String::new();
    }
    let rows = report.by_project.iter().map(|project| {
        let Usage { sessions, messages, cost, .. } = project.usage;
        [isolated(&project.path), count(sessions), count(messages), dollars(cost)]
    });
    card("wide", "Projects", "The busiest first", &table(["Project", "Sessions", "Messages", "Cost"], rows))
}

fn day_card(report: &Report) -> String {
    let rows = report.by_day.iter().rev().map(|Day { date, usage }| {
        [
            format!("<time>{date}</time>"),
            count(usage.sessions),
            count(usage.messages),
            dollars(usage.cost),
            count(usage.latest_input_tokens),
            count(usage.latest_output_tokens),
        ]
    });
    let days = table(["Day", "Sessions", "Messages", "Cost", "Tokens in*", "Tokens out*"], rows);
    let note = "A session, with its cost and tokens, counts on the day that it began";
    card("wide", "Usage by day", note, &collapsed("Every active day", &days))
}

/// A card with a column chart, and its numbers as a table for those who cannot use the chart.
fn chart_card(title: &str, note: &str, columns: &[Column], format: fn(f64) -> String) -> String {
    let rows = columns.iter().map(|column| [escape(&column.name), format(column.value)]);
    let numbers = collapsed("Numbers", &table(["When", "Amount"], rows));
    card("", title, note, &(charts::column_chart(note, columns, format) + &numbers))
}

fn card(class: &str, title: &str, note: &str, content: &str) -> String {
    format!("<section class=\"{class}\"><h2>{title}</h2><p>{note}</p>{content}</section>\n")
}

/// Escapes a name and isolates it, so that right-to-left text in it does not move the text around it.
fn isolated(name: &str) -> String {
    format!("<bdi>{}</bdi>", escape(name))
}

fn rounded(number: f64) -> String {
    count(number.round() as u64)
}
