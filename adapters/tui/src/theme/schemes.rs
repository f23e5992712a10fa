//! Colour schemes: those that are built in, and those that are read from a user's theme file.

use std::collections::BTreeMap;

use crush_domain::text::nearest;

use super::styles::{ROLE_COUNT, Role};

/// The name of the theme that is dark or light to suit the terminal's background.
pub(crate) const AUTO: &str = "auto";
pub(crate) const BUILT_IN: [&str; 4] = [AUTO, "dark", "light", "colorblind"];

/// A role's RGB colour for each kind of background.
#[derive(Clone, Copy)]
struct Variants {
    dark: u32,
    light: u32,
}

impl Variants {
    const fn pick(self, on_light: bool) -> u32 {
        if on_light { self.light } else { self.dark }
    }
}

/// Each role's name in a theme file and its default colours, in the order of [`Role`].
const DEFAULT_COLORS: [(&str, Variants); ROLE_COUNT] = [
    ("background", Variants { dark: 0x17_16_1d, light: 0xfc_fa_f7 }),
    ("text", Variants { dark: 0xe0_dd_e6, light: 0x2b_27_33 }),
    ("muted", Variants { dark: 0x92_8e_a0, light: 0x6e_68_79 }),
    ("subtle", Variants { dark: 0x45_42_54, light: 0xc9_c3_c9 }),
    ("accent", Variants { dark: 0xff_91_52, light: 0xc2_48_0a }),
    ("glow", Variants { dark: 0xff_62_a5, light: 0xc0_1f_72 }),
    ("code", Variants { dark: 0x6c_d3_de, light: 0x0a_70_80 }),
    ("good", Variants { dark: 0x74_d6_8f, light: 0x1c_75_38 }),
    ("warning", Variants { dark: 0xf2_c7_5c, light: 0x8a_62_00 }),
    ("bad", Variants { dark: 0xff_70_78, light: 0xc4_26_36 }),
    ("keyword", Variants { dark: 0xe8_8c_e0, light: 0x9c_27_94 }),
    ("string", Variants { dark: 0xa4_d9_82, light: 0x3b_70_14 }),
    ("number", Variants { dark: 0xff_ad_72, light: 0xad_4a_08 }),
    ("comment", Variants { dark: 0x8a_86_9b, light: 0x73_6d_7e }),
    ("function", Variants { dark: 0x82_b4_ff, light: 0x1f_58_c4 }),
    ("type", Variants { dark: 0xf0_d0_7c, light: 0x7d_5c_00 }),
    ("panel", Variants { dark: 0x21_20_2a, light: 0xf2_ee_e9 }),
    ("selection", Variants { dark: 0x4a_3f_6b, light: 0xd6_cd_f2 }),
    ("added", Variants { dark: 0x1a_30_26, light: 0xe2_f4_e3 }),
    ("added_word", Variants { dark: 0x24_52_38, light: 0xb4_e5_ba }),
    ("removed", Variants { dark: 0x38_1e_26, light: 0xfc_e6_e5 }),
    ("removed_word", Variants { dark: 0x63_29_35, light: 0xf7_bd_bd }),
];

/// The colours that the colourblind theme changes. Blue and orange stay apart in every common kind of colour
/// blindness, where green and red do not.
const COLORBLIND_COLORS: [(Role, Variants); 9] = [
    (Role::Accent, Variants { dark: 0xc0_a8_ff, light: 0x5f_3d_c4 }),
    (Role::Glow, Variants { dark: 0x6c_b8_ff, light: 0x00_62_b0 }),
    (Role::Good, Variants { dark: 0x6c_b8_ff, light: 0x00_62_b0 }),
    (Role::Bad, Variants { dark: 0xff_9a_3d, light: 0xa8_48_00 }),
    (Role::String, Variants { dark: 0x9a_d8_f5, light: 0x0a_66_8a }),
    (Role::Added, Variants { dark: 0x17_2b_45, light: 0xdf_ed_fc }),
    (Role::AddedWord, Variants { dark: 0x1f_47_7a, light: 0xb0_d4_f8 }),
    (Role::Removed, Variants { dark: 0x3a_28_14, light: 0xfd_ec_d4 }),
    (Role::RemovedWord, Variants { dark: 0x63_40_14, light: 0xf8_cf_96 }),
];

/// The keys of Crush 1.0's theme files, with ours for the same colours.
const CRUSH_ONE_COLORS: [(&str, &str); 8] = [
    ("primary", "accent"),
    ("secondary", "glow"),
    ("bg_base", "background"),
    ("fg_base", "text"),
    ("fg_muted", "muted"),
    ("fg_subtle", "subtle"),
    ("success", "good"),
    ("error", "bad"),
];

/// An RGB colour for every role.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ColorScheme {
    colors: [u32; ROLE_COUNT],
    /// Whether red and green must also be avoided on a terminal that has too few colours to use the scheme.
    pub(super) is_colorblind: bool,
}

impl ColorScheme {
    /// Returns the built-in scheme with this name, if there is one. `on_light` says whether the terminal's background
    /// is light.
    pub(crate) fn built_in(name: &str, on_light: bool) -> Option<Self> {
        match name {
            "" | AUTO => Some(Self::default_for(on_light)),
            "dark" | "light" => Some(Self::default_for(name == "light")),
            "colorblind" | "colourblind" => Some(Self::colorblind(on_light)),
            // These are the names of Crush 1.0's themes, for which our own dark or light one stands.
            "charmtone-panther" | "gruvbox-dark" | "keanu" | "kitt" | "rose-pine" | "rose-pine-moon" => {
                Some(Self::default_for(false))
            }
            "rose-pine-dawn" => Some(Self::default_for(true)),
            _ => None,
        }
    }

    /// Returns the default scheme for a light or a dark background.
    pub(crate) fn default_for(on_light: bool) -> Self {
        Self { colors: DEFAULT_COLORS.map(|(_, variants)| variants.pick(on_light)), is_colorblind: false }
    }

    fn colorblind(on_light: bool) -> Self {
        let mut scheme = Self { is_colorblind: true, ..Self::default_for(on_light) };
        for (role, variants) in COLORBLIND_COLORS {
            scheme.colors[role as usize] = variants.pick(on_light);
        }
        scheme
    }

    /// Builds a scheme from a theme file, and adds a message to `errors` for each mistake in it. A colour that is
    /// missing or wrong comes from the theme named by `base`, or else from the default that suits the background.
    pub(crate) fn from_file(file: &BTreeMap<String, String>, on_light: bool, errors: &mut Vec<String>) -> Self {
        let background = file.get("background").or(file.get("bg_base")).and_then(|text| parse_hex_color(text));
        let on_light = background.map_or(on_light, is_light);
        let base = file.get("base").map(|name| name.trim().to_lowercase()).unwrap_or_default();
        let mut scheme = match Self::built_in(&base, on_light) {
            Some(scheme) => scheme,
            None => {
                errors.push(format!("base is \"{base}\"; use one of {}", BUILT_IN.join(", ")));
                Self::default_for(on_light)
            }
        };
        for (key, value) in file {
            if key == "base" || key == "$schema" {
                continue;
            }
            if let Err(error) = scheme.set_color(key, value) {
                errors.push(error);
            }
        }
        scheme
    }

    /// Applies one key and value of a theme file, or says what is wrong with them.
    fn set_color(&mut self, key: &str, value: &str) -> Result<(), String> {
        let names = DEFAULT_COLORS.map(|(name, _)| name);
        let name = key.replace('-', "_");
        let name = CRUSH_ONE_COLORS.iter().find(|(theirs, _)| *theirs == name).map_or(&*name, |(_, ours)| ours);
        let Some(index) = names.iter().position(|known| *known == name) else {
            return Err(match nearest(key, names) {
                Some(suggestion) => format!("there is no colour \"{key}\"; did you mean \"{suggestion}\"?"),
                None => format!("there is no colour \"{key}\"; use one of {}", names.join(", ")),
            });
        };
        let Some(rgb) = parse_hex_color(value) else {
            return Err(format!("{key} is \"{value}\"; write a colour as #rrggbb"));
        };
        self.colors[index] = rgb;
        Ok(())
    }

    pub(super) fn rgb(&self, role: Role) -> u32 {
        self.colors[role as usize]
    }
}

/// Parses `#rrggbb` or `#rgb`. The `#` may be left out.
fn parse_hex_color(text: &str) -> Option<u32> {
    let digits = text.trim().trim_start_matches('#');
    let digits: String = if digits.len() == 3 { digits.chars().flat_map(|c| [c, c]).collect() } else { digits.into() };
    // `from_str_radix` would accept a leading plus sign.
    if digits.len() != 6 || digits.starts_with('+') {
        return None;
    }
    u32::from_str_radix(&digits, 16).ok()
}

/// Whether an RGB colour looks lighter than a middle grey.
pub(crate) fn is_light(color: u32) -> bool {
    let [_, r, g, b] = color.to_be_bytes().map(u32::from);
    299 * r + 587 * g + 114 * b > 128_000
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the contrast ratio of two colours, as WCAG 2 defines it.
    fn contrast(one: u32, other: u32) -> f64 {
        luminance(one).max(luminance(other)) / luminance(one).min(luminance(other))
    }

    fn luminance(color: u32) -> f64 {
        let [_, r, g, b] = color.to_be_bytes().map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
        0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
    }

    #[test]
    fn all_text_stands_out_from_its_background() {
        for (name, on_light) in [(AUTO, false), (AUTO, true), ("colorblind", false), ("colorblind", true)] {
            let scheme = ColorScheme::built_in(name, on_light).unwrap();
            for role in Role::ALL {
                if role.is_highlight() || matches!(role, Role::Background | Role::Subtle) {
                    continue;
                }
                let contrast_on = |background| contrast(scheme.rgb(role), scheme.rgb(background));
                assert!(contrast_on(Role::Background) >= 4.5, "{name} {on_light} {role:?}");
                assert!(contrast_on(Role::Panel) >= 4.2, "{name} {on_light} {role:?}");
            }
        }
    }

    #[test]
    fn a_file_changes_what_it_names_and_its_mistakes_are_reported() {
        let pairs = [("background", " #FFF"), ("added-word", "010203"), ("acent", "#000"), ("text", "red")];
        let file = pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let mut expected = ColorScheme::built_in("light", false).unwrap();
        expected.colors[Role::Background as usize] = 0xff_ff_ff;
        expected.colors[Role::AddedWord as usize] = 0x01_02_03;

        let mut errors = Vec::new();
        assert_eq!(ColorScheme::from_file(&file, false, &mut errors), expected);
        let expected_errors =
            ["there is no colour \"acent\"; did you mean \"accent\"?", "text is \"red\"; write a colour as #rrggbb"];
        assert_eq!(errors, expected_errors);
    }
}
