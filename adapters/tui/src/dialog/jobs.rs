//! The commands that go on in the background, and what the selected one has printed.

use std::ops::Range;

use crush_ports::protocol::{Command, JobView};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use crate::dialog::{Dialog, Reaction, draw_box};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::text::{
    Wrap, display_width, draw_lines, format_duration, justify, plain_output, sanitize, shorten, wrap_hanging,
    wrap_ranges,
};

const TITLE: &str = "Background jobs";
const SIZE: (u16, u16) = (110, 32);
const MOST_LISTED: usize = 8;

#[derive(Default)]
pub(crate) struct Jobs {
    /// Newest first; `None` until they arrive.
    jobs: Option<Vec<JobView>>,
    selected: usize,
    /// Laid out again only when the text or the width changes.
    output: Option<Output>,
    /// The first row shown, or `None` to follow the end.
    top: Option<usize>,
}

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

    fn last_top(&self) -> usize {
        self.rows.len().saturating_sub(self.area.height.into())
    }
}

impl Jobs {
    /// The selection stays on its job.
    pub(crate) fn show(&mut self, mut jobs: Vec<JobView>) {
        jobs.reverse();
        let kept = self.job().and_then(|old| jobs.iter().position(|job| job.id == old.id));
        match kept {
            Some(index) if self.job().is_some_and(|old| old.output == jobs[index].output) => self.selected = index,
            Some(index) => (self.selected, self.output) = (index, None),
            None => self.select(jobs.iter().position(|job| job.exit_code.is_none()).unwrap_or(0)),
        }
        self.jobs = Some(jobs);
    }

    fn job(&self) -> Option<&JobView> {
        self.jobs.as_ref()?.get(self.selected)
    }

    fn select(&mut self, index: usize) {
        (self.selected, self.output, self.top) = (index, None, None);
    }
}

fn row(job: &JobView, is_selected: bool, width: usize) -> Line<'static> {
    let (mark, style, state) = match job.exit_code {
        None => (" ● ", styles::GOOD, "running".to_owned()),
        Some(0) => (" ✓ ", styles::MUTED, "done".to_owned()),
        Some(code) => (" ✗ ", styles::BAD, format!("exit {code}")),
    };
    let styles = if is_selected { [styles::SELECTED; 3] } else { [style, styles::TEXT, styles::MUTED] };
    let name = if job.description.is_empty() { &job.command } else { &job.description };
    let facts = format!("{state:<8} {:>11} ", format!("{} ago", format_duration(job.seconds_since_start)));
    let mut line = Line::from(Span::styled(mark, styles[0]));
    line.extend(justify((&format!("{}  {name}", job.id), styles[1]), (&facts, styles[2]), width.saturating_sub(3)));
    line
}

impl Dialog for Jobs {
    fn scopes(&self) -> &'static [Scope] {
        match self.job() {
            Some(JobView { exit_code: None, .. }) => &[Scope::RunningJob, Scope::Jobs],
            _ => &[Scope::Jobs],
        }
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let count = self.jobs.as_ref().map_or(0, Vec::len).max(1);
        match (self.action(input), self.job(), &self.output) {
            (Some(Action::Back), ..) => return Reaction::Close,
            (Some(Action::Previous), ..) => self.select((self.selected + count - 1) % count),
            (Some(Action::Next), ..) => self.select((self.selected + 1) % count),
            (Some(Action::Scroll(scroll)), _, Some(output)) => {
                let rows = scroll.rows(output.area.height.into());
                let top = self.top.unwrap_or(output.last_top()).saturating_add_signed(rows);
                self.top = (top < output.last_top()).then_some(top);
            }
            (Some(Action::StopJob), Some(job), _) => {
                let (news, stop) = (format!("Stopped job {}", job.id), Command::StopJob { id: job.id.clone() });
                return Reaction::Stay(Box::new(|app| app.send_and_tell(stop, news)));
            }
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let Some(jobs) = &self.jobs else { return };
        let Some(job) = jobs.get(self.selected) else {
            let inside = draw_box(frame, screen, TITLE, (60, 4));
            let text = "There are none. Servers and other long commands that the agent starts are listed here.";
            return draw_lines(frame, inside, &wrap_hanging("".into(), text, styles::MUTED, inside.width.into()));
        };
        let size = (SIZE.0.min(screen.width.saturating_sub(4)), SIZE.1.min(screen.height.saturating_sub(2).max(10)));
        let inside = draw_box(frame, screen, TITLE, size);
        let width = usize::from(inside.width);
        let listed = jobs.len().min(MOST_LISTED).min(usize::from(inside.height / 3).max(1));
        let heights = [Constraint::Length(listed as u16), Constraint::Length(1), Constraint::Fill(1)];
        let [list, rule, area] = Layout::vertical(heights).areas(inside);

        let visible = jobs.iter().enumerate().skip((self.selected + 1).saturating_sub(listed)).take(listed);
        let lines: Vec<_> = visible.map(|(index, job)| row(job, index == self.selected, width)).collect();
        draw_lines(frame, list, &lines);

        let command = format!("$ {} ", shorten(&job.command, width.saturating_sub(16)));
        let more = if self.top.is_some() { " ↓ more" } else { "" };
        let dashes = "─".repeat(width.saturating_sub(3 + display_width(&command) + display_width(more)));
        let parts =
            [("── ", styles::SUBTLE), (&command, styles::CODE), (&dashes, styles::SUBTLE), (more, styles::ACCENT)];
        frame.render_widget(Line::from_iter(parts.map(|(text, style)| Span::styled(text, style))), rule);

        self.output.take_if(|output| output.area != area);
        let output = self.output.get_or_insert_with(|| Output::new(&job.output, area));
        if output.text.is_empty() {
            return frame.render_widget(Span::styled("No output", styles::MUTED), area);
        }
        let visible = output.rows.iter().skip(self.top.unwrap_or(usize::MAX).min(output.last_top()));
        for (row, area) in visible.zip(area.rows()) {
            frame.render_widget(Span::styled(&output.text[row.clone()], styles::TEXT), area);
        }
    }
}
