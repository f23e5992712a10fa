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
    /// Rules and gutters.
    pub subtle: Style,
    /// The background of code blocks, chips and pills. Like those of diffs, it is empty while the
    /// terminal's own background is unknown.
    pub panel: Style,
    pub added: Style,
    pub removed: Style,
    pub added_word: Style,
    pub removed_word: Style,
    pub selection: Style,
    /// Search hits.
    pub matched: Style,
    pub link: Style,
    pub shell: Style,
    pub syntax: Syntax,
    /// Changes with the theme, for caches to key on.
    pub revision: u32,
    true_color: bool,
    no_color: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Syntax {
    pub keyword: Style,
    pub string: Style,
    pub number: Style,
    pub comment: Style,
    pub function: Style,
    pub kind: Style,
    pub constant: Style,
    pub punctuation: Style,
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
            subtle: accent,
            panel: Style::new(),
            added: Style::new(),
            removed: Style::new(),
            added_word: Style::new().underlined(),
            removed_word: Style::new().underlined(),
            selection: Style::new().reversed(),
            matched: accent.reversed(),
            link: accent.underlined(),
            shell: accent,
            syntax: Syntax {
                keyword: accent,
                string: accent,
                number: accent,
                comment: accent,
                function: accent,
                kind: accent,
                constant: accent,
                punctuation: accent,
            },
            revision: 0,
            true_color: options.true_color,
            no_color: options.no_color,
        }
    }

    /// The nearest colour that the terminal shows, if it shows any.
    pub(crate) fn rgb(&self, r: u8, g: u8, b: u8) -> Option<Color> {
        let level = |value: u8| value.saturating_sub(35) / 40;
        (!self.no_color).then(|| {
            if self.true_color {
                Color::Rgb(r, g, b)
            } else {
                Color::Indexed(16 + 36 * level(r) + 6 * level(g) + level(b))
            }
        })
    }
}
