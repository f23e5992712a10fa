//! Tests of onboarding, and choosing a model and its effort.

use crush_domain::model::provider::Provider;
use crush_domain::model::{Model, ModelRef, Slot};
use crush_ports::protocol::{Account, EnteredApiKey, ModelList, Reasoning, SignInStep};
use insta::assert_snapshot;

use super::samples::*;
use super::*;

const KEY: &str = "sk-very-secret";

fn keyless() -> Answer {
    let model = |id: &str, name: &str, price: f64| Model {
        id: id.into(),
        name: name.into(),
        context_window: 200_000,
        cost_per_1m_in: price,
        cost_per_1m_out: price * 5.0,
        ..Model::default()
    };
    let models = vec![model("mist", "Mist", 0.25), model("storm", "Storm", 3.0)];
    let default_large = Some("storm".into());
    let sky = Provider { id: "sky".into(), name: "Sky".into(), models, default_large, ..Provider::default() };
    Answer::KeylessProviders(vec![sky])
}

async fn without_a_model(options: Options, why: Failure) -> (User, Engine) {
    let lacking = WorkspaceView { model: Err(why), ..workspace() };
    let (user, engine) = start_with(options, WorkspaceView { untrusted: Some(untrusted()), ..lacking }).await;
    engine.answer(Query::Models, Ok(Answer::Models(ModelList { providers: Vec::new(), recent: Vec::new() })));
    engine.answer(Query::KeylessProviders, Ok(keyless()));
    user.does_not_see("Welcome");
    user.turn_to_prompt().await;
    user.keys("n").await;
    wait(50).await;
    (user, engine)
}

fn first_start() -> Failure {
    crush_domain::model::selection::ModelSettings::default().default_large().unwrap_err()
}

fn save(check: bool) -> Command {
    Command::SaveKey { provider: "sky".into(), key: EnteredApiKey(KEY.into()), check }
}

fn select_storm() -> Command {
    Command::SelectModel { slot: Slot::Large, model: ModelRef::new("sky", "storm"), session: None, remember: true }
}

#[tokio::test(start_paused = true)]
async fn onboarding_stays_until_there_is_a_model_and_holds_the_prompt() {
    let (user, engine) = without_a_model(Options { prompt: Some("hi".into()), ..options() }, first_start()).await;
    user.press(KeyCode::Esc).await;
    assert_snapshot!("welcome", user.screen());
    user.survives_any_size().await;
    user.keys("\r\r").await;
    user.paste(&format!("\u{feff} {KEY}\r\n")).await;
    assert_snapshot!("key_entry", user.boxed("Sky API key"));
    user.survives_any_size().await;

    engine.refuse_next(Failure::new("the key was rejected: sky.test answered 401"));
    user.keys("\r").await;
    wait(50).await;
    user.sees("✗ the key was rejected");
    user.does_not_see("•");
    user.keys(KEY).await;
    user.ctrl('s').await;
    user.does_not_see("secret");
    user.keys("\r").await;
    assert_eq!(engine.commands(), [save(true), save(true), select_storm()]);
    engine.send(Event::Workspace(workspace())).await;
    user.does_not_see("Welcome");
    assert_eq!(engine.commands(), [Command::Prompt { session: None, prompt: "hi".into() }]);
}

#[tokio::test(start_paused = true)]
async fn onboarding_names_a_specific_failure_and_can_be_quit() {
    let (user, engine) = without_a_model(options(), Failure::new("there is no model \"oke\"").hint("try oak")).await;
    user.sees("✗ there is no model \"oke\"");
    user.sees("try oak");
    user.ctrl('c').await;
    user.ctrl('c').await;
    assert!(engine.interface.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_key_that_could_not_be_checked_may_be_saved_anyway() {
    let (user, engine) = landing().await;
    engine.answer(Query::KeylessProviders, Ok(keyless()));
    user.ctrl('l').await;
    wait(50).await;
    assert_snapshot!("models", user.boxed("Large model: does the work"));
    user.keys("storm\r").await;
    user.paste("two\nlines").await;
    user.sees("that is not a key");
    user.paste(KEY).await;
    engine.refuse_next(Failure::new("the key could not be checked: cannot reach sky.test"));
    user.keys("\r").await;
    wait(50).await;
    user.sees("ctrl+s saves it unchecked");
    user.ctrl('s').await;
    wait(50).await;
    assert_eq!(engine.commands(), [save(true), save(false), select_storm()]);
    user.sees("Switched to Storm");

    user.ctrl('l').await;
    user.ctrl('e').await;
    user.sees("Forest API key");
    user.press(KeyCode::Esc).await;
    user.sees("Large model");
}

#[tokio::test(start_paused = true)]
async fn one_of_1500_models_is_found() {
    let (user, engine) = landing().await;
    let provider = |n: usize| {
        let models = (0..50).map(|m| Model { id: format!("model-{}", n * 50 + m), ..Model::default() }).collect();
        Provider { id: format!("vendor-{n}"), models, ..Provider::default() }
    };
    engine.answer(
        Query::Models,
        Ok(Answer::Models(ModelList { providers: (0..30).map(provider).collect(), recent: Vec::new() })),
    );
    user.ctrl('l').await;
    user.press(KeyCode::Up).await;
    user.sees("model-1499");
    user.keys("model-1234\r").await;
    assert!(matches!(&engine.commands()[..], [Command::SelectModel { model, .. }] if model.model == "model-1234"));
}

#[tokio::test(start_paused = true)]
async fn the_palette_offers_the_kind_of_reasoning_that_the_model_has() {
    let reasoning = |levels: &[&str], effort: Option<&str>| {
        let mut workspace = workspace();
        let view = workspace.model.as_mut().unwrap();
        view.model.reasoning_levels = levels.iter().map(|&level| level.into()).collect();
        view.model.can_reason = true;
        view.model.default_reasoning_effort = "medium".into();
        view.reasoning.effort = effort.map(Into::into);
        Event::Workspace(workspace)
    };
    let set = |effort: Option<&str>, think| {
        let reasoning = Reasoning { effort: effort.map(Into::into), think };
        [Command::SetReasoning { model: ModelRef::new("forest", "oak"), reasoning }]
    };
    let (user, engine) = landing().await;
    user.keys("/think").await;
    user.does_not_see("Thinking");
    user.does_not_see("Effort");
    user.press(KeyCode::Esc).await;

    engine.send(reasoning(&[], None)).await;
    user.keys("/enable think\r").await;
    assert_eq!(engine.commands(), set(None, true));

    engine.send(reasoning(&["low", "medium", "high"], Some("medium"))).await;
    user.keys("/effort\r").await;
    assert_snapshot!("effort", user.boxed("Reasoning effort"));
    user.press(KeyCode::Down).await;
    user.keys("\r").await;
    assert_eq!(engine.commands(), set(Some("high"), false));
}

#[tokio::test(start_paused = true)]
async fn a_provider_with_accounts_is_signed_in_to_before_its_model_is_chosen() {
    let (user, engine) = landing().await;
    let Answer::KeylessProviders(mut providers) = keyless() else { panic!() };
    providers[0].sign_in = Some(crush_domain::model::provider::SignInMethod::Device);
    engine.answer(Query::KeylessProviders, Ok(Answer::KeylessProviders(providers)));
    user.ctrl('l').await;
    wait(50).await;
    user.keys("storm").await;
    user.sees("needs a sign-in");
    user.keys("\r").await;
    let account = Account::Provider("sky".into());
    assert_eq!(engine.commands(), [Command::SignIn { account: account.clone() }]);

    let step = |step| Event::SignIn { account: account.clone(), step };
    let invitation =
        crush_ports::login::SignInPrompt { url: "https://sky.test/device".into(), code: "WXYZ-1234".into() };
    engine.send(step(SignInStep::Invited(invitation))).await;
    assert_snapshot!("sign_in", user.boxed("Sign in to sky"));
    user.survives_any_size().await;
    user.keys("c\r").await;
    wait(50).await;
    assert_eq!(user.desktop.state().clipboard, Some(crush_ports::desktop::Pasted::Text("WXYZ-1234".into())));
    assert_eq!(user.desktop.state().opened, ["https://sky.test/device"]);
    engine.send(step(SignInStep::Done)).await;
    user.does_not_see("Sign in");
    assert_eq!(engine.commands(), [select_storm()]);

    engine.send(step(SignInStep::Started)).await;
    engine.send(step(SignInStep::Failed(Failure::new("the code has expired")))).await;
    user.sees("the code has expired");
    user.turn_to_prompt().await;
    user.press(KeyCode::Esc).await;
    user.does_not_see("Sign in");
}
