//! Every colour and mark of the interface.

use ratatui::style::{Color, Style};

use crate::Options;

pub(crate) const LOGO: [&str; 3] = ["╭─╴ ╭─╮ ╷ ╷ ╭─╴ ╷ ╷", "│   ├┬╯ │ │ ╰─╮ ├─┤", "╰─╴ ╵╰╴ ╰─╯ ╶─╯ ╵ ╵"];
pub(crate) const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

/// The background is never painted and every colour is of middle brightness, so that one theme
/// reads on dark and light terminals without asking which this is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Theme {
    pub text: Style,
    pub strong: Style,
    pub muted: Style,
    pub accent: Style,
    pub code: Style,
    pub good: Style,
    pub warning: Style,
    pub bad: Style,
    pub selected: Style,
}

impl Theme {
    pub(crate) fn new(options: &Options) -> Self {
        let color = |rgb: u32, index: u8| match (options.no_color, options.true_color) {
            (true, _) => Style::new(),
            (false, true) => Style::new().fg(Color::from_u32(rgb)),
            (false, false) => Style::new().fg(Color::Indexed(index)),
        };
        let accent = color(0xd2_6f_2c, 166);
        Self {
            text: Style::new(),
            strong: Style::new().bold(),
            muted: if options.no_color { Style::new().dim() } else { color(0x82_82_86, 244) },
            accent,
            code: color(0x2b_93_a6, 31),
            good: color(0x3d_9a_50, 71),
            warning: color(0xb0_86_10, 136),
            bad: color(0xe0_52_52, 167),
            selected: accent.reversed().bold(),
        }
    }
}
