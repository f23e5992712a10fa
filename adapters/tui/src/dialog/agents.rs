//! The agents screen. It lists the sessions that are open here and those that are at work anywhere, with those that
//! need the user first.

use crush_domain::session::SessionId;
use crush_domain::worktree;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::frame::draw_box;
use super::{AgentAction, Choice, Dialog, Reaction, RootChoice};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Scope, Scroll};
use crate::pane::border::BORDER_ROWS;
use crate::pane::others;
use crate::state::SessionSummary;
use crate::theme::styles;
use crate::widgets::text::{draw_lines, justify, wrap_hanging};
use crate::widgets::text_field::TextField;

const MAX_WIDTH: u16 = 140;
/// Each agent takes one row for its title and figures, and one for what it is doing and where.
const ROWS_PER_AGENT: usize = 2;
const MIN_ROWS: usize = 4;
const EMPTY_TEXT: &str = "No agent is at work. Press n to start a task in a worktree of its own.";

#[derive(Default)]
pub(crate) struct AgentList {
    agents: Vec<SessionSummary>,
    selected: usize,
    /// Whether the user has moved the selection, which then stays on its agent as the order changes.
    has_moved: bool,
    /// The first agent in view.
    top: usize,
    /// The agent that is being steered, and the prompt for it.
    steering: Option<(SessionSummary, TextField)>,
    /// The agent that the stop key has been pressed on once. It takes two presses, so that a stray one loses no work.
    stopping: Option<SessionId>,
}

impl AgentList {
    /// Replaces the list, which must be in the order to show.
    pub(crate) fn show(&mut self, agents: Vec<SessionSummary>) {
        let selected = self.agents.get(self.selected).map(|agent| agent.session.clone());
        let followed = agents.iter().position(|agent| Some(&agent.session) == selected.as_ref());
        self.selected = if self.has_moved { followed.unwrap_or(self.selected) } else { 0 };
        self.selected = self.selected.min(agents.len().saturating_sub(1));
        self.agents = agents;
    }

    fn move_by(&mut self, steps: isize) {
        self.has_moved = true;
        self.selected = (self.selected as isize + steps).rem_euclid(self.agents.len().max(1) as isize) as usize;
    }

    fn act_on_selected(&mut self, action: Action, stopping: Option<SessionId>) -> Reaction {
        let Some(agent) = self.agents.get(self.selected).cloned() else { return Reaction::Handled };
        self.has_moved = true;
        match action {
            Action::Accept => choose(&agent, AgentAction::Open, Reaction::Done),
            Action::AnswerAgent if agent.is_waiting() => choose(&agent, AgentAction::Answer, Reaction::Done),
            Action::AnswerAgent => Reaction::Warn("That session is not waiting for an answer."),
            Action::Apply if worktree::name_of(&agent.folder).is_none() => {
                Reaction::Warn("That session has no worktree, so its changes are in your files already.")
            }
            Action::Apply if agent.has_turn() => Reaction::Warn("That session is still working."),
            Action::Apply => choose(&agent, AgentAction::Apply, Reaction::Done),
            Action::Stop if !agent.has_turn() => Reaction::Warn("That session is not working."),
            Action::Stop if stopping == agent.session => choose(&agent, AgentAction::Stop, Reaction::Stay),
            Action::Stop => {
                self.stopping = agent.session;
                Reaction::Handled
            }
            Action::Steer => {
                self.steering = Some((agent, TextField::new("")));
                Reaction::Handled
            }
            _ => Reaction::Handled,
        }
    }

    fn handle_steering(&mut self, input: &Input, action: Option<Action>) -> Reaction {
        let Some((agent, mut field)) = self.steering.take() else { return Reaction::Handled };
        match action {
            Some(Action::Back) => return Reaction::Handled,
            Some(Action::Accept) if !field.text().trim().is_empty() => {
                return choose(&agent, AgentAction::Steer(field.text()), Reaction::Stay);
            }
            Some(Action::Accept) => {}
            _ => field.handle_line_input(input),
        }
        self.steering = Some((agent, field));
        Reaction::Handled
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect) {
        let width = usize::from(area.width);
        if self.agents.is_empty() {
            return draw_lines(frame, area, &wrap_hanging("".into(), EMPTY_TEXT, styles::MUTED, width));
        }
        let fitting = (usize::from(area.height) / ROWS_PER_AGENT).max(1);
        self.top = self.top.clamp((self.selected + 1).saturating_sub(fitting), self.selected);
        let mut lines = Vec::new();
        for (position, agent) in self.agents.iter().enumerate().skip(self.top).take(fitting) {
            lines.extend(agent_lines(agent, position == self.selected, width));
        }
        draw_lines(frame, area, &lines);
    }

    fn title(&self) -> String {
        let waiting = self.agents.iter().filter(|agent| agent.is_waiting()).count();
        let working = self.agents.iter().filter(|agent| agent.has_turn()).count() - waiting;
        let cost = self.agents.iter().fold(0.0, |sum, agent| sum + agent.cost);
        format!("Agents · {waiting} waiting · {working} working · {} in all · ${cost:.2}", self.agents.len())
    }
}

fn choose(agent: &SessionSummary, action: AgentAction, reaction: fn(Choice) -> Reaction) -> Reaction {
    let Some(session) = agent.session.clone() else { return Reaction::Handled };
    reaction(RootChoice::Agent { session, folder: Some(agent.folder.clone()), action }.into())
}

fn agent_lines(agent: &SessionSummary, is_selected: bool, width: usize) -> [Line<'static>; ROWS_PER_AGENT] {
    let style = |default: Style| if is_selected { styles::SELECTED } else { default };
    let (mark, state_style) = others::mark(agent.state);
    let state = format!(" {mark} {:<8}", agent.state_name());
    let indent = state.chars().count();
    let room = width.saturating_sub(indent);
    let figures = format!("{} · ${:.2} ", agent.change, agent.cost);
    let mut first = Line::from(Span::styled(state, style(state_style)));
    first.extend(justify((&agent.title, style(styles::STRONG)), (&figures, style(styles::MUTED)), room));

    let project = worktree::in_main_checkout(&agent.folder);
    let mut place = project.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if let Some(name) = worktree::name_of(&agent.folder) {
        place += &format!(", worktree {name}");
    }
    let activity_style = if agent.is_waiting() { styles::WARNING } else { styles::MUTED };
    let mut second = Line::from(Span::raw(" ".repeat(indent)));
    second.extend(justify((&agent.activity, activity_style), (&format!("{place} "), styles::MUTED), room));
    [first, second]
}

impl Dialog for AgentList {
    fn scopes(&self) -> &'static [Scope] {
        if self.steering.is_some() { &[Scope::Entry] } else { &[Scope::Agents] }
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        if self.steering.is_some() {
            return self.handle_steering(input, action);
        }
        let Some(action) = action else { return Reaction::Handled };
        let stopping = self.stopping.take();
        match action {
            Action::Back => return Reaction::Close,
            Action::New => return Reaction::Done(Choice::Command(AppCommand::NewWorktreeSession)),
            Action::Previous => self.move_by(-1),
            Action::Next => self.move_by(1),
            Action::Scroll(Scroll::Lines(rows)) => self.move_by(rows.signum()),
            _ => return self.act_on_selected(action, stopping),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let footer_rows = if self.steering.is_some() || self.stopping.is_some() { 2 } else { 0 };
        let list_rows = (self.agents.len() * ROWS_PER_AGENT).max(MIN_ROWS).min(screen.height.into()) as u16;
        let size = Size::new(MAX_WIDTH.min(screen.width.saturating_sub(2)), list_rows + footer_rows + BORDER_ROWS);
        let inside = draw_box(frame, screen, &self.title(), size);
        let footer_row = Constraint::Length(footer_rows / 2);
        let [list, _, footer] = Layout::vertical([Constraint::Fill(1), footer_row, footer_row]).areas(inside);
        self.draw_list(frame, list);
        if let Some((_, field)) = &self.steering {
            let has_focus = true;
            field.draw(frame, footer, "What should it do?", has_focus);
        } else if self.stopping.is_some() {
            frame.render_widget(Span::styled("Press x again to stop it.", styles::WARNING), footer);
        }
    }
}
