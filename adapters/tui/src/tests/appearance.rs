//! Tests of themes, and the colours that each terminal gets.

use crush_domain::settings::preferences::Preference;
use ratatui::style::Color;

use super::samples::*;
use super::*;
use crate::Colors;
use crate::input::Report;
use crate::theme::is_light;

async fn in_true_color(preferences: Preferences) -> (User, Engine) {
    start_with(Options { colors: Colors::True, ..options() }, WorkspaceView { preferences, ..workspace() }).await
}

fn own_theme(name: &str, file: &[(&str, &str)]) -> Preferences {
    let file = file.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    Preferences { theme: name.into(), themes: [("Mine".into(), file)].into(), ..Preferences::default() }
}

fn has_light_background(user: &User) -> bool {
    let Color::Rgb(r, g, b) = user.cell_of("Oak 2").bg else { panic!("the background is not painted") };
    is_light(u32::from_be_bytes([0, r, g, b]))
}

#[tokio::test(start_paused = true)]
async fn colours_suit_the_terminal() {
    type Suits = fn(Color) -> bool;
    let cases: [(_, Suits); 4] = [
        (Colors::True, |color| matches!(color, Color::Rgb(..))),
        (Colors::Indexed, |color| matches!(color, Color::Indexed(16..))),
        (Colors::Basic, |color| !matches!(color, Color::Rgb(..) | Color::Indexed(16..))),
        (Colors::None, |color| color == Color::Reset),
    ];
    for (colors, suits) in cases {
        let (user, engine) = start_with(Options { colors, ..options() }, workspace()).await;
        user.resize(160, 60).await;
        engine.send(opened(screens::conversation())).await;
        wait(500).await;
        let cells = user.terminal.lock().backend().buffer().content.clone();
        assert!(cells.iter().all(|cell| suits(cell.fg) && suits(cell.bg)), "{colors:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_theme_follows_the_terminals_background_and_none_is_painted_before() {
    for (background, expected) in [(0xfa_fa_f0, true), (0x10_10_20, false)] {
        let (user, _engine) = in_true_color(Preferences::default()).await;
        assert_eq!(user.cell_of("Oak 2").bg, Color::Reset);
        user.give(vec![Input::Report(Report::Background(background))]).await;
        assert_eq!(has_light_background(&user), expected);
    }
    let (user, _engine) = in_true_color(Preferences { transparent: true, ..Preferences::default() }).await;
    wait(500).await;
    assert_eq!(user.cell_of("Oak 2").bg, Color::Reset);
}

#[tokio::test(start_paused = true)]
async fn a_theme_is_previewed_and_kept_only_when_it_is_chosen() {
    let (user, engine) = in_true_color(own_theme("", &[])).await;
    wait(500).await;
    user.keys("/theme\r").await;
    insta::assert_snapshot!("themes", user.boxed("Theme"));
    user.keys("light").await;
    assert!(has_light_background(&user));
    user.press(KeyCode::Esc).await;
    assert!(!has_light_background(&user));
    user.keys("/theme\rlight\r").await;
    assert!(has_light_background(&user));
    assert_eq!(engine.commands(), [Command::SetPreference { preference: Preference::Theme("light".into()) }]);
}

#[tokio::test(start_paused = true)]
async fn a_theme_file_sets_colours_and_its_mistakes_are_named() {
    let file = [("background", "#FFF"), ("accent", " 102030"), ("mutd", "#000"), ("good", "green")];
    let (user, _engine) = in_true_color(own_theme("mine", &file)).await;
    wait(500).await;
    assert_eq!((user.cell_of("◆").fg, user.cell_of("◆").bg), (Color::Rgb(16, 32, 48), Color::Rgb(255, 255, 255)));
    user.sees("did you mean \"muted\"?");
    user.sees("write a colour as #rrggbb");
    in_true_color(own_theme("ligt", &[])).await.0.sees("did you mean \"light\"?");
}

#[tokio::test(start_paused = true)]
async fn code_is_coloured_once_it_is_in_view() {
    let (user, engine) = in_true_color(Preferences::default()).await;
    engine.send(opened(vec![reply("a", "```rust\nlet total = \"none\";\n```", &[])])).await;
    wait(500).await;
    let [keyword, name, string] = ["let", "total =", "none"].map(|text| user.cell_of(text).fg);
    assert!(keyword != name && name != string && string != keyword, "{keyword} {name} {string}");
}
