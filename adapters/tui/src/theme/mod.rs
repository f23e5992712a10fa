//! Themes. Everything is drawn in the roles of [`styles`], and a [`Theme`] then replaces the roles in the finished
//! frame with colours that this terminal can show.

mod schemes;
pub(crate) mod styles;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Style};

pub(crate) use self::schemes::{AUTO, BUILT_IN, ColorScheme, is_light};
use self::styles::{BLEND_STEPS, ROLE_COUNT, Role};
use crate::options::Colors;

/// The style for each role, followed by the style for each step of [`styles::blend`].
type Palette = [Style; ROLE_COUNT + BLEND_STEPS];

/// A colour scheme, fitted to the colours that the terminal has.
pub(crate) struct Theme {
    palette: Palette,
    /// The text colour of a cell that has no role.
    foreground: Color,
    /// The background of a cell that has no role.
    background: Color,
    colors: Colors,
}

impl Theme {
    /// If `transparent` is set, plain text and its background keep the terminal's own colours.
    pub(crate) fn new(scheme: &ColorScheme, colors: Colors, transparent: bool) -> Self {
        let uses_scheme = matches!(colors, Colors::Indexed | Colors::True);
        let palette = if uses_scheme {
            scheme_palette(scheme, colors)
        } else if scheme.is_colorblind {
            basic_palette(colors, Color::Blue, Color::Yellow)
        } else {
            basic_palette(colors, Color::Green, Color::Red)
        };
        let mut theme = Self { palette, foreground: Color::Reset, background: Color::Reset, colors };
        if uses_scheme && !transparent {
            theme.foreground = role_color(scheme, Role::Text, colors);
            theme.background = role_color(scheme, Role::Background, colors);
        }
        theme
    }

    /// Makes a theme with at most the terminal's own sixteen colours, which suit its background whatever that is.
    pub(crate) fn basic(colors: Colors) -> Self {
        let colors = colors.min(Colors::Basic);
        let palette = basic_palette(colors, Color::Green, Color::Red);
        Self { palette, foreground: Color::Reset, background: Color::Reset, colors }
    }

    /// Replaces the roles in a finished frame with real colours.
    pub(crate) fn apply(&self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            self.apply_to_cell(cell);
        }
    }

    /// An indexed colour stands for a role. An RGB colour is a real one, as in the preview of an image.
    fn apply_to_cell(&self, cell: &mut Cell) {
        let foreground = std::mem::replace(&mut cell.fg, self.foreground);
        let background = std::mem::replace(&mut cell.bg, self.background);
        match foreground {
            Color::Indexed(role) => {
                cell.set_style(self.palette[usize::from(role)]);
            }
            Color::Rgb(..) => cell.fg = nearest_color(foreground, self.colors),
            _ => {}
        }
        match background {
            Color::Indexed(role) => {
                cell.set_style(self.palette[usize::from(role)]);
            }
            Color::Rgb(..) => cell.bg = nearest_color(background, self.colors),
            _ => {}
        }
    }
}

/// Makes the palette for a terminal with 256 colours or more.
fn scheme_palette(scheme: &ColorScheme, colors: Colors) -> Palette {
    let mut palette = [Style::new(); ROLE_COUNT + BLEND_STEPS];
    for role in Role::ALL {
        let color = role_color(scheme, role, colors);
        palette[role as usize] = if role.is_highlight() { Style::new().bg(color) } else { Style::new().fg(color) };
    }
    for step in 0..BLEND_STEPS {
        let rgb = mix(scheme.rgb(Role::Accent), scheme.rgb(Role::Glow), step);
        palette[ROLE_COUNT + step] = Style::new().fg(nearest_color(Color::from_u32(rgb), colors));
    }
    if colors == Colors::Indexed {
        // Among 256 colours, the nearest to a diff's faint background is a grey. The colour of the text must
        // therefore tell added lines from removed ones.
        let added = palette[Role::Added as usize].fg(role_color(scheme, Role::Good, colors));
        let removed = palette[Role::Removed as usize].fg(role_color(scheme, Role::Bad, colors));
        palette[Role::Added as usize] = added;
        palette[Role::AddedWord as usize] = added.underlined();
        palette[Role::Removed as usize] = removed;
        palette[Role::RemovedWord as usize] = removed.underlined();
    }
    palette
}

/// Makes the palette for a terminal with sixteen colours or none. The user chose those sixteen to suit their
/// background, so no scheme applies and no background is painted.
fn basic_palette(colors: Colors, good: Color, bad: Color) -> Palette {
    let colored = |color| if colors == Colors::None { Style::new() } else { Style::new().fg(color) };
    let accent = colored(Color::Magenta);
    let good = colored(good);
    let bad = colored(bad);
    // Every step of a blend keeps the accent's style.
    let mut palette = [accent; ROLE_COUNT + BLEND_STEPS];
    for role in Role::ALL {
        palette[role as usize] = match role {
            Role::Background | Role::Text | Role::Panel => Style::new(),
            Role::Muted | Role::Subtle | Role::Comment => Style::new().dim(),
            Role::Selection => Style::new().reversed(),
            Role::Good | Role::String | Role::Added => good,
            Role::Bad | Role::Removed => bad,
            Role::AddedWord => good.underlined(),
            Role::RemovedWord => bad.underlined(),
            Role::Code | Role::Function => colored(Color::Cyan),
            Role::Warning | Role::Number | Role::Type => colored(Color::Yellow),
            Role::Accent | Role::Glow | Role::Keyword => accent,
        };
    }
    palette
}

fn role_color(scheme: &ColorScheme, role: Role, colors: Colors) -> Color {
    nearest_color(Color::from_u32(scheme.rgb(role)), colors)
}

/// Returns the RGB colour that lies `step` of [`BLEND_STEPS`] steps along the way between two others.
fn mix(from: u32, to: u32, step: usize) -> u32 {
    let from = from.to_be_bytes().map(usize::from);
    let to = to.to_be_bytes().map(usize::from);
    let channel = |index: usize| ((from[index] * (BLEND_STEPS - step) + to[index] * step) / BLEND_STEPS) as u8;
    u32::from_be_bytes(std::array::from_fn(channel))
}

/// Returns the colour closest to `color` among those that the terminal has.
fn nearest_color(color: Color, colors: Colors) -> Color {
    match (color, colors) {
        (Color::Rgb(r, g, b), Colors::Indexed) => Color::Indexed(anstyle_lossy::rgb_to_xterm((r, g, b).into()).0),
        (Color::Rgb(r, g, b), Colors::Basic) => {
            Color::Indexed(anstyle_lossy::rgb_to_ansi((r, g, b).into(), anstyle_lossy::palette::VGA) as u8)
        }
        (_, Colors::None) => Color::Reset,
        _ => color,
    }
}
