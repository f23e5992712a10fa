//! The report as one page that runs no script and loads nothing.

use crush_domain::session::stats::{Day, Report, Usage, WEEKDAYS};

use super::charts::{self, Column};
use super::html::{count, dollars, folded, table, text};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("page.css");
/// The rest of a ranking is folded away.
const RANKED: usize = 8;

pub(super) fn render(report: &Report, now: &jiff::Zoned) -> String {
    let subject = match &report.by_project[..] {
        [project] => text(&project.path),
        projects => format!("{} projects", projects.len()),
    };
    let span = report.by_day.first().zip(report.by_day.last());
    let span = span.map(|(first, last)| format!("{} to {}. ", first.date, last.date)).unwrap_or_default();
    let made = text(&now.strftime("%Y-%m-%d %H:%M %Z").to_string());
    let sections = [days(report), rankings(report), week(report), lists(report)].concat();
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
<header><h1>Crush usage</h1><p class="subject">{subject}</p><p>{span}<time>Made {made}.</time></p></header>
<dl>{}</dl>
<main>{sections}</main>
<footer><p>* Only the token counts of each session's latest request are stored. They show how large conversations
grew, not how many tokens were billed. Cost is a running total at list prices, sub-agents included.</p>
<p>Days and hours are in local time. <code>crush stats --json</code> prints these numbers.</p></footer>
</body>
</html>
"#,
        totals(report),
    )
}

fn totals(report: &Report) -> String {
    let Report { totals, mean_per_session: mean, .. } = report;
    let each = |figure: String| format!("{figure} a session");
    let calls = report.by_tool.iter().map(|tool| tool.calls).sum();
    let replies = report.by_model.iter().map(|model| model.replies).sum();
    let response = report.mean_response_seconds.map_or("–".into(), |seconds| format!("{seconds:.1} s"));
    let tiles = [
        ("Sessions", count(totals.sessions), format!("active days: {}", report.by_day.len())),
        ("Messages", count(totals.messages), each(format!("{:.1}", mean.messages))),
        ("Cost", dollars(totals.cost), each(dollars(mean.cost))),
        ("Latest tokens*", count(totals.latest_tokens()), each(whole(mean.latest_tokens))),
        ("Tool calls", count(calls), format!("model replies: {}", count(replies))),
        ("Mean response time", response, "request to end of reply".into()),
    ];
    tiles
        .map(|(name, figure, note)| format!("<div><dt>{name}</dt><dd>{figure}<small>{note}</small></dd></div>"))
        .concat()
}

fn days(report: &Report) -> String {
    let Some(last) = report.recent_days.last() else { return String::new() };
    let series = |value: fn(&Usage) -> f64| -> Vec<Column> {
        let column = |(index, day): (usize, &Day)| Column {
            name: day.date.clone(),
            tick: day.date.get(5..).filter(|_| index % 7 == 0).map(str::to_owned),
            value: value(&day.usage),
        };
        report.recent_days.iter().enumerate().map(column).collect()
    };
    let span = format!("in the {} days to {}", report.recent_days.len(), last.date);
    chart("Recent activity", &format!("Messages {span}"), &series(|usage| usage.messages as f64), whole)
        + &chart("Recent cost", &format!("Of sessions begun {span}"), &series(|usage| usage.cost), dollars)
}

fn rankings(report: &Report) -> String {
    let models = report.by_model.iter().map(|used| {
        let model = if used.model.is_empty() { "unknown" } else { &used.model };
        (format!("{} <small>{}</small>", isolated(model), isolated(&used.provider)), used.replies)
    });
    let tools = report.by_tool.iter().map(|used| (isolated(&used.tool), used.calls));
    card("", "Models", "Replies by each model", &ranking(&models.collect::<Vec<_>>()))
        + &card("", "Tools", "Calls to each tool", &ranking(&tools.collect::<Vec<_>>()))
}

fn ranking(entries: &[(String, u64)]) -> String {
    let Some(&(_, largest)) = entries.first() else { return "<p>None yet.</p>".into() };
    let item = |(name, value): &(String, u64)| {
        format!("<li><span>{name}</span><b>{}</b>{}</li>\n", count(*value), charts::bar(*value, largest))
    };
    let list = |entries: &[(String, u64)]| format!("<ul>{}</ul>", entries.iter().map(item).collect::<String>());
    match entries.split_at(entries.len().min(RANKED)) {
        (top, []) => list(top),
        (top, rest) => list(top) + &folded(&format!("{} more", rest.len()), &list(rest)),
    }
}

fn week(report: &Report) -> String {
    let hours = report.messages_by_hour.iter().enumerate().map(|(hour, &messages)| Column {
        name: format!("{hour:02}:00"),
        tick: (hour % 3 == 0).then(|| format!("{hour:02}")),
        value: messages as f64,
    });
    let weekdays = WEEKDAYS.iter().zip(report.messages_by_weekday).map(|(&weekday, messages)| Column {
        name: weekday.into(),
        tick: Some(weekday[..3].into()),
        value: messages as f64,
    });
    let week = &report.messages_by_weekday_and_hour;
    let head: [&str; 8] = std::array::from_fn(|column| column.checked_sub(1).map_or("Hour", |day| &WEEKDAYS[day][..3]));
    let rows = (0..24).map(|hour| {
        std::array::from_fn(|column| {
            column.checked_sub(1).map_or(format!("{hour:02}:00"), |day| count(week[day][hour]))
        })
    });
    let heat_map = charts::heat_map(week) + &folded("Numbers", &table(head, rows));
    chart("Hours", "Messages by hour of the day", &hours.collect::<Vec<_>>(), whole)
        + &chart("Weekdays", "Messages by day of the week", &weekdays.collect::<Vec<_>>(), whole)
        + &card("wide", "The week", "Messages by weekday and hour", &heat_map)
}

fn lists(report: &Report) -> String {
    let has_many = report.by_project.len() > 1;
    let sessions = report.recent_sessions.iter().map(|session| {
        let date = session.last_active.as_ref().map(|date| format!(" · {date}")).unwrap_or_default();
        let folder = session.project.rsplit(std::path::is_separator).next().unwrap_or_default();
        let project = if has_many { format!(" · {}", isolated(folder)) } else { String::new() };
        let name = format!("{}<small>{}{date}{project}</small>", isolated(&session.title), session.id);
        [name, count(session.messages), dollars(session.cost)]
    });
    let sessions = table(["Session", "Messages", "Cost"], sessions);
    let mut cards = card("wide", "Recent sessions", "The latest first", &sessions);
    if has_many {
        let projects = report.by_project.iter().map(|project| {
            let Usage { sessions, messages, cost, .. } = project.usage;
            [isolated(&project.path), count(sessions), count(messages), dollars(cost)]
        });
        let projects = table(["Project", "Sessions", "Messages", "Cost"], projects);
        cards += &card("wide", "Projects", "The busiest first", &projects);
    }
    let days = report.by_day.iter().rev().map(|Day { date, usage }| {
        let Usage { sessions, messages, latest_input_tokens: input, latest_output_tokens: output, cost } = *usage;
        [format!("<time>{date}</time>"), count(sessions), count(messages), dollars(cost), count(input), count(output)]
    });
    let days = table(["Day", "Sessions", "Messages", "Cost", "Tokens in*", "Tokens out*"], days);
    let note = "A session, with its cost and tokens, counts on the day that it began";
    cards + &card("wide", "Usage by day", note, &folded("Every active day", &days))
}

fn chart(title: &str, note: &str, columns: &[Column], format: fn(f64) -> String) -> String {
    let rows = columns.iter().map(|column| [text(&column.name), format(column.value)]);
    let numbers = folded("Numbers", &table(["When", "Amount"], rows));
    card("", title, note, &(charts::columns(note, columns, format) + &numbers))
}

fn card(class: &str, title: &str, note: &str, content: &str) -> String {
    format!("<section class=\"{class}\"><h2>{title}</h2><p>{note}</p>{content}</section>\n")
}

/// Right-to-left text then leaves its neighbours in place.
fn isolated(name: &str) -> String {
    format!("<bdi>{}</bdi>", text(name))
}

fn whole(number: f64) -> String {
    count(number.round() as u64)
}
