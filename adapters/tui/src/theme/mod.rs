//! Turns the roles in a finished frame into the colours that this terminal has.

mod schemes;
pub(crate) mod styles;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Style};

pub(crate) use self::schemes::{AUTO, BUILT_IN, ColorScheme, is_light};
use crate::Colors;
use crate::theme::styles::{BLENDS, ROLES, Role};

pub(crate) struct Theme {
    /// What each role and blend adds to a cell.
    styles: [Style; ROLES + BLENDS],
    /// For cells that name no colour.
    plain: (Color, Color),
    colors: Colors,
}

impl Theme {
    /// With `transparent`, plain text and its ground are the terminal's own.
    pub(crate) fn new(scheme: &ColorScheme, colors: Colors, transparent: bool) -> Self {
        let color = |index: usize| match index.checked_sub(ROLES) {
            Some(step) => mix(scheme.colors[Role::Accent as usize], scheme.colors[Role::Glow as usize], step),
            None => scheme.colors[index],
        };
        let is_rich = matches!(colors, Colors::Indexed | Colors::True);
        let shown = |index| nearest(Color::from_u32(color(index)), colors);
        let style = |index| match index {
            _ if !is_rich => plain_style(index, scheme.is_colorblind, colors),
            _ if (Role::Panel as usize..ROLES).contains(&index) => Style::new().bg(shown(index)),
            _ => Style::new().fg(shown(index)),
        };
        let mut styles = std::array::from_fn(style);
        if colors == Colors::Indexed {
            // The nearest to a faint tint is a grey, so there the text tells the two sides apart.
            for (ground, text) in [(Role::Added, Role::Good), (Role::Removed, Role::Bad)] {
                styles[ground as usize].fg = Some(shown(text as usize));
                styles[ground as usize + 1] = styles[ground as usize].underlined();
            }
        }
        let plain = [Role::Text, Role::Background].map(|role| shown(role as usize));
        Self { styles, plain: if is_rich && !transparent { plain.into() } else { Default::default() }, colors }
    }

    /// A theme with at most the terminal's own sixteen colours, which suit its background whatever that is.
    pub(crate) fn basic(colors: Colors) -> Self {
        Self::new(&ColorScheme::default_for(false), colors.min(Colors::Basic), true)
    }

    pub(crate) fn apply(&self, buffer: &mut Buffer) {
        buffer.content.iter_mut().for_each(|cell| self.paint_cell(cell));
    }

    fn paint_cell(&self, cell: &mut Cell) {
        let (fg, bg) = (cell.fg, cell.bg);
        (cell.fg, cell.bg) = self.plain;
        match fg {
            Color::Indexed(role) => _ = cell.set_style(self.styles[usize::from(role)]),
            Color::Rgb(..) => cell.fg = nearest(fg, self.colors),
            _ => {}
        }
        match bg {
            Color::Indexed(role) => _ = cell.set_style(self.styles[usize::from(role)]),
            Color::Rgb(..) => cell.bg = nearest(bg, self.colors),
            _ => {}
        }
    }
}

fn mix(from: u32, to: u32, step: usize) -> u32 {
    let (from, to) = (from.to_be_bytes().map(usize::from), to.to_be_bytes().map(usize::from));
    u32::from_be_bytes(std::array::from_fn(|at| ((from[at] * (BLENDS - step) + to[at] * step) / BLENDS) as u8))
}

fn nearest(color: Color, colors: Colors) -> Color {
    match (color, colors) {
        (Color::Rgb(r, g, b), Colors::Indexed) => Color::Indexed(anstyle_lossy::rgb_to_xterm((r, g, b).into()).0),
        (Color::Rgb(r, g, b), Colors::Basic) => {
            Color::Indexed(anstyle_lossy::rgb_to_ansi((r, g, b).into(), anstyle_lossy::palette::VGA) as u8)
        }
        (_, Colors::None) => Color::Reset,
        _ => color,
    }
}

/// The user chose the sixteen colours to suit their background, so no theme applies and no ground is painted.
fn plain_style(index: usize, is_colorblind: bool, colors: Colors) -> Style {
    let text = |color| if colors == Colors::None { Style::new() } else { Style::new().fg(color) };
    let (good, bad) = if is_colorblind { (Color::Blue, Color::Yellow) } else { (Color::Green, Color::Red) };
    let is = |roles: &[Role]| roles.iter().any(|&role| role as usize == index);
    match index {
        _ if is(&[Role::Background, Role::Text, Role::Panel]) => Style::new(),
        _ if is(&[Role::Muted, Role::Subtle, Role::Comment]) => Style::new().dim(),
        _ if is(&[Role::Selection]) => Style::new().reversed(),
        _ if is(&[Role::Good, Role::String, Role::Added]) => text(good),
        _ if is(&[Role::Bad, Role::Removed]) => text(bad),
        _ if is(&[Role::AddedWord]) => text(good).underlined(),
        _ if is(&[Role::RemovedWord]) => text(bad).underlined(),
        _ if is(&[Role::Code, Role::Function]) => text(Color::Cyan),
        _ if is(&[Role::Warning, Role::Number, Role::Type]) => text(Color::Yellow),
        _ => text(Color::Magenta),
    }
}
