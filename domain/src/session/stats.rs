//! Usage statistics, gathered one stored row at a time.
//!
//! A session's cost includes that of its sub-agents, so only top-level sessions are summed. Its token
//! counts are those of its latest request: no running total is stored.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::session::message::{Message, Role};
use crate::session::{Session, Timestamp};
use crate::text;

/// The names of the days, in the order in which a [`Report`] counts them.
pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const RECENT_DAYS: i64 = 30;
const RECENT_SESSIONS: usize = 10;
const MAX_NAME_CHARS: usize = 120;
const SECONDS_PER_DAY: i64 = 86_400;
/// This range covers the years 1970 to 8999. A row from outside it counts in the totals, but on no day.
const VALID_TIMES: std::ops::Range<Timestamp> = 1..221_845_392_000;

/// The user's time zone.
pub trait Calendar {
    /// How many seconds the zone is ahead of UTC at that moment.
    fn offset(&self, at: Timestamp) -> i64;
    /// The date that is `day` days after 1970-01-01.
    fn date(&self, day: i64) -> String;
}

/// The statistics that `crush stats` shows.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    pub totals: Usage,
    pub mean_per_session: Means,
    /// The mean time from a request to the end of its reply, over replies that were neither cancelled nor failed.
    pub mean_response_seconds: Option<f64>,
    /// The days with any use, oldest first.
    pub by_day: Vec<Day>,
    /// Each of the 30 days that end with the last of `by_day`, those without use included.
    pub recent_days: Vec<Day>,
    pub recent_sessions: Vec<RecentSession>,
    pub by_model: Vec<ModelUse>,
    pub by_tool: Vec<ToolUse>,
    pub by_project: Vec<ProjectUse>,
    pub messages_by_hour: [u64; 24],
    /// The counts start with Monday.
    pub messages_by_weekday: [u64; 7],
    pub messages_by_weekday_and_hour: [[u64; 24]; 7],
}

/// The sums over a day, a project or everything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Usage {
    pub sessions: u64,
    /// The number of prompts, replies and tool results, including those of sub-agents.
    pub messages: u64,
    pub latest_input_tokens: u64,
    pub latest_output_tokens: u64,
    pub cost: f64,
}

/// The averages for one session.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Means {
    pub messages: f64,
    pub latest_tokens: f64,
    pub cost: f64,
}

/// The use on one day. A message counts on its own day, and a session, with its tokens and cost, counts on the day that
/// it began.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Day {
    pub date: String,
    #[serde(flatten)]
    pub usage: Usage,
}

/// One of the sessions that were active most recently.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RecentSession {
    pub id: String,
    pub title: String,
    pub project: String,
    pub last_active: Option<String>,
    pub messages: u64,
    pub cost: f64,
}

/// How many replies one model wrote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ModelUse {
    pub provider: String,
    pub model: String,
    pub replies: u64,
}

/// How often one tool was called.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ToolUse {
    pub tool: String,
    pub calls: u64,
}

/// The use in one project.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ProjectUse {
    pub path: String,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Usage {
    pub fn latest_tokens(&self) -> u64 {
        self.latest_input_tokens.saturating_add(self.latest_output_tokens)
    }

    fn add(&mut self, more: Self) {
        self.sessions += more.sessions;
        self.messages += more.messages;
        self.latest_input_tokens = self.latest_input_tokens.saturating_add(more.latest_input_tokens);
        self.latest_output_tokens = self.latest_output_tokens.saturating_add(more.latest_output_tokens);
        self.cost += more.cost;
    }
}

/// Adds up sessions and messages for a [`Report`]. Its memory grows with the number of days, models, tools and
/// projects, and never with the number of rows.
#[derive(Clone)]
pub struct Tally<'a> {
    calendar: &'a dyn Calendar,
    projects: BTreeMap<String, Usage>,
    /// The key is the number of days since 1970-01-01.
    days: BTreeMap<i64, Usage>,
    /// The number of replies, by provider and model.
    models: BTreeMap<(String, String), u64>,
    tools: BTreeMap<String, u64>,
    /// The number of messages, by weekday and hour.
    week: [[u64; 24]; 7],
    /// The most recently updated sessions, newest first.
    recent: Vec<(Timestamp, RecentSession)>,
    timed_replies: u64,
    response_seconds: f64,
}

impl<'a> Tally<'a> {
    pub fn new(calendar: &'a dyn Calendar) -> Self {
        Self {
            calendar,
            projects: BTreeMap::new(),
            days: BTreeMap::new(),
            models: BTreeMap::new(),
            tools: BTreeMap::new(),
            week: [[0; 24]; 7],
            recent: Vec::new(),
            timed_replies: 0,
            response_seconds: 0.0,
        }
    }

    /// Counts a session. A sub-agent's session is skipped, because its parent's cost includes it.
    pub fn add_session(&mut self, project: &str, session: &Session) {
        if session.parent.is_some() {
            return;
        }
        let usage = Usage {
            sessions: 1,
            messages: 0,
            latest_input_tokens: session.prompt_tokens,
            latest_output_tokens: session.completion_tokens,
            cost: session.cost,
        };
        self.add(project, self.local_time(session.created_at), usage);

        let position = self.recent.partition_point(|(updated_at, _)| *updated_at > session.updated_at);
        if position < RECENT_SESSIONS {
            let recent = RecentSession {
                id: session.id.short(),
                title: name(&session.title),
                project: project.to_owned(),
                last_active: self.local_time(session.updated_at).map(|time| self.calendar.date(time.day)),
                messages: session.message_count,
                cost: session.cost,
            };
            self.recent.insert(position, (session.updated_at, recent));
            self.recent.truncate(RECENT_SESSIONS);
        }
    }

    pub fn add_message(&mut self, project: &str, message: &Message) {
        let time = self.local_time(message.created_at);
        self.add(project, time, Usage { messages: 1, ..Usage::default() });
        if let Some(time) = time {
            self.week[time.weekday()][time.hour] += 1;
        }
        if message.role != Role::Assistant {
            return;
        }
        let model = match &message.model {
            Some(author) => (name(&author.provider), name(&author.model)),
            None => (String::new(), String::new()),
        };
        *self.models.entry(model).or_default() += 1;
        for call in message.tool_calls() {
            *self.tools.entry(name(&call.name)).or_default() += 1;
        }
        if let Some(finish) = &message.finish
            && finish.was_answered()
            && VALID_TIMES.contains(&message.created_at)
            && (message.created_at..VALID_TIMES.end).contains(&finish.at)
        {
            self.timed_replies += 1;
            self.response_seconds += (finish.at - message.created_at) as f64;
        }
    }

    /// Finishes the count. Returns `None` if no session was added.
    pub fn report(self) -> Option<Report> {
        let mut totals = Usage::default();
        for usage in self.projects.values() {
            totals.add(*usage);
        }
        if totals.sessions == 0 {
            return None;
        }
        let sessions = totals.sessions as f64;
        let mut report = Report {
            totals,
            mean_per_session: Means {
                messages: totals.messages as f64 / sessions,
                latest_tokens: totals.latest_tokens() as f64 / sessions,
                cost: totals.cost / sessions,
            },
            mean_response_seconds: (self.timed_replies > 0).then(|| self.response_seconds / self.timed_replies as f64),
            by_day: self.days.keys().map(|&day| self.day(day)).collect(),
            recent_days: self.recent_days(),
            recent_sessions: self.recent.into_iter().map(|(_, session)| session).collect(),
            by_model: self
                .models
                .into_iter()
                .map(|((provider, model), replies)| ModelUse { provider, model, replies })
                .collect(),
            by_tool: self.tools.into_iter().map(|(tool, calls)| ToolUse { tool, calls }).collect(),
            by_project: self.projects.into_iter().map(|(path, usage)| ProjectUse { path, usage }).collect(),
            messages_by_hour: std::array::from_fn(|hour| self.week.iter().map(|hours| hours[hour]).sum()),
            messages_by_weekday: self.week.map(|hours| hours.iter().sum()),
            messages_by_weekday_and_hour: self.week,
        };
        report.by_model.sort_by_key(|model| Reverse(model.replies));
        report.by_tool.sort_by_key(|tool| Reverse(tool.calls));
        report.by_project.sort_by_key(|project| Reverse(project.usage.messages));
        Some(report)
    }

    /// Adds `usage` to the project's total, and to the day's if the time is valid.
    fn add(&mut self, project: &str, time: Option<LocalTime>, usage: Usage) {
        self.projects.entry(project.to_owned()).or_default().add(usage);
        if let Some(time) = time {
            self.days.entry(time.day).or_default().add(usage);
        }
    }

    fn local_time(&self, at: Timestamp) -> Option<LocalTime> {
        if !VALID_TIMES.contains(&at) {
            return None;
        }
        let local = at + self.calendar.offset(at);
        Some(LocalTime {
            day: local.div_euclid(SECONDS_PER_DAY),
            hour: (local.rem_euclid(SECONDS_PER_DAY) / 3600) as usize,
        })
    }

    fn day(&self, day: i64) -> Day {
        Day { date: self.calendar.date(day), usage: self.days.get(&day).copied().unwrap_or_default() }
    }

    fn recent_days(&self) -> Vec<Day> {
        let Some(&last) = self.days.keys().next_back() else { return Vec::new() };
        (last + 1 - RECENT_DAYS..=last).map(|day| self.day(day)).collect()
    }
}

/// A moment in the user's time zone.
#[derive(Clone, Copy)]
struct LocalTime {
    /// The number of days since 1970-01-01.
    day: i64,
    hour: usize,
}

impl LocalTime {
    /// The day of the week, counted from Monday. Day 0 was a Thursday.
    fn weekday(self) -> usize {
        (self.day + 3).rem_euclid(7) as usize
    }
}

/// Makes a stored name fit for a table, as it may be long or hold control characters.
fn name(stored: &str) -> String {
    text::one_line(stored, MAX_NAME_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::SessionId;
    use crate::session::message::{Finish, FinishReason, MessageId};

    /// 23:30 UTC on a Sunday, day 20457.
    const LATE: Timestamp = 1_767_569_400;

    /// A time zone that is this many seconds ahead of UTC.
    struct Ahead(i64);

    impl Calendar for Ahead {
        fn offset(&self, _: Timestamp) -> i64 {
            self.0
        }

        fn date(&self, day: i64) -> String {
            day.to_string()
        }
    }

    fn session(at: Timestamp) -> Session {
        Session { cost: 2.0, prompt_tokens: 10, ..Session::new(SessionId(at.to_string()), at.to_string(), at) }
    }

    fn reply(at: Timestamp, end: Option<(FinishReason, Timestamp)>) -> Message {
        let finish = end.map(|(reason, at)| Finish::new(reason, at));
        Message { finish, ..Message::new(MessageId("m".into()), Role::Assistant, Vec::new(), at) }
    }

    fn report(offset: i64, sessions: &[Session], messages: &[Message]) -> Report {
        let calendar = Ahead(offset);
        let mut tally = Tally::new(&calendar);
        for session in sessions {
            tally.add_session("/p", session);
        }
        for message in messages {
            tally.add_message("/p", message);
        }
        tally.report().unwrap()
    }

    #[test]
    fn a_sub_agents_cost_is_already_in_its_parents() {
        let child = Session { parent: Some(SessionId("p".into())), ..session(LATE) };
        let Report { totals, recent_sessions, .. } = report(0, &[session(LATE), child], &[]);
        assert_eq!((totals.sessions, totals.cost, totals.latest_tokens(), recent_sessions.len()), (1, 2.0, 10, 1));
    }

    #[test]
    fn days_and_hours_are_local() {
        for (offset, date, weekday, hour) in [(0, "20457", 6, 23), (1800, "20458", 0, 0), (-8 * 3600, "20457", 6, 15)] {
            let report = report(offset, &[session(LATE)], &[reply(LATE, None)]);
            assert_eq!((report.by_day[0].date.as_str(), report.messages_by_weekday_and_hour[weekday][hour]), (date, 1));
            assert_eq!((report.messages_by_weekday[weekday], report.messages_by_hour[hour]), (1, 1));
        }
    }

    #[test]
    fn only_completed_replies_are_timed() {
        use FinishReason::{Canceled, EndTurn, Error, ToolUse};
        let ends = [(EndTurn, LATE + 3), (ToolUse, LATE), (Canceled, LATE + 90), (Error, LATE + 90), (EndTurn, 0)];
        let replies: Vec<_> = ends.map(Some).into_iter().chain([None]).map(|end| reply(LATE, end)).collect();
        assert_eq!(report(0, &[session(LATE)], &replies).mean_response_seconds, Some(1.5));
        assert_eq!(report(0, &[session(LATE)], &replies[2..]).mean_response_seconds, None);
    }

    #[test]
    fn recent_activity_is_the_latest_sessions_and_a_month_without_gaps() {
        let sessions: Vec<_> = (0..40).map(|n| session(LATE - (n * 7 % 40) * 2 * SECONDS_PER_DAY)).collect();
        let report = report(0, &sessions, &[]);
        let latest: Vec<_> = (0..10).map(|n| (LATE - n * 2 * SECONDS_PER_DAY).to_string()).collect();
        assert_eq!(report.recent_sessions.into_iter().map(|session| session.title).collect::<Vec<_>>(), latest);
        assert_eq!(report.recent_days.iter().map(|day| day.usage.sessions).collect::<Vec<_>>(), [0, 1].repeat(15));
    }

    #[test]
    fn a_row_with_an_impossible_time_counts_on_no_day() {
        let sessions =
            [0, i64::MIN, i64::MAX, LATE * 1000].map(|at| Session { prompt_tokens: u64::MAX, ..session(at) });
        let report = report(3600, &sessions, &[reply(i64::MIN, Some((FinishReason::EndTurn, LATE)))]);
        assert_eq!((report.totals.sessions, report.totals.messages), (4, 1));
        assert_eq!((report.by_day, report.mean_response_seconds), (Vec::new(), None));
    }
}
