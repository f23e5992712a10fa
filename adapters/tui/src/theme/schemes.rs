//! The colours of the built-in themes, and reading a user's own.

use std::collections::BTreeMap;

use crush_domain::text::nearest;

use crate::theme::styles::{ROLES, Role};

pub(crate) const AUTO: &str = "auto";
pub(crate) const BUILT_IN: [&str; 4] = [AUTO, "dark", "light", "colorblind"];

/// The name in a theme file, the colour on a dark ground and the colour on a light one, in the order of the roles.
const COLORS: [(&str, u32, u32); ROLES] = [
    ("background", 0x17_16_1d, 0xfc_fa_f7),
    ("text", 0xe0_dd_e6, 0x2b_27_33),
    ("muted", 0x92_8e_a0, 0x6e_68_79),
    ("subtle", 0x45_42_54, 0xc9_c3_c9),
    ("accent", 0xff_91_52, 0xc2_48_0a),
    ("glow", 0xff_62_a5, 0xc0_1f_72),
    ("code", 0x6c_d3_de, 0x0a_70_80),
    ("good", 0x74_d6_8f, 0x1c_75_38),
    ("warning", 0xf2_c7_5c, 0x8a_62_00),
    ("bad", 0xff_70_78, 0xc4_26_36),
    ("keyword", 0xe8_8c_e0, 0x9c_27_94),
    ("string", 0xa4_d9_82, 0x3b_70_14),
    ("number", 0xff_ad_72, 0xad_4a_08),
    ("comment", 0x8a_86_9b, 0x73_6d_7e),
    ("function", 0x82_b4_ff, 0x1f_58_c4),
    ("type", 0xf0_d0_7c, 0x7d_5c_00),
    ("panel", 0x21_20_2a, 0xf2_ee_e9),
    ("selection", 0x4a_3f_6b, 0xd6_cd_f2),
    ("added", 0x1a_30_26, 0xe2_f4_e3),
    ("added_word", 0x24_52_38, 0xb4_e5_ba),
    ("removed", 0x38_1e_26, 0xfc_e6_e5),
    ("removed_word", 0x63_29_35, 0xf7_bd_bd),
];

/// Blue and orange stay apart in every common kind of colour blindness, where green and red do not.
const COLORBLIND: [(Role, u32, u32); 9] = [
    (Role::Accent, 0xc0_a8_ff, 0x5f_3d_c4),
    (Role::Glow, 0x6c_b8_ff, 0x00_62_b0),
    (Role::Good, 0x6c_b8_ff, 0x00_62_b0),
    (Role::Bad, 0xff_9a_3d, 0xa8_48_00),
    (Role::String, 0x9a_d8_f5, 0x0a_66_8a),
    (Role::Added, 0x17_2b_45, 0xdf_ed_fc),
    (Role::AddedWord, 0x1f_47_7a, 0xb0_d4_f8),
    (Role::Removed, 0x3a_28_14, 0xfd_ec_d4),
    (Role::RemovedWord, 0x63_40_14, 0xf8_cf_96),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ColorScheme {
    pub colors: [u32; ROLES],
    pub is_colorblind: bool,
}

impl ColorScheme {
    /// `None` for a name that is not built in.
    pub(crate) fn built_in(name: &str, on_light: bool) -> Option<Self> {
        let is_light = match name {
            "" | AUTO | "colorblind" | "colourblind" => on_light,
            "dark" | "light" => name == "light",
            _ => return None,
        };
        let mut scheme = Self::default_for(is_light);
        if name.ends_with("blind") {
            scheme.is_colorblind = true;
            for (role, dark, light) in COLORBLIND {
                scheme.colors[role as usize] = if is_light { light } else { dark };
            }
        }
        Some(scheme)
    }

    pub(crate) fn default_for(is_light: bool) -> Self {
        Self { colors: COLORS.map(|(_, dark, light)| if is_light { light } else { dark }), is_colorblind: false }
    }

    /// What a file lacks or gets wrong comes from its `base`, or else from the theme that suits its background.
    pub(crate) fn from_file(file: &BTreeMap<String, String>, on_light: bool, faults: &mut Vec<String>) -> Self {
        let on_light = file.get("background").and_then(|text| hex(text)).map_or(on_light, is_light);
        let base = file.get("base").map_or_else(String::new, |name| name.trim().to_lowercase());
        let mut scheme = Self::built_in(&base, on_light).unwrap_or_else(|| {
            faults.push(format!("base is \"{base}\"; use one of {}", BUILT_IN.join(", ")));
            Self::default_for(on_light)
        });
        let names = COLORS.map(|color| color.0);
        for (key, value) in file.iter().filter(|(key, _)| !matches!(key.as_str(), "base" | "$schema")) {
            match (names.iter().position(|name| *name == key.replace('-', "_")), hex(value)) {
                (Some(role), Some(color)) => scheme.colors[role] = color,
                (Some(_), None) => faults.push(format!("{key} is \"{value}\"; write a colour as #rrggbb")),
                (None, _) => faults.push(match nearest(key, names) {
                    Some(meant) => format!("there is no colour \"{key}\"; did you mean \"{meant}\"?"),
                    None => format!("there is no colour \"{key}\"; use one of {}", names.join(", ")),
                }),
            }
        }
        scheme
    }
}

fn hex(text: &str) -> Option<u32> {
    let digits = text.trim().trim_start_matches('#');
    let digits: String = if digits.len() == 3 { digits.chars().flat_map(|c| [c, c]).collect() } else { digits.into() };
    u32::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 6 && !digits.starts_with('+'))
}

pub(crate) fn is_light(color: u32) -> bool {
    let [_, r, g, b] = color.to_be_bytes().map(u32::from);
    299 * r + 587 * g + 114 * b > 128_000
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As WCAG 2 defines it.
    fn contrast(one: u32, other: u32) -> f64 {
        let luminance = |color: u32| {
            let [_, r, g, b] = color.to_be_bytes().map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
            0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
        };
        luminance(one).max(luminance(other)) / luminance(one).min(luminance(other))
    }

    #[test]
    fn all_text_stands_out_from_its_ground() {
        for (name, on_light) in [(AUTO, false), (AUTO, true), ("colorblind", false), ("colorblind", true)] {
            let colors = ColorScheme::built_in(name, on_light).unwrap().colors;
            for role in (Role::Text as usize..=Role::Type as usize).filter(|&role| role != Role::Subtle as usize) {
                let on = |ground: Role| contrast(colors[role], colors[ground as usize]);
                assert!(on(Role::Background) >= 4.5 && on(Role::Panel) >= 4.2, "{name} {on_light} {}", COLORS[role].0);
            }
        }
    }

    #[test]
    fn a_file_changes_what_it_names_and_its_faults_are_told() {
        let pairs = [("background", " #FFF"), ("added-word", "010203"), ("acent", "#000"), ("text", "red")];
        let (file, mut faults) = (pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into(), Vec::new());
        let mut expected = ColorScheme::default_for(true);
        (expected.colors[0], expected.colors[Role::AddedWord as usize]) = (0xff_ff_ff, 0x01_02_03);
        assert_eq!(ColorScheme::from_file(&file, false, &mut faults), expected);
        let told =
            ["there is no colour \"acent\"; did you mean \"accent\"?", "text is \"red\"; write a colour as #rrggbb"];
        assert_eq!(faults, told);
    }
}
