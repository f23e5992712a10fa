//! `crush doctor` checks the config, keys, storage, tools and terminal, and says how to fix what is wrong. With
//! `--live` it also tries the model.

mod finding;
mod live;
mod machine;
mod project;

use crush_config::Dirs;
use crush_domain::failure::Failure;

use self::finding::{Checklist, Finding, with_default_fix};
use crate::args::{DoctorArgs, GlobalArgs};
use crate::output::{self, Status};
use crate::wiring;

pub(crate) async fn main(global: &GlobalArgs, args: DoctorArgs) -> Result<Status, Failure> {
    let launch = wiring::config::launch(global)?;
    let mut checklist = Checklist::default();
    let loaded = wiring::config::load(global).await;
    match &loaded {
        Ok(config) => {
            if args.live {
                config.model_catalog().wait_for_a_model().await;
            }
            let settings = config.settings();
            checklist.add("config", project::check_config(config));
            checklist.add("trust", [project::check_trust(config)]);
            checklist.add("keys", project::check_keys(config).await);
            checklist.add("storage", [project::check_storage(config).await]);
            checklist.add("tools", machine::check_standard_tools(&settings.env, &settings.cwd));
            checklist.add("tools", machine::check_configured_tools(&settings));
        }
        Err(failure) => {
            let broken = Finding::Broken(with_default_fix(failure.clone(), "correct it and run this again"));
            let unchecked = Finding::warning("trust, keys and sessions were not checked", "mend the config first");
            checklist.add("config", [broken, unchecked]);
            checklist.add("tools", machine::check_standard_tools(&launch.env, &launch.cwd));
        }
    }
    if let Ok(dirs) = Dirs::find(&launch) {
        checklist.add("state", [machine::check_state_folder(&dirs.data)]);
    }
    checklist.add("terminal", [machine::check_terminal(&launch.env)]);

    output::write(checklist.text().as_bytes()).await?;
    let mut is_broken = checklist.has_broken();
    if args.live {
        let live = live::check_model(loaded.ok().as_ref(), args.model.as_deref()).await;
        output::write(live.text().as_bytes()).await?;
        is_broken |= live.has_broken();
    }
    Ok(if is_broken { Status::Error } else { Status::Done })
}
