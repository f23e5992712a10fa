//! Lists the commands that run in the background, and shows what the selected one has printed. The engine sends no
//! events about jobs, so the dialog polls for as long as it is open.

use std::ops::Range;
use std::time::Duration;

use crush_ports::protocol::{Command, JobView};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tokio::time::Instant;

use super::frame::draw_box;
use super::{Dialog, Reaction};
use crate::effect::{DialogEffect, DialogResult, Effect};
use crate::input::Input;
use crate::keys::{Action, Scope, Scroll};
use crate::theme::styles;
use crate::widgets::text::{
    Wrap, display_width, draw_lines, format_duration, justify, plain_output, sanitize, shorten, wrap_hanging,
    wrap_ranges,
};

const TITLE: &str = "Background jobs";
const MAX_SIZE: Size = Size::new(110, 32);
const SIZE_WHEN_EMPTY: Size = Size::new(60, 4);
const MAX_LISTED: usize = 8;
const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// The list of jobs above the output of the selected one.
#[derive(Default)]
pub(crate) struct Jobs {
    /// The jobs, newest first. It is `None` until the first answer.
    jobs: Option<Vec<JobView>>,
    selected: usize,
    /// The selected job's output. It is laid out again only when its text or its area changes.
    output: Option<Output>,
    /// The first row of output in view, or `None` to follow the end.
    top: Option<usize>,
    /// When to ask again. It is `None` while a request is under way.
    next_poll_at: Option<Instant>,
}

/// A job's output, wrapped for the area that it is shown in.
struct Output {
    text: String,
    rows: Vec<Range<usize>>,
    area: Rect,
}

impl Output {
    fn new(raw: &str, area: Rect) -> Self {
        let text = sanitize(&plain_output(raw)).into_owned();
        Self { rows: wrap_ranges(&text, area.width.into(), Wrap::Exact).collect(), text, area }
    }

    fn max_top(&self) -> usize {
        self.rows.len().saturating_sub(self.area.height.into())
    }

    fn draw(&self, frame: &mut Frame, top: Option<usize>) {
        if self.text.is_empty() {
            return frame.render_widget(Span::styled("No output", styles::MUTED), self.area);
        }
        let top = top.map_or(self.max_top(), |top| top.min(self.max_top()));
        for (range, row) in self.rows[top..].iter().zip(self.area.rows()) {
            frame.render_widget(Span::styled(&self.text[range.clone()], styles::TEXT), row);
        }
    }
}

impl Jobs {
    /// Shows the engine's answer, and returns the timer for the next poll. The selection stays on its job.
    pub(super) fn show(&mut self, mut jobs: Vec<JobView>) -> Effect {
        jobs.reverse();
        if let Some(selected) = self.selected_job()
            && let Some(index) = jobs.iter().position(|job| job.id == selected.id)
        {
            if jobs[index].output != selected.output {
                self.output = None;
            }
            self.selected = index;
        } else {
            let newest_running = jobs.iter().position(|job| job.exit_code.is_none());
            self.select(newest_running.unwrap_or(0));
        }
        self.jobs = Some(jobs);
        self.next_poll_at = Some(Instant::now() + POLL_INTERVAL);
        Effect::after(POLL_INTERVAL, DialogResult::JobsPollDue)
    }

    /// Returns the next request if it is due. A timer left by an earlier dialog finds none due, and so ends there.
    pub(super) fn poll(&mut self) -> Option<Effect> {
        if self.next_poll_at? > Instant::now() {
            return None;
        }
        self.next_poll_at = None;
        Some(DialogEffect::ListJobs.into())
    }

    fn selected_job(&self) -> Option<&JobView> {
        self.jobs.as_ref()?.get(self.selected)
    }

    fn select(&mut self, index: usize) {
        self.selected = index;
        self.output = None;
        self.top = None;
    }

    fn scroll(&mut self, scroll: Scroll) {
        let Some(output) = &self.output else { return };
        let rows = scroll.rows(output.area.height.into());
        let top = self.top.unwrap_or(output.max_top()).saturating_add_signed(rows);
        self.top = if top < output.max_top() { Some(top) } else { None };
    }

    /// Returns the rule between the list and the output, which names the job's command.
    fn divider(&self, job: &JobView, width: usize) -> Line<'static> {
        let command = format!("$ {} ", shorten(&job.command, width.saturating_sub(16)));
        let more = if self.top.is_some() { " ↓ more" } else { "" };
        let dashes = "─".repeat(width.saturating_sub(3 + display_width(&command) + display_width(more)));
        Line::from(vec![
            Span::styled("── ", styles::SUBTLE),
            Span::styled(command, styles::CODE),
            Span::styled(dashes, styles::SUBTLE),
            Span::styled(more, styles::ACCENT),
        ])
    }
}

impl Dialog for Jobs {
    fn scopes(&self) -> &'static [Scope] {
        match self.selected_job() {
            Some(JobView { exit_code: None, .. }) => &[Scope::RunningJob, Scope::Jobs],
            _ => &[Scope::Jobs],
        }
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let count = self.jobs.as_ref().map_or(0, Vec::len).max(1);
        match (self.action_for(input), self.selected_job()) {
            (Some(Action::Back), _) => return Reaction::Close,
            (Some(Action::Previous), _) => self.select((self.selected + count - 1) % count),
            (Some(Action::Next), _) => self.select((self.selected + 1) % count),
            (Some(Action::Scroll(scroll)), _) => self.scroll(scroll),
            (Some(Action::StopJob), Some(job)) => {
                let stop = Command::StopJob { id: job.id.clone() };
                return Reaction::run(Effect::send_and_tell(stop, format!("Stopped job {}", job.id)));
            }
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let Some(jobs) = &self.jobs else { return };
        let Some(job) = jobs.get(self.selected) else { return draw_empty(frame, screen) };
        let size = Size::new(
            MAX_SIZE.width.min(screen.width.saturating_sub(4)),
            MAX_SIZE.height.min(screen.height.saturating_sub(2).max(10)),
        );
        let inside = draw_box(frame, screen, TITLE, size);
        let width = usize::from(inside.width);
        let list_rows = jobs.len().min(MAX_LISTED).min(usize::from(inside.height / 3).max(1));
        let heights = [Constraint::Length(list_rows as u16), Constraint::Length(1), Constraint::Fill(1)];
        let [list_area, divider_row, output_area] = Layout::vertical(heights).areas(inside);

        let first_listed = (self.selected + 1).saturating_sub(list_rows);
        let listed = jobs.iter().enumerate().skip(first_listed).take(list_rows);
        let lines: Vec<_> = listed.map(|(index, job)| job_row(job, index == self.selected, width)).collect();
        draw_lines(frame, list_area, &lines);
        frame.render_widget(self.divider(job, width), divider_row);

        if self.output.as_ref().is_some_and(|output| output.area != output_area) {
            self.output = None;
        }
        self.output.get_or_insert_with(|| Output::new(&job.output, output_area)).draw(frame, self.top);
    }
}

fn draw_empty(frame: &mut Frame, screen: Rect) {
    let inside = draw_box(frame, screen, TITLE, SIZE_WHEN_EMPTY);
    let text = "There are none. Servers and other long commands that the agent starts are listed here.";
    draw_lines(frame, inside, &wrap_hanging("".into(), text, styles::MUTED, inside.width.into()));
}

fn job_row(job: &JobView, is_selected: bool, width: usize) -> Line<'static> {
    let style = |default: Style| if is_selected { styles::SELECTED } else { default };
    let (mark, state) = match job.exit_code {
        None => (Span::styled(" ● ", style(styles::GOOD)), "running".to_owned()),
        Some(0) => (Span::styled(" ✓ ", style(styles::MUTED)), "done".to_owned()),
        Some(code) => (Span::styled(" ✗ ", style(styles::BAD)), format!("exit {code}")),
    };
    let name = if job.description.is_empty() { &job.command } else { &job.description };
    let label = format!("{}  {name}", job.id);
    let age = format!("{} ago", format_duration(job.seconds_since_start));
    let detail = format!("{state:<8} {age:>11} ");
    let mut line = Line::from(mark);
    line.extend(justify((&label, style(styles::TEXT)), (&detail, style(styles::MUTED)), width.saturating_sub(3)));
    line
}
